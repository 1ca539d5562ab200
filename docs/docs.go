// Package docs gives the part of the manual that the program prints.
package docs

import "github.com/bundle/bundle/internal/rules/code"

// Entry is the manual's text about one finding code.
type Entry struct {
	Code string `json:"code"`
	Text string `json:"text"`
}

// Findings returns the entries in the manual's order.
func Findings() (entries []Entry) {
	for _, entry := range code.Entries() {
		entries = append(entries, Entry(entry))
	}
	return entries
}

// Codes lists the finding codes.
func Codes() []string { return code.Names() }
