package manifest

import (
	"fmt"
	"time"

	"github.com/bundle/bundle/internal/base/text"
)

// Timeout is a length of time, written as in 90s or 5m. Zero means the default.
type Timeout time.Duration

// UnmarshalText implements encoding.TextUnmarshaler. A bare number counts seconds.
func (t *Timeout) UnmarshalText(written []byte) error {
	for _, unit := range []string{"", "s"} {
		if duration, err := time.ParseDuration(string(written) + unit); err == nil && duration > 0 {
			*t = Timeout(duration)
			return nil
		}
	}
	return fmt.Errorf("%q is not a length of time such as 90s or 5m", written)
}

// MarshalText implements encoding.TextMarshaler.
func (t Timeout) MarshalText() ([]byte, error) {
	if t == 0 {
		return nil, nil
	}
	return []byte(time.Duration(t).String()), nil
}

func (m *Manifest) validateTests() error {
	for _, command := range m.Tests {
		if _, err := text.SplitWords(command); err != nil {
			return fmt.Errorf("test %q: %w", command, err)
		}
	}
	if m.TestTimeout < 0 {
		return fmt.Errorf("test_timeout %v is negative", time.Duration(m.TestTimeout))
	}
	return nil
}
