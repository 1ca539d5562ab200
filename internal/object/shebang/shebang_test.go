package shebang

import (
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	for text, want := range map[string]string{
		"#!/bin/sh\nexit":                     "/bin/sh||",
		"#! /usr/bin/perl\t-w -T \n":          "/usr/bin/perl|-w -T|",
		"#!/bin/sh\r\n":                       "/bin/sh\r||",
		"#!/usr/bin/env python3":              "/usr/bin/env|python3|python3",
		"#!/usr/bin/env -S node --flag\n":     "/usr/bin/env|-S node --flag|node",
		"#!/usr/bin/env -S A=1 node\n":        "/usr/bin/env|-S A=1 node|",
		"#!\n":                                "",
		"# comment\n":                         "",
		"#!/" + strings.Repeat("long", Limit): "",
	} {
		got := ""
		if line, ok := Read(strings.NewReader(text)); ok {
			got = line.Interpreter + "|" + line.Argument + "|" + line.ThroughEnv()
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("#! /usr/bin/env -S sh -e\nexit")
	f.Fuzz(func(t *testing.T, text string) {
		line, ok := Read(strings.NewReader(text))
		if ok && (line.Interpreter == "" || line.Length >= Limit || !strings.Contains(text[:line.Length], line.ThroughEnv())) {
			t.Errorf("%q gave %+v", text, line)
		}
	})
}
