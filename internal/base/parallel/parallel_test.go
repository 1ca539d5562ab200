package parallel

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func upTo(count int) []int {
	items := make([]int, count)
	for i := range items {
		items[i] = i
	}
	return items
}

func useCores(t *testing.T, cores int) {
	before := runtime.GOMAXPROCS(cores)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

func TestMapKeepsOrder(t *testing.T) {
	for _, cores := range []int{1, 8} {
		useCores(t, cores)
		for _, count := range []int{0, 1, 1000} {
			got, err := Map(t.Context(), upTo(count), func(i int) (int, error) {
				runtime.Gosched()
				return count - 1 - i, nil
			})
			if slices.Reverse(got); err != nil || !slices.Equal(got, upTo(count)) {
				t.Errorf("%d items on %d cores: got %v, %v", count, cores, got, err)
			}
		}
	}
}

func TestEarliestErrorWinsThoughItComesLast(t *testing.T) {
	useCores(t, 2)
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int64
		err := Each(t.Context(), upTo(100), func(i int) error {
			if started.Add(1); i == 0 {
				synctest.Wait() // until the other worker has given up
			}
			if i == 0 || i == 5 {
				return fmt.Errorf("item %d", i)
			}
			return nil
		})
		if err == nil || err.Error() != "item 0" || started.Load() != 6 {
			t.Errorf("got %v after %d jobs", err, started.Load())
		}
	})
}

func TestWorkersAreBounded(t *testing.T) {
	useCores(t, 2*maxWorkers)
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int64
		release, done := make(chan struct{}), make(chan error)
		go func() {
			done <- Each(t.Context(), upTo(100), func(int) error {
				started.Add(1)
				<-release
				return nil
			})
		}()
		synctest.Wait()
		atOnce := started.Load()
		close(release)
		if err := <-done; err != nil || atOnce != maxWorkers || started.Load() != 100 {
			t.Errorf("%d jobs ran at once and %d in all: %v", atOnce, started.Load(), err)
		}
	})
}

func TestCancellingStopsAndGivesTheCause(t *testing.T) {
	useCores(t, 1)
	ctx, cancel := context.WithCancelCause(t.Context())
	cause, started := errors.New("interrupted"), 0
	err := Each(ctx, upTo(100), func(int) error {
		started++
		cancel(cause)
		return nil
	})
	if !errors.Is(err, cause) || started != 1 {
		t.Errorf("got %v after %d jobs", err, started)
	}
}

func TestMemoComputesEachKeyOnce(t *testing.T) {
	var memo Memo[int, int]
	var calls atomic.Int64
	var askers sync.WaitGroup
	odd := errors.New("odd")
	for i := range 200 {
		askers.Go(func() {
			key := i % 10
			value, err := memo.Get(key, func() (int, error) {
				calls.Add(1)
				runtime.Gosched()
				if key%2 == 1 {
					return -key, odd
				}
				return -key, nil
			})
			if value != -key || errors.Is(err, odd) != (key%2 == 1) {
				t.Errorf("key %d: got %d, %v", key, value, err)
			}
		})
	}
	askers.Wait()
	if calls.Load() != 10 {
		t.Errorf("computed %d times", calls.Load())
	}
}

func TestMemoMayAskForAnotherKeyWhileComputing(t *testing.T) {
	var memo Memo[string, int]
	got, err := memo.Get("outer", func() (int, error) {
		return memo.Get("inner", func() (int, error) { return 7, nil })
	})
	if got != 7 || err != nil {
		t.Errorf("got %d, %v", got, err)
	}
}
