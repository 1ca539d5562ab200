package ldso

import "path"

// SeparateLibc returns the libc.so.6 of a process and its release, if that does
// not lie beside the loader. The two are halves of one build, which share private
// data structures. The release is "" if the file does not say.
func (p *Process) SeparateLibc() (libc *Loaded, release string) {
	libc, loader := p.byName[glibcName], p.Interpreter.Provider
	if p.Libc != Glibc || libc == nil || loader == nil || path.Dir(libc.Real) == path.Dir(loader.Real) {
		return nil, ""
	}
	release, _ = p.libcReleases.Get(libc.Real, func() (string, error) {
		image, _ := p.System.Root.ReadFile(libc.Real, maxLoaderSize)
		return glibcVersion(image), nil
	})
	return libc, release
}
