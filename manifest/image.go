package manifest

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bundle/bundle/internal/base/text"
)

// Image holds the fields that only a container image has.
type Image struct {
	// Base is a saved image or an OCI layout. Without one the image starts empty.
	Base string `yaml:"base"`
	// Entrypoint is a program and its first arguments. The program is a name or
	// path in the tree, or an absolute path in the image.
	Entrypoint List `yaml:"entrypoint"`
	Command    List `yaml:"command"`
	// User is USER or USER:GROUP, by name or by number.
	User    string `yaml:"user"`
	WorkDir string `yaml:"workdir"`
	// Environment and Labels hold NAME=VALUE.
	Environment List `yaml:"environment"`
	Labels      List `yaml:"labels"`
	// Ports holds NUMBER or NUMBER/PROTOCOL.
	Ports List `yaml:"ports"`
}

var imageUser = text.Pattern(`^([A-Za-z_][\w.-]{0,30}|\d{1,9})(:([A-Za-z_][\w.-]{0,30}|\d{1,9}))?$`)

func (i *Image) validate() error {
	var errs []error
	fail := func(key, value, rule string) { errs = append(errs, fmt.Errorf("image: %s %q %s", key, value, rule)) }
	if i.User != "" && !imageUser().MatchString(i.User) {
		fail("user", i.User, "must be USER or USER:GROUP, by name or by number")
	}
	if i.WorkDir != "" && !path.IsAbs(i.WorkDir) {
		fail("workdir", i.WorkDir, "must be an absolute path")
	}
	for _, entry := range slices.Concat(i.Environment, i.Labels) {
		if name, _, hasValue := strings.Cut(entry, "="); name == "" || !hasValue || strings.ContainsAny(name, " \t\n") {
			fail("entry", entry, "must be NAME=VALUE")
		}
	}
	for _, port := range i.Ports {
		number, protocol, hasProtocol := strings.Cut(port, "/")
		value, err := strconv.ParseUint(number, 10, 16)
		if err != nil || value == 0 || hasProtocol && !slices.Contains([]string{"tcp", "udp", "sctp"}, protocol) {
			fail("port", port, "must be a number from 1 to 65535, which /tcp, /udp or /sctp may follow")
		}
	}
	for _, value := range slices.Concat(i.Entrypoint, i.Command, i.Environment, i.Labels, List{i.WorkDir}) {
		if strings.Contains(value, "\x00") || !utf8.ValidString(value) {
			fail("value", value, "holds a zero byte or is not UTF-8")
		}
	}
	return errors.Join(errs...)
}
