package archive

import (
	"fmt"
	"strings"
	"testing"
)

func TestTooManyEntriesAreRefusedBeforeTheTreeIsBuilt(t *testing.T) {
	var entries []string
	for i := range 1001 {
		entries = append(entries, fmt.Sprint(i, strings.Repeat("/d", 999)))
	}
	u := &unpacker{ctx: t.Context(), budget: new(budget)}
	_, err := u.finish(u.open(saved(t, tarOf(t, entries...))))
	expectError(t, err, "the number of entries exceeds the limit of 1000000")
	if u.budget.entries > 2*censusThreshold {
		t.Errorf("%d entries were built", u.budget.entries)
	}
	if large := open(t, saved(t, tarOf(t, entries[:120]...)), ""); large.Tree.Get(entries[119]) == nil {
		t.Error("an archive within the limit lost an entry")
	}
}

func TestZipIsRefusedOnItsDeclaredCount(t *testing.T) {
	record := "PK\x06\x06\x2c" + strings.Repeat("\x00", 27) + "\x41\x42\x0f\x00\x00\x00\x00\x00"
	expectRefusal(t, saved(t, []byte("PK\x03\x04"+record)), "the number of entries exceeds")
}
