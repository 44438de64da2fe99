package extension

import (
	"context"
	"slices"
	"sync"
)

// Hooks holds the functions that a scheduler calls before it shuts down. The zero value has none.
type Hooks struct {
	mu     sync.Mutex // guards the fields below
	hooks  []*func(context.Context)
	called bool
}

// Add adds hook and returns a function that removes it. It reports false once Call has begun.
func (h *Hooks) Add(hook func(context.Context)) (remove func(), ok bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.called {
		return nil, false
	}
	h.hooks = append(h.hooks, &hook)
	return func() { h.remove(&hook) }, true
}

func (h *Hooks) remove(hook *func(context.Context)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if i := slices.Index(h.hooks, hook); i >= 0 {
		h.hooks = slices.Delete(h.hooks, i, i+1)
	}
}

// Call calls the hooks in the order of their adding. A hook stays until it is removed, so
// that each of several concurrent calls can wait for the hook's work.
func (h *Hooks) Call(ctx context.Context) {
	h.mu.Lock()
	h.called = true
	hooks := slices.Clone(h.hooks)
	h.mu.Unlock()
	for _, hook := range hooks {
		(*hook)(ctx)
	}
}
