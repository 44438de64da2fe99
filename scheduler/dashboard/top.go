package dashboard

import "slices"

// top keeps the limit smallest values, by compare, of all that are added. It holds at
// most twice that many, and rejects most values with one comparison.
type top[T any] struct {
	limit   int
	compare func(a, b *T) int
	values  []*T
	full    bool // values[:limit] is sorted
}

// add keeps a copy of v, unless v is known not to be among the smallest values.
func (t *top[T]) add(v *T) {
	if t.limit == 0 || t.full && t.compare(v, t.values[t.limit-1]) >= 0 {
		return
	}
	t.values = append(t.values, new(*v))
	if len(t.values) == 2*t.limit {
		t.values, t.full = t.sorted(), true
	}
}

func (t *top[T]) sorted() []*T {
	slices.SortFunc(t.values, t.compare)
	return first(t.values, t.limit)
}

// first returns at most n values, and never nil, so that JSON has an array.
func first[T any](values []T, n int) []T {
	if values == nil {
		return []T{}
	}
	return values[:min(len(values), n)]
}

// convert returns f of each value, and never nil.
func convert[T, U any](values []T, f func(T) U) []U {
	converted := make([]U, len(values))
	for i, v := range values {
		converted[i] = f(v)
	}
	return converted
}
