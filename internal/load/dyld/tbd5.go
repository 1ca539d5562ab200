package dyld

import (
	"encoding/json"
	"fmt"
	"slices"
)

type jsonLibrary struct {
	TargetInfo    []struct{ Target string }  `json:"target_info"`
	InstallNames  []struct{ Name string }    `json:"install_names"`
	Compatibility []struct{ Version string } `json:"compatibility_versions"`
	Exported      []jsonSection              `json:"exported_symbols"`
	Reexported    []jsonSection              `json:"reexported_symbols"`
	Libraries     []jsonSection              `json:"reexported_libraries"`
}

type jsonSection struct {
	Targets, Names []string
	Text, Data     jsonSymbols
}

type jsonSymbols struct {
	Global, Weak []string
	ThreadLocal  []string `json:"thread_local"`
	Classes      []string `json:"objc_class"`
	Exceptions   []string `json:"objc_eh_type"`
	Members      []string `json:"objc_ivar"`
}

func parseJSON(data []byte) ([]document, error) {
	var file struct {
		Version   int         `json:"tapi_tbd_version"`
		Main      jsonLibrary `json:"main_library"`
		Libraries []jsonLibrary
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, err
	}
	if file.Version != 5 {
		return nil, fmt.Errorf("it is a JSON stub of version %d, not 5", file.Version)
	}
	documents := []document{file.Main.document()}
	for _, library := range file.Libraries {
		documents = append(documents, library.document())
	}
	return documents, nil
}

func (l *jsonLibrary) document() document {
	var d document
	for _, info := range l.TargetInfo {
		d.targets = append(d.targets, info.Target)
	}
	if len(l.InstallNames) > 0 {
		d.installName = l.InstallNames[0].Name
	}
	if len(l.Compatibility) > 0 {
		d.compatibility = l.Compatibility[0].Version
	}
	for _, s := range slices.Concat(l.Exported, l.Reexported, l.Libraries) {
		d.sections = append(d.sections, section{
			targets: s.Targets, libraries: s.Names,
			symbols:    slices.Concat(s.Text.Global, s.Text.Weak, s.Text.ThreadLocal, s.Data.Global, s.Data.Weak, s.Data.ThreadLocal),
			classes:    slices.Concat(s.Text.Classes, s.Data.Classes),
			exceptions: slices.Concat(s.Text.Exceptions, s.Data.Exceptions),
			members:    slices.Concat(s.Text.Members, s.Data.Members),
		})
	}
	return d
}
