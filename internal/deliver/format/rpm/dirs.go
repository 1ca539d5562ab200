package rpm

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/rules"
)

// An rpm removes only the directories that it owns. But two packages that own
// one directory conflict unless they agree on its mode and owner, and a base
// system has /usr/bin at 0555, /lib as a link and /etc/sudoers.d at 0750.

// systemDirs belong to the base system.
var systemDirs = []string{
	"{boot,dev,home,media,mnt,opt,proc,root,run,srv,sys,tmp,usr,var}",
	"run/lock",
	"var/{adm,cache,db,empty,games,lib,local,lock,log,mail,opt,run,spool,tmp,www}",
	"var/{lib/misc,spool/cron,spool/mail}",
}

var lib = "{" + strings.Join(rules.LibNames, ",") + "}"

// prefixDirs belong to the base system below /, /usr and /usr/local.
var prefixDirs = []string{
	"{bin,etc,games,include,libexec,local,man,sbin,share,src}",
	lib,
	"man/man?",
	"etc/{X11,alternatives,cron.*,default,opt,pki,security,skel,ssl,sysconfig,systemd,udev,xdg}",
	"etc/{pki/rpm-gpg,systemd/system,systemd/user,udev/rules.d,xdg/autostart}",
	lib + "/{*-linux-*,*.d,cmake,debug,firmware,locale,modules,pkgconfig,security,systemd,udev,.build-id}",
	lib + "/{*-linux-*/cmake,*-linux-*/pkgconfig,systemd/system,systemd/user,udev/rules.d,.build-id/*,debug/**}",
	lib + "/{python[23]*,python[23]*/site-packages,python[23]*/dist-packages}",
	"share/{aclocal,appdata,applications,cmake,dict,doc,fonts,games,help,icons,info,licenses,metainfo,mime,misc,pixmaps,pkgconfig,sounds,themes}",
	"share/{bash-completion,bash-completion/completions,fish,fish/vendor_*.d,zsh,zsh/site-functions,mime/packages}",
	"share/{dbus-1,dbus-1/*,polkit-1,polkit-1/*}",
	"share/{man,locale,icons/hicolor}/**",
}

// ownsDir reports whether the rpm of a project owns one of its directories.
func ownsDir(name string, node *vfs.Node, project string) bool {
	matches := func(patterns []string, name string) bool {
		for _, pattern := range patterns {
			if doublestar.MatchUnvalidated(pattern, name) {
				return true
			}
		}
		return false
	}
	inPrefix, isLocal := strings.CutPrefix(name, "usr/local/")
	if !isLocal {
		inPrefix = strings.TrimPrefix(name, "usr/")
	}
	if matches(systemDirs, name) || matches(prefixDirs, inPrefix) {
		return false
	}
	// /etc/NAME.d takes other packages' additions to the settings of NAME.
	base, isDropIn := strings.CutSuffix(path.Base(name), ".d")
	return !isDropIn || path.Dir(name) != "etc" || base == project || node.Listed
}
