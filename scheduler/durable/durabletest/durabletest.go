// Package durabletest gives tests a durable node that needs no database server and no waiting.
package durabletest

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/scheduler/durable/internal/store"
	"github.com/tickwheel/tickwheel/scheduler/durable/sqlite"
)

// New returns a node with a scheduler of its own and an empty SQLite database in memory. It
// is the only node there, so it does not poll: inside a [testing/synctest] bubble, each run
// starts on its exact microsecond and a day passes in a moment.
//
// The node has the default Location and Retention, and logs to the test's output. When the
// test ends, the contexts of the handlers that are still running end, and all is shut down.
func New(t testing.TB) *durable.Node {
	t.Helper()
	db, err := sqlite.Open(":memory:")
	if err != nil {
		t.Fatal(err)
	}
	s := scheduler.New(scheduler.Config{Logger: slog.New(slog.NewTextHandler(t.Output(), nil))})
	t.Cleanup(func() {
		if err := errors.Join(s.Shutdown(context.Background()), db.Close()); err != nil {
			t.Error(err)
		}
	})

	private := durable.Store(store.SQLite(db).Private())
	node, err := durable.Open(t.Context(), s, private, durable.Config{Node: "test", Lease: 24 * time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = node.Shutdown(t.Context()) // That context has ended, so this ends those of the handlers.
		if err := node.Shutdown(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return node
}
