package main

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
)

const tutorial = "../../docs/tutorial.md"

var (
	fencedBlock = regexp.MustCompile("(?s)```([a-z]+)\n(.*?)```")
	fileHeading = regexp.MustCompile(`\A(?:#|//) (\S+)\n`)
	// Sizes and the release of glibc depend on the machine.
	varying = regexp.MustCompile(`[\d.]+ [kM]?B\b|glibc [\d.]+ where`)
)

// shows reports whether output is what a page shows, in which "…" stands for any text.
func shows(shown, output string) bool {
	normalize := func(text string) string {
		return strings.Join(strings.Fields(varying.ReplaceAllString(text, "N")), " ")
	}
	pattern := regexp.MustCompile(` ?… ?`).ReplaceAllString(regexp.QuoteMeta(normalize(shown)), ".*")
	return regexp.MustCompile("^" + pattern + "$").MatchString(normalize(output))
}

// runSession runs the commands of a console block, and compares what each prints.
func runSession(t *testing.T, w *testkit.Workspace, block string) {
	t.Helper()
	for _, step := range strings.Split("\n"+block, "\n$ ")[1:] {
		command, shown, _ := strings.Cut(step, "\n")
		if output, _ := w.Try(command); !shows(shown, output) {
			t.Errorf("%s printed:\n%s\nand the page shows:\n%s", command, output, shown)
		}
	}
}

func newTutorialWorkspace(t *testing.T) *testkit.Workspace {
	if runtime.GOARCH != "amd64" {
		t.Skip("the pages show the output for amd64")
	}
	return testkit.New(t, "gcc", "cmake")
}

func TestTutorialPrintsWhatItShows(t *testing.T) {
	t.Parallel()
	w := newTutorialWorkspace(t)
	for _, block := range fencedBlock.FindAllStringSubmatch(readFile(t, tutorial), -1) {
		if language, text := block[1], block[2]; language == "console" {
			runSession(t, w, text)
		} else {
			w.Write(fileHeading.FindStringSubmatch(text)[1], text)
		}
	}
	if got := w.Sh("dpkg-deb -x dist/*.deb installed; rm -r build; installed/usr/bin/crc hello"); got != "3610a686  hello\n" {
		t.Errorf("the deb's program printed %q", got)
	}
}

// The README's session uses the tutorial's project.
func TestReadmePrintsWhatItShows(t *testing.T) {
	t.Parallel()
	w := newTutorialWorkspace(t)
	for _, text := range append(codeBlocks(t, tutorial, "c"), codeBlocks(t, tutorial, "cmake")...) {
		w.Write(fileHeading.FindStringSubmatch(text)[1], text)
	}
	w.Sh("cmake -S . -B build && cmake --build build")
	runSession(t, w, codeBlocks(t, "../../README.md", "console")[0])
}

func TestEveryPageIsListedAndEveryLinkLeadsSomewhere(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	const readme = "../../README.md"
	for _, page := range pages {
		if !strings.Contains(readFile(t, readme), "(docs/"+filepath.Base(page)+")") {
			t.Errorf("the README does not list %s", page)
		}
	}
	for _, page := range append(pages, readme) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`).FindAllStringSubmatch(readFile(t, page), -1) {
			file, anchor := filepath.Join(filepath.Dir(page), link[1]), link[2]
			if link[1] == "" {
				file = page
			}
			if _, err := os.Stat(file); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !hasHeading(readFile(t, file), anchor) {
				t.Errorf("%s: %s has no heading for #%s", page, file, anchor)
			}
		}
	}
}

func hasHeading(page, anchor string) bool {
	anchors := regexp.MustCompile(`[^\w #\n-]`).ReplaceAllString(strings.ToLower(page), "")
	return strings.Contains(strings.ReplaceAll(anchors, " ", "-"), "#-"+anchor+"\n")
}
