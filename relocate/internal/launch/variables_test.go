package launch

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
)

// bundleOf returns a bundle with the program bin/app, and a link to it.
func bundleOf(t *testing.T, environment manifest.Environment, variables ...plan.Variable) (*plan.Bundle, *program) {
	bundle := plan.New(&plan.Request{Manifest: manifest.Manifest{Environment: environment}})
	bundle.Variables = variables
	for name, node := range map[string]*vfs.Node{"bin/app": {Content: vfs.Bytes(nil)}, "bin/alias": vfs.NewLink("app")} {
		if err := bundle.Tree.Add(name, node, ""); err != nil {
			t.Fatal(err)
		}
	}
	return bundle, &program{Binary: &plan.Binary{File: plan.File{Path: "bin/app"}}}
}

func TestRequestsForOneVariableAreMerged(t *testing.T) {
	asks := func(value string, mode manifest.VariableMode, privateIn ...string) plan.Variable {
		return plan.Variable{Name: "MODULES", Value: value, Mode: mode, PrivateIn: privateIn, Reason: "a recipe"}
	}
	for _, c := range []struct {
		users  manifest.Environment
		passes []plan.Variable
		want   string
	}{
		{nil, []plan.Variable{asks("a", ""), asks("b", "")}, "MODULES=a if-unset"},
		{nil, []plan.Variable{asks("a", manifest.Append), asks("b", manifest.Append), asks("a", manifest.Append)}, "MODULES=a:b append"},
		{nil, []plan.Variable{asks("a", manifest.Override, "bin/app")}, "_ODULES=a override"},
		{nil, []plan.Variable{asks("a", manifest.Prepend, "bin/app"), asks("b", manifest.Prepend)}, "MODULES=a:b prepend, _ODULES=a:b prepend"},
		{manifest.Environment{"MODULES": {Value: "mine"}}, []plan.Variable{asks("a", "", "bin/app")}, "MODULES=mine if-unset, _ODULES=mine if-unset"},
		{manifest.Environment{"MODULES": {Value: "mine", Programs: []string{"alias"}}}, nil, "MODULES=mine if-unset"},
		{nil, []plan.Variable{{Name: "MODULES", Programs: []string{"other"}, Reason: "a recipe"}}, ""},
	} {
		bundle, app := bundleOf(t, c.users, c.passes...)
		if _, err := assignVariables(bundle, []*program{app}); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, s := range app.settings {
			got = append(got, fmt.Sprintf("%s=%s %s", s.Name, s.Value, s.describe().Mode))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestAVariableOfAPassIsOnlyMissedWithoutAStub(t *testing.T) {
	bundle, app := bundleOf(t, nil, plan.Variable{Name: "MODULES", Value: "{root}/x", PrivateIn: []string{"bin/app"}, Reason: "a recipe"})
	if _, err := assignVariables(bundle, []*program{app}); err != nil {
		t.Fatal(err)
	}
	err := app.doWithoutStub(bundle, errors.New("it is setuid"))
	if err != nil || len(bundle.Findings) != 1 || bundle.Findings[0].Code != code.NoStub || !strings.Contains(bundle.Findings[0].Fix, "_ODULES={root}/x") {
		t.Errorf("%v, %v", err, bundle.Findings)
	}
}

func TestRenamingChangesOnlyTheVariable(t *testing.T) {
	w := testkit.New(t, "gcc")
	// The name stands at every place near a border between two reads.
	w.Write("app.c", `#include <stdio.h>
		#include <stdlib.h>
		#include <string.h>
		const struct { char before[(1 << 20) - 8192], names[16384]; } large = {{1}, NAMES};
		int APP_HOME(void) { return 0; }
		int main(void) {
			const char *volatile key = "ENV_APP_HOME", *volatile start = "AP";
			printf("%s %s %s %d\n", getenv(key + 4), getenv("APP_HOME_DIR"), getenv("HOME"), !strstr(large.names, key + 4) + !!strstr(large.names, start));
		}`)
	w.Sh(`gcc -O -rdynamic -DNAMES="\"$(printf 'APP_HOME.%.0s' {1..1800})\"" app.c -o app`)
	node := &vfs.Node{Content: vfs.Bytes(w.Read("app"))}
	for range 2 { // a bundle may be packed again
		if err := (rename{variable: "APP_HOME"}).apply(t.Context(), node); err != nil {
			t.Fatal(err)
		}
	}
	var renamed bytes.Buffer
	if err := node.Content.CopyTo(t.Context(), &renamed); err != nil {
		t.Fatal(err)
	}
	w.Write("renamed", renamed.String())
	got := w.Sh("install renamed app; APP_HOME=public _PP_HOME=private APP_HOME_DIR=dir HOME=home ./app; nm -D app | grep -o '.PP_HOME'")
	if got != "private dir home 0\nAPP_HOME\n" {
		t.Errorf("got %q", got)
	}
	if slices.ContainsFunc([]string{"ABSENT", "HOME", "_PP_HOME"}, func(name string) bool { return rename{variable: name}.apply(t.Context(), node) == nil }) {
		t.Error("a name that is absent, short or private was renamed")
	}
}
