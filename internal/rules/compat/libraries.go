package compat

import (
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/object/gpucode"
	"github.com/bundle/bundle/internal/rules"
)

// CUDADriver is the library that CUDA's runtime opens, though it does not link it.
const CUDADriver = "libcuda.so.1"

// CUDARuntime reports whether a soname is that of CUDA's runtime, and of which release.
func CUDARuntime(soname string) (release string, ok bool) {
	if rules.Stem(soname) != "libcudart" {
		return "", false
	}
	_, release, _ = strings.Cut(soname, ".so.")
	return release, true
}

// VendorOf returns the GPU vendor whose library a name is, or "".
func VendorOf(soname string) gpucode.Vendor {
	stem := rules.Stem(soname)
	for vendor, patterns := range gpu().Libraries {
		if rules.MatchAny(patterns, stem) {
			return vendor
		}
	}
	return ""
}

// Partners returns the sonames of the libraries that have to come from the same
// release as one, because they share private symbols with it.
func Partners(soname string) (partners []string) {
	stem, version, ok := strings.Cut(soname, ".so")
	for _, set := range gpu().Together {
		for _, other := range set {
			if ok && other != stem && slices.Contains(set, stem) {
				partners = append(partners, other+".so"+version)
			}
		}
	}
	return partners
}
