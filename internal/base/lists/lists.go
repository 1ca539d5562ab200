// Package lists holds the operations on slices that package slices lacks.
package lists

import "slices"

// AppendNew appends the items that the list does not hold yet. It never writes
// to the array of the list that it was given.
func AppendNew[T comparable](list []T, items ...T) []T {
	list = slices.Clip(list)
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Filter returns a new list of the items that keep accepts.
func Filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Prefer narrows a list by each criterion in turn. It passes over a criterion
// that none of the remaining items meets.
func Prefer[T any](items []T, criteria ...func(T) bool) []T {
	for _, meets := range criteria {
		if kept := Filter(items, meets); len(kept) > 0 {
			items = kept
		}
	}
	return items
}
