package rpm

import (
	_ "embed"
	"fmt"
	"path"
	"strings"

	rpmlib "go.digitalxero.dev/rpm"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
)

// The size field of the cpio archive has 32 bits.
const maxFileSize = 4<<30 - 1

// checkFiles refuses or reports what an rpm cannot hold.
func (r *rpm) checkFiles() error {
	for name, node := range r.Root.All() {
		switch {
		case node.Size() > maxFileSize:
			return fmt.Errorf("/%s is %s, and a file in an rpm must be under 4 GiB; use another format", text.Printable(name), text.Size(node.Size()))
		case node.Mode.IsDir() && !ownsDir(name, node, r.Request.Name):
			r.reportUnownedDir(name, node)
		case node.Owner == "" && node.UID != 0, node.Group == "" && node.GID != 0:
			err := r.LoseOwner(r.PlanPath(name), node, "an rpm names its owners, and gives root what belongs to a number without a name", "name the owner and group under contents")
			if err != nil {
				return err
			}
		}
	}
	return nil
}

var (
	//go:embed pretrans.lua
	pretrans string
	//go:embed posttrans.lua
	posttrans string
)

// addLinkScriptlets lets the package replace a version that had a directory where
// it has a link. rpm calls that a conflict, unless the directory is gone before
// the transaction starts. Only Lua can run so early.
func (r *rpm) addLinkScriptlets(b rpmlib.PackageBuilder) {
	var links []string
	for name := range r.DirLinks() {
		// The earlier record vouches only for what lies below the prefix.
		if inner, inside := vfs.Within(r.Request.Prefix, "/"+name); inside {
			links = append(links, luaString(inner))
		}
	}
	if len(links) == 0 {
		return
	}
	prefix := strings.TrimSuffix(r.Request.Prefix, "/") + "/"
	record := fmt.Sprintf("local record = %s\n", luaString(path.Join(prefix, r.Record.Path())))
	settings := fmt.Sprintf("local prefix = %s\nlocal links = {%s}\n", luaString(prefix), strings.Join(links, ", "))
	b.AddCustomTag(tagPreTrans, rpmlib.EntryString(record+settings+pretrans)).AddCustomTag(tagPreTransProgram, rpmlib.EntryString("<lua>"))
	b.AddCustomTag(tagPostTrans, rpmlib.EntryString(record+posttrans)).AddCustomTag(tagPostTransProgram, rpmlib.EntryString("<lua>"))
	requireFeature(b, "BuiltinLuaScripts", "4.2.2-1")
}

// Tags of the main header, from rpm's rpmtag.h.
const (
	tagPreTrans         = 1151
	tagPostTrans        = 1152
	tagPreTransProgram  = 1153
	tagPostTransProgram = 1154
)

func luaString(value string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`).Replace(value) + `"`
}
