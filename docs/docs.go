// Package docs embeds the part of the manual that the program prints.
package docs

import (
	_ "embed"
	"strings"
)

//go:embed findings.md
var findings string

// Entry is the manual's text about one finding code.
type Entry struct {
	Code string `json:"code"`
	Text string `json:"text"`
}

// Findings returns the entries in the manual's order.
func Findings() (entries []Entry) {
	for _, section := range strings.Split(findings, "\n### ")[1:] {
		section, _, _ = strings.Cut(section, "\n## ")
		code, text, _ := strings.Cut(section, "\n")
		entries = append(entries, Entry{code, strings.TrimSpace(text)})
	}
	return entries
}

// Codes lists the finding codes.
func Codes() (codes []string) {
	for _, entry := range Findings() {
		codes = append(codes, entry.Code)
	}
	return codes
}
