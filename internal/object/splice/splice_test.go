package splice_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/bundle/bundle/internal/object/splice"
)

func TestViewEqualsTheSameEditsMadeToASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	randomBytes := func(limit int) []byte {
		b := make([]byte, random.IntN(limit))
		for i := range b {
			b[i] = byte(1 + random.IntN(255))
		}
		return b
	}
	for round := range 500 {
		source := randomBytes(100)
		edits, model := splice.Over(int64(len(source))), slices.Clone(source)
		for range random.IntN(10) {
			offset, data := random.IntN(len(model)+20), randomBytes(30)
			if from := random.IntN(len(model) + 1); random.IntN(2) == 0 {
				data = slices.Clone(model[from:min(from+len(data), len(model))])
				edits.Copy(uint64(offset), uint64(from), uint64(len(data)))
			} else {
				edits.Write(uint64(offset), data)
			}
			if len(data) > 0 {
				model = append(model, make([]byte, max(offset+len(data)-len(model), 0))...)
				copy(model[offset:], data)
			}
		}
		if err := iotest.TestReader(edits.Apply(bytes.NewReader(source)), model); err != nil || edits.Size() != int64(len(model)) {
			t.Fatalf("round %d: size %d, want %d: %v", round, edits.Size(), len(model), err)
		}
	}
}

func TestEditsOfNoBytesAreNoEdits(t *testing.T) {
	edits := splice.Over(3)
	edits.Write(9, nil)
	edits.Copy(9, 0, 0)
	if !edits.Empty() || edits.Size() != 3 {
		t.Errorf("empty: %v, size: %d", edits.Empty(), edits.Size())
	}
}

func TestSourceThatShrankIsAnError(t *testing.T) {
	if _, err := io.ReadAll(splice.Over(10).Apply(strings.NewReader("short"))); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}
