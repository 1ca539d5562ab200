package archive

import "fmt"

// Limits for one call of Open, with all layers and nested archives together.
const (
	maxEntries      = 1_000_000 // with the directories that names imply
	maxUnpackedSize = 128 << 30 // with the holes of sparse files
	maxNameBytes    = 256 << 20 // names, and link targets each time they are followed
)

// Limits for one item.
const (
	maxNameLength = 4095 // Linux's own
	maxLinkDepth  = 40   // likewise

	maxWindow    = 128 << 20 // zstd's own default; xz -9 needs 64 MiB
	maxPadding   = 16 << 20  // what a stream may hold besides its entries
	maxEntryHead = 16 << 10  // what each entry adds to that
	maxTableSize = 128 << 20 // an rpm's header, a zip's directory, an ar's index or names

	maxDocumentSize   = 4 << 20 // a deb's control file, an image's JSON
	maxDocumentValues = 100_000 // decoded, they take far more room than as text
	maxLayers         = 500     // overlayfs's own
	maxManifests      = 1000
	maxIndexDepth     = 8
)

func overLimit(what string, limit int64) error {
	switch {
	case limit%(1<<30) == 0:
		return fmt.Errorf("%s exceeds the limit of %d GiB", what, limit>>30)
	case limit%(1<<20) == 0:
		return fmt.Errorf("%s exceeds the limit of %d MiB", what, limit>>20)
	}
	return fmt.Errorf("%s exceeds the limit of %d", what, limit)
}

// budget counts what has been spent, so that input is refused on what it
// declares, before the work is done.
type budget struct {
	entries, size, nameBytes, layerBytes int64
	// census, if set, counts the entries that are still to come.
	census func() error
}

func (b *budget) addEntries(count int) error {
	if census := b.census; census != nil && b.entries > censusThreshold {
		b.census = nil
		if err := census(); err != nil {
			return err
		}
	}
	return spend(&b.entries, int64(count), maxEntries, "the number of entries")
}

func (b *budget) addSize(size int64) error {
	return spend(&b.size, size, maxUnpackedSize, "the unpacked size")
}

func (b *budget) addName(name string) error {
	if len(name) > maxNameLength {
		return overLimit("the length of a name", maxNameLength)
	}
	return spend(&b.nameBytes, int64(len(name)), maxNameBytes, "the size of all names")
}

func spend(spent *int64, amount, limit int64, what string) error {
	if amount < 0 || amount > limit-*spent {
		return overLimit(what, limit)
	}
	*spent += amount
	return nil
}
