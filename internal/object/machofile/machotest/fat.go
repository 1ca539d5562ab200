package machotest

// FatAlign is the alignment, as a power of two, of the slices that Fat writes.
const FatAlign = 15

// Fat joins thin files of the workspace as lipo will not: in the order given, and
// with 64-bit offsets if wide is set.
func (w *Workspace) Fat(output string, wide bool, inputs ...string) {
	header, body := words(0xcafebabe, len(inputs)), []byte{}
	if wide {
		header[3]++
	}
	for _, input := range inputs {
		thin := w.Read(input)
		offset := (len(body)>>FatAlign + 1) << FatAlign
		body = append(append(body, make([]byte, offset-len(body))...), thin...)
		header = append(header, words(int(little.Uint32(thin[4:])), int(little.Uint32(thin[8:])))...)
		if wide {
			header = append(header, words(0, offset, 0, len(thin), FatAlign, 0)...)
		} else {
			header = append(header, words(offset, len(thin), FatAlign)...)
		}
	}
	w.Write(output, string(header)+string(body[len(header):]))
}
