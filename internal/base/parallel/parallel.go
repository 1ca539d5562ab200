// Package parallel runs independent jobs on every core, with results that do
// not depend on how many cores there are.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// maxWorkers bounds open files and memory on large machines.
const maxWorkers = 16

// Map returns job's result for each item, in order. If jobs fail, it returns
// the error of the earliest such item.
func Map[In, Out any](ctx context.Context, items []In, job func(In) (Out, error)) ([]Out, error) {
	results, errs := make([]Out, len(items)), make([]error, len(items))
	var next atomic.Int64
	var failed atomic.Bool
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxWorkers, len(items)) {
		workers.Go(func() {
			for !failed.Load() && ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= len(items) {
					return
				}
				if results[i], errs[i] = job(items[i]); errs[i] != nil {
					failed.Store(true)
				}
			}
		})
	}
	workers.Wait()
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return results, context.Cause(ctx)
}

// Each is Map for jobs without a result.
func Each[In any](ctx context.Context, items []In, job func(In) error) error {
	_, err := Map(ctx, items, func(item In) (struct{}, error) { return struct{}{}, job(item) })
	return err
}

// Memo computes a value once per key, for any number of goroutines.
type Memo[K comparable, V any] struct {
	mutex   sync.RWMutex
	entries map[K]*memoEntry[V]
}

type memoEntry[V any] struct {
	once  sync.Once
	value V
	err   error
}

// Get returns the value for key, calling compute if it is the first to ask.
func (m *Memo[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	m.mutex.RLock()
	entry := m.entries[key]
	m.mutex.RUnlock()
	if entry == nil {
		m.mutex.Lock()
		entry = m.entries[key]
		if entry == nil {
			if m.entries == nil {
				m.entries = map[K]*memoEntry[V]{}
			}
			entry = new(memoEntry[V])
			m.entries[key] = entry
		}
		m.mutex.Unlock()
	}
	entry.once.Do(func() { entry.value, entry.err = compute() })
	return entry.value, entry.err
}
