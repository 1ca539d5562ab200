package rules

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// systemDirs belong to the base system.
var systemDirs = []string{
	"{boot,dev,home,media,mnt,opt,proc,root,run,srv,sys,tmp,usr,var}",
	"run/lock",
	"var/{adm,cache,db,empty,games,lib,local,lock,log,mail,opt,run,spool,tmp,www}",
	"var/{lib/misc,spool/cron,spool/mail}",
}

var anyLibName = "{" + strings.Join(LibNames, ",") + "}"

// prefixDirs belong to the base system below /, /usr and /usr/local.
var prefixDirs = []string{
	"{bin,etc,games,include,libexec,local,man,sbin,share,src}",
	anyLibName,
	"man/man?",
	"etc/{X11,alternatives,cron.*,default,opt,pki,security,skel,ssl,sysconfig,systemd,udev,xdg}",
	"etc/{pki/rpm-gpg,systemd/system,systemd/user,udev/rules.d,xdg/autostart}",
	anyLibName + "/{*-linux-*,*.d,cmake,debug,firmware,locale,modules,pkgconfig,security,systemd,udev,.build-id}",
	anyLibName + "/{*-linux-*/cmake,*-linux-*/pkgconfig,systemd/system,systemd/user,udev/rules.d,.build-id/*,debug/**}",
	anyLibName + "/{python[23]*,python[23]*/site-packages,python[23]*/dist-packages}",
	"share/{aclocal,appdata,applications,cmake,dict,doc,fonts,games,help,icons,info,licenses,metainfo,mime,misc,pixmaps,pkgconfig,sounds,themes}",
	"share/{bash-completion,bash-completion/completions,fish,fish/vendor_*.d,zsh,zsh/site-functions,mime/packages}",
	"share/{dbus-1,dbus-1/*,polkit-1,polkit-1/*}",
	"share/{man,locale,icons/hicolor}/**",
}

// BelowSharedPrefix returns a path from "/" as one from /usr/local, /usr or "/".
func BelowSharedPrefix(name string) string {
	if inner, isLocal := strings.CutPrefix(name, "usr/local/"); isLocal {
		return inner
	}
	return strings.TrimPrefix(name, "usr/")
}

// IsBaseSystemDir reports whether a directory, named from "/", belongs to the base system.
func IsBaseSystemDir(name string) bool {
	matches := func(patterns []string, name string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
	}
	return matches(systemDirs, name) || matches(prefixDirs, BelowSharedPrefix(name))
}
