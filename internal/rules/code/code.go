// Package code names the kinds of finding, and explains them. The names are
// stable. Each topic has a Go file with its constants and a YAML file with their
// explanations, from which docs/findings.md is generated.
package code

import (
	"embed"
	"slices"
	"sync"

	"github.com/bundle/bundle/internal/rules"
)

// Entry explains one code.
type Entry struct {
	Code string `json:"code"`
	Text string `json:"text"`
}

// Topic is a section of the manual.
type Topic struct {
	Title   string
	Order   int
	Entries []Entry
}

//go:embed *.yaml
var topicFiles embed.FS

// Topics returns the topics in the manual's order.
var Topics = sync.OnceValue(func() (topics []Topic) {
	files, _ := topicFiles.ReadDir(".")
	for _, file := range files {
		data, _ := topicFiles.ReadFile(file.Name())
		topics = append(topics, rules.MustDecode[Topic](data))
	}
	slices.SortStableFunc(topics, func(a, b Topic) int { return a.Order - b.Order })
	return topics
})

// Entries returns the entries of all topics.
func Entries() (entries []Entry) {
	for _, topic := range Topics() {
		entries = append(entries, topic.Entries...)
	}
	return entries
}

// Names lists the codes.
func Names() (names []string) {
	for _, entry := range Entries() {
		names = append(names, entry.Code)
	}
	return names
}
