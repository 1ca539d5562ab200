package dyld

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/machofile"
)

// ErrNotSDK is returned by [OpenSDK] for a directory of another kind.
var ErrNotSDK = errors.New("not a macOS SDK: it has no usr/lib/libSystem.B.tbd")

// SDK is a directory of .tbd stubs, which list the exports of system libraries.
// Each stub is read when it is first needed. It is safe for concurrent use.
type SDK struct {
	// Version is from SDKSettings.json, or zero if there is none.
	Version machofile.Version

	root      *vfs.Root
	files     parallel.Memo[libraryKey, []stub]
	libraries parallel.Memo[libraryKey, *Library]
}

type libraryKey struct {
	path string
	arch machofile.Arch
}

// OpenSDK opens a directory such as MacOSX.sdk.
func OpenSDK(fsys fs.FS) (*SDK, error) {
	sdk := &SDK{root: vfs.NewRoot(fsys)}
	if sdk.root.Real(stubPath(libSystem)) == "" {
		return nil, ErrNotSDK
	}
	data, err := sdk.root.ReadFile("/SDKSettings.json", 1<<20)
	if errors.Is(err, fs.ErrNotExist) {
		return sdk, nil
	}
	var settings struct{ Version machofile.Version }
	if err == nil {
		err = json.Unmarshal(data, &settings)
	}
	if err != nil {
		return nil, fmt.Errorf("SDKSettings.json: %w", vfs.Cause(err))
	}
	sdk.Version = settings.Version
	return sdk, nil
}

// Has reports whether the SDK has a library at a clean path.
func (s *SDK) Has(name string, arch machofile.Arch) bool {
	library, _ := s.library(name, arch) // a check against the SDK reports a bad stub
	return library != nil
}

func stubPath(library string) string { return strings.TrimSuffix(library, ".dylib") + ".tbd" }

// stubs returns the stub of a library, followed by those inlined in its file. It
// returns none if the library is absent, or not for the architecture.
func (s *SDK) stubs(library string, arch machofile.Arch) ([]stub, error) {
	entry, err := s.root.Resolve(stubPath(library))
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("%s in the SDK: %w", stubPath(library), err)
	}
	return s.files.Get(libraryKey{entry.Path, arch}, func() (stubs []stub, err error) {
		data, err := s.root.ReadFile(entry.Path, stubSizeLimit)
		if err == nil {
			stubs, err = parseStubs(data, arch)
		}
		if err != nil {
			return nil, fmt.Errorf("%s in the SDK: %w", entry.Path, vfs.Cause(err))
		}
		return stubs, nil
	})
}

// library gathers a library's exports. A re-exported library without a stub adds
// none, so its symbols are missing rather than assumed.
func (s *SDK) library(name string, arch machofile.Arch) (*Library, error) {
	return s.libraries.Get(libraryKey{name, arch}, func() (*Library, error) {
		var library *Library
		stubs, seen := map[string]*stub{}, map[string]bool{name: true}
		for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
			if stubs[queue[0]] == nil {
				file, err := s.stubs(queue[0], arch)
				if err != nil {
					return nil, err
				}
				if len(file) == 0 {
					continue
				}
				for i := range file {
					stubs[file[i].installName] = &file[i]
				}
				stubs[queue[0]] = &file[0] // the path may be a link to it
			}
			next := stubs[queue[0]]
			if library == nil {
				library = &Library{Path: name, Known: KnownAt(name), compatibility: next.compatibility}
			}
			library.exports = append(library.exports, next.symbols)
			for _, reexport := range next.reexports {
				if !seen[reexport] {
					seen[reexport], queue = true, append(queue, reexport)
				}
			}
		}
		return library, nil
	})
}
