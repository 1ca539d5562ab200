package text

import (
	"errors"
	"fmt"
	"strings"
)

// SplitWords splits a command as a shell would, by its quotes and backslashes.
// It refuses what only a shell could carry out, rather than pass that on as text.
func SplitWords(command string) (words []string, _ error) {
	var word strings.Builder
	var quote byte
	inWord := false
	command = strings.TrimSpace(command)
	for i := 0; i < len(command); i++ {
		switch c := command[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote == '\'':
			word.WriteByte(c)
		case c == '\\' && i+1 < len(command) && (quote == 0 || strings.IndexByte("\"\\$`\n", command[i+1]) >= 0):
			i++
			if command[i] != '\n' {
				word.WriteByte(command[i])
				inWord = true
			}
		case c == '$' || c == '`' || quote == 0 && strings.IndexByte("|&;<>()*?\n", c) >= 0:
			return nil, fmt.Errorf("no shell runs it, so %q would do nothing; put that in single quotes, or write sh -c 'COMMAND'", string(c))
		case quote != 0:
			word.WriteByte(c)
		case c == '\'' || c == '"':
			quote, inWord = c, true
		case c != ' ' && c != '\t':
			word.WriteByte(c)
			inWord = true
		case inWord:
			words, inWord = append(words, word.String()), false
			word.Reset()
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("a %c is not closed", quote)
	}
	if !inWord && words == nil {
		return nil, errors.New("the command is empty")
	}
	if inWord {
		words = append(words, word.String())
	}
	return words, nil
}

// JoinWords is the inverse of SplitWords.
func JoinWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = ShellWord(word)
	}
	return strings.Join(quoted, " ")
}

// LastLines returns the end of a program's output, with a line for what is left out.
func LastLines(output string, limit int) (lines []string) {
	for line := range strings.Lines(output) {
		lines = append(lines, strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
	}
	if earlier := len(lines) - limit; earlier > 1 {
		return append([]string{fmt.Sprintf("(%s; -v shows more)", Count(earlier, "earlier line"))}, lines[earlier:]...)
	}
	return lines
}
