package install

import (
	"os"
	"slices"
	"testing"
)

// starts is how often the program starts during upgrades. The tag slow raises it.
var starts = 500

func TestNoStartFailsDuringUpgrades(t *testing.T) {
	w := newWorkspace(t)
	p := &Prefix{Dir: w.Path("prefix")}
	must(t, perform(t.Context(), p, w.Path("v1 --versioned")))
	statuses, finished := map[int]int{}, make(chan struct{})
	go func() {
		defer close(finished)
		for n := 0; (n < starts || len(statuses) < 2) && t.Context().Err() == nil; n++ {
			statuses[runApp(p.Dir)]++
		}
	}()
	for switches := 0; ; switches++ {
		select {
		case <-finished:
			t.Logf("%d switches; starts by exit status: %v", switches, statuses)
			if len(statuses) != 2 || statuses[1] == 0 || statuses[2] == 0 {
				t.Error("each start should have seen either version 1 or version 2")
			}
			return
		default:
		}
		// Every other upgrade writes a directory anew, as the last one has lost a file.
		if switches%4 == 0 && switches > 0 {
			w.Sh("rm -f prefix/.bundle-versions/app/2-*/share/same")
		}
		must(t, perform(t.Context(), p, []string{w.Path("v2"), "rollback", w.Path("v2"), w.Path("v1")}[switches%4]))
	}
}

// A plain upgrade cannot avoid a mixture, but only its binaries' own renames lie inside it.
func TestPlainUpgradeSwapsBinariesTogether(t *testing.T) {
	w := newWorkspace(t)
	dir := w.Path("prefix")
	must(t, perform(t.Context(), &Prefix{Dir: dir}, w.Path("v1")))
	var statuses []int
	must(t, perform(t.Context(), &Prefix{Dir: dir, beforeChange: func() error {
		if _, err := os.Lstat(dir + "/" + string(swapping)); err == nil {
			statuses = append(statuses, runApp(dir))
		}
		return nil
	}}, w.Path("v2")))
	// The program is broken after libsame.so, the link libv.so and plugin.so, until its own turn.
	broken := slices.DeleteFunc(slices.Clone(statuses), func(status int) bool { return status == 1 || status == 2 })
	if len(statuses) < 20 || len(broken) > 3 {
		t.Errorf("exit statuses before each operation: %v", statuses)
	}
}
