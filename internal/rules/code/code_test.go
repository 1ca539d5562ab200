package code

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

func TestEveryCodeIsExplainedOnce(t *testing.T) {
	files, _ := filepath.Glob("*.go")
	var constants []string
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`(?m)^(?:\t|const )[A-Z]\w* += "(.+)"`).FindAllSubmatch(source, -1) {
			constants = append(constants, string(match[1]))
		}
	}
	slices.Sort(constants)
	if explained := slices.Sorted(slices.Values(Names())); len(constants) == 0 || !slices.Equal(constants, explained) {
		t.Errorf("the constants are\n%v\nand the YAML files explain\n%v", constants, explained)
	}
	for _, entry := range Entries() {
		if entry.Text == "" {
			t.Errorf("%s has no text", entry.Code)
		}
	}
}
