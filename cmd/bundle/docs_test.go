package main

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bundle/bundle/docs"
	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/rules/code"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md and docs/findings.md")

func readFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func allCommands(cmd *cobra.Command) []*cobra.Command {
	commands := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		commands = append(commands, allCommands(child)...)
	}
	return commands
}

func help(t *testing.T, cmd *cobra.Command) string {
	t.Helper()
	var out bytes.Buffer
	if status := run(t.Context(), append(strings.Fields(cmd.CommandPath()), "--help"), &out, &out); status != statusOK {
		t.Fatalf("%s --help: status %d: %s", cmd.CommandPath(), status, &out)
	}
	return out.String()
}

func TestReferenceIsTheLiveHelp(t *testing.T) {
	const file = "../../docs/commands.md"
	want := "# Commands\n\nThis page is the program's own help. Flags that take a glob, a directory or a target can be repeated.\n" +
		"Results go to stdout, and progress and errors to stderr. Colour is used only on a terminal, and not with `NO_COLOR`.\n"
	for _, cmd := range allCommands(new(app).rootCommand("bundle")) {
		if cmd.HasParent() && cmd.Parent().Name() == "completion" {
			continue
		}
		text := regexp.MustCompile(`(?s)\nGlobal flags:.*?\n\n`).ReplaceAllString(help(t, cmd), "\n")
		want += fmt.Sprintf("\n## %s\n\n```\n%s```\n", cmd.CommandPath(), text)
	}
	if *update {
		if err := os.WriteFile(file, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if readFile(t, file) != want {
		t.Error("docs/commands.md differs from the help; run go test ./cmd/bundle -run Reference -update")
	}
}

func TestPackHelpShowsEveryFlagOnceAndTheCommonOnesFirst(t *testing.T) {
	pack, _, err := new(app).rootCommand("bundle").Find([]string{"pack"})
	if err != nil {
		t.Fatal(err)
	}
	text := help(t, pack)
	pack.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if rows := regexp.MustCompile(`(?m)^  (-., |    )--`+flag.Name+` `).FindAllString(text, -1); len(rows) != 1 {
			t.Errorf("--%s has %d rows", flag.Name, len(rows))
		}
	})
	if !strings.Contains(text, "[flags]\n\nCommon flags:\n      --format ") {
		t.Errorf("the common flags do not come first:\n%s", text)
	}
}

// withBuild returns a workspace with a CMake project, built in build/.
func withBuild(t *testing.T) *testkit.Workspace {
	w := testkit.New(t, "gcc", "cmake")
	for _, name := range []string{"app.c", "mid.c", "base.c"} {
		w.Write(name, readFile(t, "../../testdata/src/"+name))
	}
	w.Write("CMakeLists.txt", `cmake_minimum_required(VERSION 3.18)
project(app VERSION 1.0 LANGUAGES C)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
add_library(mid SHARED mid.c base.c)
add_executable(app app.c)
target_link_libraries(app mid -Wl,--no-as-needed z)
install(TARGETS app mid)
`)
	w.Sh("cmake -S . -B build && cmake --build build")
	return w
}

// The examples run in the order of the help, so later ones may use what earlier ones made.
func TestEveryHelpEndsInExamplesThatWork(t *testing.T) {
	t.Parallel()
	w := withBuild(t)
	for _, cmd := range allCommands(new(app).rootCommand("bundle")) {
		if cmd.Example == "" || !strings.HasSuffix(help(t, cmd), cmd.Example+"\n") {
			t.Errorf("the help of %s does not end in examples", cmd.CommandPath())
		}
		// No example may install onto the machine that runs the tests.
		w.Sh("export HOME=$PWD/home DESTDIR=$PWD/staged\n" + cmd.Example)
	}
}

func codeBlocks(t *testing.T, file, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(readFile(t, file), -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

func TestReadmeExamplesWork(t *testing.T) {
	t.Parallel()
	w, ran := withBuild(t), 0
	for _, block := range codeBlocks(t, "../../README.md", "sh") {
		for line := range strings.Lines(strings.ReplaceAll(block, "go run ./cmd/bundle", "bundle")) {
			if !strings.HasPrefix(line, "go install") && !strings.HasPrefix(line, "scripts/") {
				w.Sh("export HOME=$PWD/home\n" + line)
				ran++
			}
		}
	}
	if ran == 0 {
		t.Error("the README has no examples")
	}
}

func TestCMakeExampleWorks(t *testing.T) {
	t.Parallel()
	w := withBuild(t)
	w.Write("CMakeLists.txt", string(w.Read("CMakeLists.txt"))+codeBlocks(t, "../../docs/pipelines.md", "cmake")[0])
	w.Sh("cmake -S . -B build && cmake --build build --target bundle && tar -xf build/dist/*.tar.gz && rm -r build && app-1.0/bin/app")
}

// The page's introduction is written by hand, and its entries come from the data.
func TestFindingsReferenceIsTheData(t *testing.T) {
	const file = "../../docs/findings.md"
	want, _, _ := strings.Cut(readFile(t, file), "\n## ")
	for _, topic := range code.Topics() {
		want += "\n## " + topic.Title + "\n"
		for _, entry := range topic.Entries {
			want += "\n### " + entry.Code + "\n" + entry.Text + "\n"
		}
	}
	if *update {
		if err := os.WriteFile(file, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if readFile(t, file) != want {
		t.Error("docs/findings.md differs from internal/rules/code; run go test ./cmd/bundle -run Reference -update")
	}
	for i, entry := range docs.Findings() {
		if docs.Codes()[i] != entry.Code || !strings.Contains(want, entry.Code+"\n"+entry.Text+"\n") {
			t.Errorf("package docs differs from the page at %s", entry.Code)
		}
	}
}
