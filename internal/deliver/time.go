package deliver

// Python, make and rsync take a file of the same size and time for the same
// file. So one fixed time would let them miss an upgrade, and the clock's time
// would make each build differ. A release's time is a digest of its files instead.

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/bundle/bundle/internal/plan"
)

// Derived times lie where a zip can hold them, and where nobody takes one for a real date.
var (
	firstTime = time.Date(1981, time.January, 1, 0, 0, 0, 0, time.UTC)
	endTime   = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// releaseTime returns the time of the entries that have none of their own.
func releaseTime(ctx context.Context, b *plan.Bundle) (time.Time, error) {
	if asked, err := sourceDateEpoch(); err != nil || !asked.IsZero() {
		return asked, err
	}
	record, err := b.Record.Marshal()
	if err != nil {
		return time.Time{}, err
	}
	hash := sha256.New()
	hash.Write(fmt.Appendf(record, "%q %q", b.Request.Epoch, b.Request.Release))
	// The record holds the digest of every file below the prefix, but of no other.
	unrecorded := []*plan.Tree{b.Outside}
	for _, name := range slices.Sorted(maps.Keys(b.PackageFiles)) {
		unrecorded = append(unrecorded, b.PackageFiles[name])
	}
	for _, tree := range unrecorded {
		for name, node := range tree.All() {
			hash.Write(fmt.Appendf(nil, "%q %q %d %d", name, node.Link, node.Mode, node.Size()))
			if node.Content == nil {
				continue
			}
			if err := node.Content.CopyTo(ctx, hash); err != nil {
				return time.Time{}, err
			}
		}
	}
	const step = 2 * time.Second // a zip's resolution
	steps := binary.BigEndian.Uint64(hash.Sum(nil)) % uint64(endTime.Sub(firstTime)/step)
	return firstTime.Add(time.Duration(steps) * step), nil
}

// sourceDateEpoch returns the zero time if the variable is not set.
func sourceDateEpoch() (time.Time, error) {
	epoch := os.Getenv("SOURCE_DATE_EPOCH")
	if epoch == "" {
		return time.Time{}, nil
	}
	// rpm and zip store 32 bits.
	seconds, err := strconv.ParseUint(epoch, 10, 32)
	if err != nil {
		return time.Time{}, fmt.Errorf("SOURCE_DATE_EPOCH is %q, which is not a number of seconds between 1970 and 2106; correct or unset it", epoch)
	}
	return time.Unix(int64(seconds), 0).UTC(), nil
}
