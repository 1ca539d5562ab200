package lists

import (
	"slices"
	"testing"
)

func TestAppendNewLeavesItsArgumentAlone(t *testing.T) {
	array := []int{1, 2, 9}
	if got := AppendNew(array[:2], 2, 3, 3); !slices.Equal(got, []int{1, 2, 3}) || array[2] != 9 {
		t.Errorf("got %v, and the array is %v", got, array)
	}
}

func TestPreferPassesOverWhatNothingMeets(t *testing.T) {
	even, huge, aboveTwo := func(n int) bool { return n%2 == 0 }, func(n int) bool { return n > 99 }, func(n int) bool { return n > 2 }
	if got := Prefer([]int{1, 2, 3, 4, 6}, even, huge, aboveTwo); !slices.Equal(got, []int{4, 6}) {
		t.Errorf("got %v", got)
	}
}
