package archive

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
)

func TestImageAgreesWithUmoci(t *testing.T) {
	w := sample(t, "umoci", "tar", "zstd")
	w.Sh(`umoci init --layout oci; umoci new --image oci:latest; umoci insert --rootless --image oci:latest src /
		umoci unpack --rootless --image oci:latest edit
		(cd edit/rootfs; rm -r usr/share/long-* usr/lib/empty; echo new > usr/share/holes; mkdir usr/lib/empty; touch var/tmp/old)
		umoci repack --image oci:latest edit
		mkdir fresh; echo new > fresh/file; umoci insert --rootless --opaque --image oci:latest fresh /var/tmp
		umoci unpack --rootless --image oci:latest out; tar -cf oci.tar -C oci .; zstd -q oci.tar`)
	for _, name := range []string{"oci", "oci.tar", "oci.tar.zst"} {
		image := open(t, w.Path(name), "")
		expectTree(t, image, Image, w.Path("out/rootfs"))
		expectHardLink(t, image.Tree)
	}
	if !IsImageLayout(w.Path("oci")) || IsImageLayout(w.Path("src")) || IsImageLayout(w.Path("oci.tar")) {
		t.Error("IsImageLayout is wrong")
	}
}

func TestLayersAgreeWithUmoci(t *testing.T) {
	base := []string{"usr/", "usr/lib/", "usr/lib/a = old", "usr/lib/sub/", "usr/lib/sub/b = old", "lib -> usr/lib", "file = old"}
	for name, entries := range map[string][]string{
		"whiteouts":             {".wh.file", "usr/lib/.wh.sub", ".wh.absent"},
		"whiteout of a link":    {".wh.lib"},
		"whiteout below a link": {"lib/.wh.a"},
		"whiteout comes last":   {"file = new", ".wh.file"},
		"opaque comes first":    {"usr/lib/.wh..wh..opq", "usr/lib/sub/", "usr/lib/sub/c = new"},
		"opaque comes last":     {"usr/lib/sub/", "usr/lib/sub/c = new", "usr/lib/.wh..wh..opq"},
		"opaque over a link":    {"lib/", "lib/.wh..wh..opq", "lib/c = new"},
		"below a link":          {"lib/c = new", "lib/sub/b = new"},
		"kinds change":          {"file/", "file/c = new", "usr/lib/sub = new", "lib -> file"},
		"hard link to lower":    {"twin => file", "file = new"},
		"empty":                 {},
	} {
		t.Run(name, func(t *testing.T) {
			w := testkit.New(t, "umoci")
			w.Write("1.tar", string(tarOf(t, base...)))
			w.Write("2.tar", string(tarOf(t, entries...)))
			w.Sh(`umoci init --layout oci; umoci new --image oci:x; for n in 1 2; do umoci raw add-layer --image oci:x $n.tar; done
				umoci unpack --rootless --image oci:x out`)
			expectTree(t, open(t, w.Path("oci"), ""), Image, w.Path("out/rootfs"))
		})
	}
}

// imageFiles are the files of an image that is put together in a test.
type imageFiles map[string]string

func digestOf(data string) digest {
	return digest(fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(data))))
}

// add stores a blob and returns its descriptor, with more fields if given.
func (f imageFiles) add(data string, fields ...string) string {
	f[digestOf(data).blob().name] = data
	return "{" + strings.Join(append(fields, fmt.Sprintf(`"digest":%q`, digestOf(data))), ",") + "}"
}

func (f imageFiles) manifest(architecture string, layers ...string) string {
	var descriptors []string
	for _, layer := range layers {
		descriptors = append(descriptors, f.add(layer))
	}
	config := f.add(fmt.Sprintf(`{"os":"linux","architecture":%q}`, architecture))
	return fmt.Sprintf(`{"config":%s,"layers":[%s]}`, config, strings.Join(descriptors, ","))
}

func indexOf(descriptors ...string) string {
	return `{"manifests":[` + strings.Join(descriptors, ",") + "]}"
}

func (f imageFiles) layout(descriptors ...string) imageFiles {
	f[ociMarkerFile], f[ociIndexFile] = `{"imageLayoutVersion":"1.0.0"}`, indexOf(descriptors...)
	return f
}

func (f imageFiles) tar(t testing.TB, more ...string) []byte {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		more = append(more, name+" = "+f[name])
	}
	return tarOf(t, more...)
}

func multiPlatform(t testing.TB) imageFiles {
	f := imageFiles{}
	on := func(name, system, architecture, variant string) string {
		platform := fmt.Sprintf(`"platform":{"os":%q,"architecture":%q,"variant":%q}`, system, architecture, variant)
		return f.add(f.manifest(architecture, string(tarOf(t, "which = "+name))), platform)
	}
	index := indexOf(
		on("windows", "windows", "amd64", ""), on("v3", "linux", "amd64", "v3"), on("amd64", "linux", "amd64", ""),
		on("v6", "linux", "arm", "v6"), on("arm", "linux", "arm", "v7"), on("attestation", "unknown", "unknown", ""),
		f.add(indexOf(f.add(f.manifest("arm64", string(tarOf(t, "which = arm64")))))))
	return f.layout(f.add(index, `"annotations":{"io.containerd.image.name":"sample:1"}`), f.add(index))
}

func TestChoosingAPlatform(t *testing.T) {
	name := saved(t, multiPlatform(t).tar(t))
	for _, architecture := range []string{"amd64", "arm", "arm64"} {
		expectEntries(t, open(t, name, architecture).Tree, "which = "+architecture)
	}
	expectRefusal(t, name, "several images", `"sample:1" for "linux/amd64"`, "linux/arm/v7", "linux/arm64")
	_, err := Open(t.Context(), name, "s390x")
	expectError(t, err, "no image for linux/s390x", "linux/arm64")
}

func TestLoneImageAmongOtherThings(t *testing.T) {
	f := imageFiles{}
	f.layout(
		f.add(f.manifest("unknown", "{}"), `"annotations":{"vnd.docker.reference.type":"attestation-manifest"}`),
		f.add(`{"config":{"mediaType":"application/vnd.oci.empty.v1+json"}}`),
		f.add(`{"config":{},"layers":[{"mediaType":"application/vnd.in-toto+json"}]}`),
		imageFiles{}.add("a platform that was not pulled"),
		f.add(f.manifest("arm64", string(tarOf(t, "a = 1")))))
	for _, architecture := range []string{"", "amd64"} {
		expectEntries(t, open(t, saved(t, f.tar(t)), architecture).Tree, "a = 1")
	}
}

// dockerSave has the layout of docker before version 25, which stores a layer
// that occurs twice as a link.
func dockerSave(t testing.TB) (files imageFiles, link string) {
	first, second := string(tarOf(t, "a = first", "b = first")), string(tarOf(t, ".wh.a", "c = second"))
	return imageFiles{
		dockerTagsFile: "{}", "1/layer.tar": first, "2/layer.tar": second,
		dockerManifestFile: `[{"Config":"config.json","RepoTags":["sample:1"],"Layers":["1/layer.tar","2/layer.tar","3/layer.tar"]}]`,
		"config.json":      fmt.Sprintf(`{"os":"linux","architecture":"amd64","rootfs":{"diff_ids":[%q,%q,%[2]q]}}`, digestOf(first), digestOf(second)),
	}, "3/layer.tar -> ../2/layer.tar"
}

func TestDockerSave(t *testing.T) {
	w := testkit.New(t, "gzip")
	gzipped := func(data string) string {
		w.Write("plain", data)
		return w.Sh("gzip < plain")
	}
	files, link := dockerSave(t)
	first := files["1/layer.tar"]
	for _, data := range [][]byte{files.tar(t, link), []byte(gzipped(string(files.tar(t, link)))), maps.Clone(files).layout().tar(t, link)} {
		expectEntries(t, open(t, saved(t, data), "").Tree, "b = first", "c = second")
	}
	files["1/layer.tar"] = gzipped(first)
	expectEntries(t, open(t, saved(t, files.tar(t, link)), "").Tree, "b = first", "c = second")

	damaged := strings.Replace(first, "first", "worst", 1)
	for _, layer := range []string{damaged, gzipped(damaged)} {
		files["1/layer.tar"] = layer
		expectRefusal(t, saved(t, files.tar(t, link)), `layer "1/layer.tar": its digest is wrong`)
	}
	one := strings.Trim(files[dockerManifestFile], "[]")
	for want, manifest := range map[string]string{
		`"sample:1" for "linux/amd64", "sample:2"`: "[" + one + "," + strings.Replace(one, ":1", ":2", 1) + "]",
		`"manifest.json": unexpected end`:          "[" + one,
		"differ in the number of layers":           `[{"Config":"config.json","Layers":[]}]`,
	} {
		files[dockerManifestFile] = manifest
		expectRefusal(t, saved(t, files.tar(t, link)), want)
	}
}

func TestEveryBlobIsVerified(t *testing.T) {
	f := imageFiles{}
	f.layout(f.add(indexOf(f.add(f.manifest("amd64", string(tarOf(t, "a = 1")))))))
	for name, data := range f {
		if path.Dir(name) == "." {
			continue
		}
		w := testkit.New(t)
		for name, data := range f {
			w.Write("oci/"+name, data)
		}
		w.Write("oci/"+name, data+" ")
		expectRefusal(t, w.Path("oci"), name, "its digest is wrong")
		w.Write("outside", data)
		w.Sh(`ln -sf "$PWD/outside" oci/` + name)
		expectRefusal(t, w.Path("oci"), path.Base(name))
		w.Sh("rm oci/" + name + "; mkfifo oci/" + name)
		expectRefusal(t, w.Path("oci"), path.Base(name))
	}
}

func TestImageLimitsAndBadLayers(t *testing.T) {
	f := imageFiles{}
	with := func(layers ...string) string { return f.add(f.manifest("amd64", layers...)) }
	nested := with()
	for range maxIndexDepth {
		nested = f.add(indexOf(nested))
	}
	var many []string
	for i := range maxManifests + 1 {
		many = append(many, imageFiles{}.add(fmt.Sprint(i)))
	}
	for want, descriptors := range map[string][]string{
		"the nesting of indexes exceeds the limit of 8":     {nested},
		"the number of layers exceeds the limit of 500":     {with(make([]string, maxLayers+1)...)},
		"the number of manifests exceeds the limit of 1000": many,
		"the number of values exceeds":                      slices.Repeat([]string{"{}"}, 2*maxDocumentValues),
		"its size exceeds the limit of 4 MiB":               {strings.Repeat(" ", maxDocumentSize)},
		"it holds no image":                                 {},
		`"../.wh.a": the name leads out`:                    {with(string(tarOf(t, "../.wh.a")))},
		`"a/.wh...": the whiteout names no file`:            {with(string(tarOf(t, "a/.wh...")))},
		"invalid tar header":                                {with(noise(1000))},
	} {
		expectRefusal(t, saved(t, f.layout(descriptors...).tar(t)), want)
	}
}
