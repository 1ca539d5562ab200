package manifest

import "testing"

func TestTimeoutReadsBackAsWritten(t *testing.T) {
	for written, want := range map[string]string{"90": "1m30s", "5m": "5m0s"} {
		var timeout Timeout
		if err := timeout.UnmarshalText([]byte(written)); err != nil {
			t.Fatal(err)
		}
		if got := string(must(timeout.MarshalText())); got != want {
			t.Errorf("%s reads back as %q, want %q", written, got, want)
		}
	}
}
