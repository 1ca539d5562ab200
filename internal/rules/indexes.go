package rules

import (
	"github.com/bmatcuk/doublestar/v4"

	"github.com/bundle/bundle/internal/base/text"
)

// sharedIndexes list what all the software of a prefix has installed. An install
// step writes one, but a tool remakes it for each product, so no product owns it.
var sharedIndexes = []struct{ pattern, tool string }{
	{"{share/,}info/dir{,.gz}", "install-info"},
	{"share/glib-2.0/schemas/gschemas.compiled", "glib-compile-schemas"},
	{"share/icons/hicolor/icon-theme.cache", "gtk-update-icon-cache"},
	{"share/applications/mimeinfo.cache", "update-desktop-database"},
	{"share/mime/{XMLnamespaces,aliases,generic-icons,globs,globs2,icons,magic,mime.cache,subclasses,treemagic,types,version}", "update-mime-database"},
	{"{share/,}man/{index.db,whatis}", "mandb"},
	{anyLibDir + "/gio/modules/giomodule.cache", "gio-querymodules"},
	{anyLibDir + "/gdk-pixbuf-2.0/*/loaders.cache", "gdk-pixbuf-query-loaders"},
	{anyLibDir + "/gtk-[23].0/*/immodules.cache", "gtk-query-immodules"},
	{anyLibDir + "/perl{,5}/**/perllocal.pod", "Perl's MakeMaker"},
	{anyLibDir + "/python*/*-packages/easy-install.pth", "setuptools"},
	{"etc/ld.so.cache", "ldconfig"},
}

var anyLibDir = anyLibName + "{,/*-linux-*}"

// indexEnd spares most files the patterns.
var indexEnd = text.Pattern(`(/dir|/dir\.gz|/whatis|\.(compiled|cache|db|pod|pth))$|^share/mime/`)

// IndexTool returns the tool that keeps a prefix-wide index up to date, or "" if
// name, a path from the prefix, is not one.
func IndexTool(name string) string {
	if !indexEnd().MatchString(name) {
		return ""
	}
	for _, index := range sharedIndexes {
		if doublestar.MatchUnvalidated(index.pattern, name) {
			return index.tool
		}
	}
	return ""
}
