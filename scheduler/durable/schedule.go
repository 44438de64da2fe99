package durable

import (
	"context"
	"database/sql"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
	"github.com/tickwheel/tickwheel/scheduler/durable/internal/store"
	"github.com/tickwheel/tickwheel/trigger"
)

// Schedule stores a task under key, which names it among all handlers' tasks. A
// key is 1 to 1,024 bytes of UTF-8, compared exactly. The trigger must have a text
// form, and args must come to at most 1 MiB of JSON that decodes as a T.
//
// With the same handler, trigger, options and arguments as the task has, Schedule changes
// nothing and locks nothing, unless the task is over and its trigger counts from the call.
// So a finished [trigger.After] starts anew, while a finished [trigger.At] is not repeated
// for as long as [Config.Retention] remembers it.
//
// Otherwise, and with [Restart], the last call wins and the trigger starts afresh. A pause
// stays, and a repeating task's firing that was due and unserved meets the misfire policy.
// A firing under way goes on; but if the handler or the arguments changed, it starts no
// further attempt.
//
// For a task that every replica sets up when it starts, use [Handler.Declare].
func (h *Handler[T]) Schedule(ctx context.Context, key string, t trigger.Trigger, args T, opts ...Option) error {
	return h.schedule(key, t, args, opts, func(d *definer) error { return h.node.schedule(ctx, d) })
}

// ScheduleTx is [Handler.Schedule] as part of tx, which must be on the node's database.
// The task's row stays locked until tx ends, unless the task repeats and the call changes nothing.
func (h *Handler[T]) ScheduleTx(ctx context.Context, tx *sql.Tx, key string, t trigger.Trigger, args T, opts ...Option) error {
	return h.schedule(key, t, args, opts, func(d *definer) error { return h.node.db.Join(ctx, tx, d.scheduleInTx) })
}

func (h *Handler[T]) schedule(key string, t trigger.Trigger, args T, opts []Option, apply func(*definer) error) (err error) {
	defer func() {
		if err != nil {
			err = wrap("schedule "+quote(key), err)
		}
	}()
	call, err := h.newCall(key, t, args, opts)
	if err != nil {
		return err
	}
	if h.node.isShutDown() {
		return scheduler.ErrShutdown
	}
	d := &definer{call: call, reader: h.node.newReader(), transition: func(t *state.Task) { t.Schedule(call) }}
	if err := apply(d); err != nil {
		return err
	}
	h.node.afterDefining(d.task)
	return nil
}

// schedule takes the cheapest way that works: a read, one insertion, or a transaction.
func (n *Node) schedule(ctx context.Context, d *definer) error {
	var exists bool
	err := n.db.Read(ctx, func(s *store.Session) (err error) {
		if d.now, err = s.Now(); err != nil {
			return err
		}
		exists, err = d.readUnlocked(s)
		return err
	})
	if err == nil && !exists && !d.call.Args.IsReference() {
		err = n.db.Write(ctx, d.insert)
	}
	if err != nil || d.task != nil {
		return err
	}
	return n.transact(ctx, d.write)
}

// scheduleInTx locks a one-shot even if the call changes nothing. Otherwise it could run
// before the transaction commits, and never see what that wrote.
func (d *definer) scheduleInTx(s *store.Session) (err error) {
	if d.now, err = s.Now(); err != nil {
		return err
	}
	if !d.reader.IsOneShot(d.call.Trigger) {
		if _, err := d.readUnlocked(s); err != nil || d.task != nil {
			return err
		}
	}
	return d.write(s)
}
