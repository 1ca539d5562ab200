package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

const modulePath = "github.com/bundle/bundle"

// requireReleased fails for each line of a list in testdata/released that is not
// among the current lines. The lists are never rewritten: a release adds to them.
func requireReleased(t *testing.T, list string, current []string) {
	t.Helper()
	for line := range strings.Lines(readFile(t, "../../testdata/released/"+list)) {
		if !slices.Contains(current, strings.TrimSuffix(line, "\n")) {
			t.Errorf("released, and now gone or changed: %s", line)
		}
	}
}

func TestReleasedFlagsRemain(t *testing.T) {
	var lines []string
	for _, cmd := range allCommands(new(app).rootCommand("bundle")) {
		lines = append(lines, cmd.CommandPath())
		describe := func(f *pflag.Flag) {
			lines = append(lines, fmt.Sprintf("%s --%s short=%q type=%s default=%q", cmd.CommandPath(), f.Name, f.Shorthand, f.Value.Type(), f.DefValue))
		}
		cmd.LocalFlags().VisitAll(describe)
		cmd.InheritedFlags().VisitAll(describe)
	}
	requireReleased(t, "flags.txt", lines)
}

func TestReleasedAPIRemains(t *testing.T) {
	t.Parallel()
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		file, err := exec.Command("go", "list", "-export", "-f", "{{.Export}}", path).Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(file)))
	})
	var lines []string
	for _, name := range []string{"elfpatch", "machopatch", "manifest", "relocate", "verify"} {
		pkg, err := compiled.Import(modulePath + "/" + name)
		if err != nil {
			t.Fatal(err)
		}
		for _, member := range pkg.Scope().Names() {
			if token.IsExported(member) {
				lines = append(lines, describeObject(name+"."+member, pkg.Scope().Lookup(member))...)
			}
		}
	}
	requireReleased(t, "api.txt", lines)
}

func describeObject(name string, object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("const %s %s = %s", name, describeType(object.Type()), object.Val().ExactString())}
	case *types.TypeName:
		return describeNamedType(name, object.Type())
	case *types.Func:
		return []string{fmt.Sprintf("func %s%s", name, describeType(object.Type()))}
	}
	return []string{fmt.Sprintf("var %s %s", name, describeType(object.Type()))}
}

func describeNamedType(name string, named types.Type) (lines []string) {
	if structure, ok := named.Underlying().(*types.Struct); ok {
		lines = append(lines, fmt.Sprintf("type %s struct", name))
		for i := range structure.NumFields() {
			if field := structure.Field(i); field.Exported() {
				lines = append(lines, fmt.Sprintf("field %s.%s %s `%s`", name, field.Name(), describeType(field.Type()), structure.Tag(i)))
			}
		}
	} else {
		lines = append(lines, fmt.Sprintf("type %s %s", name, describeType(named.Underlying())))
	}
	if types.Comparable(named) {
		lines = append(lines, "comparable "+name)
	}
	for receiver, holder := range map[string]types.Type{name: named, "*" + name: types.NewPointer(named)} {
		for method := range types.NewMethodSet(holder).Methods() {
			if method.Obj().Exported() {
				lines = append(lines, fmt.Sprintf("method (%s).%s%s", receiver, method.Obj().Name(), describeType(method.Type())))
			}
		}
	}
	return lines
}

// describeType leaves out what callers cannot depend on: the names of
// parameters, and the directories of internal packages.
func describeType(t types.Type) string {
	signature, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, (*types.Package).Name)
	}
	list := func(tuple *types.Tuple) string {
		var names []string
		for variable := range tuple.Variables() {
			names = append(names, describeType(variable.Type()))
		}
		return strings.Join(names, ", ")
	}
	parameters := list(signature.Params())
	if signature.Variadic() {
		parameters += "..."
	}
	return fmt.Sprintf("(%s) (%s)", parameters, list(signature.Results()))
}
