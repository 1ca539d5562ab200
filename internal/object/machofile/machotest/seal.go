package machotest

import (
	"bytes"
	"crypto/sha256"
	"debug/macho"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// This file is a second opinion on seals, and shares no code with the product.

// codeHash returns the hash by which a seal names a thin 64-bit file.
func codeHash(data []byte) ([]byte, error) {
	if _, err := CheckSignature(data); err != nil {
		return nil, err
	}
	f, _ := macho.NewFile(bytes.NewReader(data))
	pointer, _ := signaturePlace(f)
	blobs, _ := split(data[little.Uint32(data[pointer+8:]):])
	sum := sha256.Sum256(blobs[0])
	return sum[:20], nil
}

// layoutOf returns the files of an app or framework whose program has its name.
func layoutOf(dir string) (base, info, program string) {
	name := strings.TrimSuffix(filepath.Base(dir), filepath.Ext(dir))
	if filepath.Ext(dir) == ".framework" {
		return dir + "/Versions/A", dir + "/Versions/A/Resources/Info.plist", dir + "/Versions/A/" + name
	}
	return dir + "/Contents", dir + "/Contents/Info.plist", dir + "/Contents/MacOS/" + name
}

// CheckSeal checks that the signature of an app or framework covers each of its
// files, through those of the code that it holds.
func CheckSeal(dir string) error {
	base, info, program := layoutOf(dir)
	read := func(name string) []byte {
		data, _ := os.ReadFile(name) // what is missing matches no hash
		return data
	}
	signature, err := CheckSignature(read(program))
	if err != nil {
		return fmt.Errorf("%s: %w", program, err)
	}
	seal := read(base + "/_CodeSignature/CodeResources")
	for slot, data := range map[uint32][]byte{InfoPlist: read(info), Resources: seal} {
		if sum := sha256.Sum256(data); signature.FileHashes[slot] != string(sum[:]) || signature.Flags&LinkerSigned != 0 {
			return fmt.Errorf("%s: special slot %d does not match, or is a linker's", program, slot)
		}
	}
	_, listed, _ := strings.Cut(strings.Join(strings.Fields(string(seal)), ""), "<key>files2</key>")
	return filepath.WalkDir(base, func(file string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(file, base+"/")
		isNested := entry.IsDir() && slices.Contains([]string{".app", ".framework"}, filepath.Ext(name))
		if err != nil || entry.IsDir() && !isNested || file == program || name == "Info.plist" || strings.HasPrefix(name, "_CodeSignature/") {
			return err
		}
		code := file
		if isNested {
			if err := CheckSeal(file); err != nil {
				return err
			}
			_, _, code = layoutOf(file)
		}
		sum := sha256.Sum256(read(file))
		want := "<key>hash2</key><data>" + base64.StdEncoding.EncodeToString(sum[:])
		if link, err := os.Readlink(file); err == nil {
			want = "<key>symlink</key><string>" + link + "<"
		} else if hash, err := codeHash(read(code)); err == nil && !strings.HasPrefix(name, "Resources/") {
			want = "<key>cdhash</key><data>" + base64.StdEncoding.EncodeToString(hash)
		}
		if !strings.Contains(listed, "<key>"+name+"</key><dict>"+want) {
			return fmt.Errorf("%s is not sealed as it is", file)
		}
		if isNested {
			return fs.SkipDir
		}
		return nil
	})
}
