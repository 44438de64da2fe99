package durable

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/trigger"
)

// Handler schedules tasks whose arguments are a T. They are stored by encoding/json,
// which keeps only a struct's exported fields.
type Handler[T any] struct {
	node     *Node
	name     string
	defaults taskPolicy
}

// A handlerFunc is a user's function behind the decoding of its arguments.
type handlerFunc func(ctx context.Context, args string) error

// Handle makes n run fn for the tasks of the named handler, starting now. A node
// leaves the tasks of other handlers alone. The name has at most 255 bytes, and
// using it twice on one node is [scheduler.ErrDuplicate].
//
// Each attempt is a one-shot task of n's scheduler in the [scheduler.Group] of
// that name, so the scheduler's bound, middleware and events apply. Arguments
// that no longer decode as a T fail their run for good.
func Handle[T any](n *Node, name string, fn func(context.Context, T) error, opts ...Option) (_ *Handler[T], err error) {
	defer func() { err = wrap("handle "+quote(name), err) }()
	if n == nil || fn == nil {
		return nil, errors.New("the node or the function is nil")
	}
	if err := checkText("handler's name", name, maxName); err != nil {
		return nil, err
	}
	defaults, err := defaultPolicy.with(opts)
	if err != nil {
		return nil, err
	}
	err = n.register(name, func(ctx context.Context, stored string) error {
		args, err := decodeArgs[T](stored)
		if err != nil {
			return scheduler.Permanent(err)
		}
		return fn(ctx, args)
	})
	if err != nil {
		return nil, err
	}
	return &Handler[T]{n, name, defaults}, nil
}

// Schedule stores a task under key, which names it among all handlers' tasks. A
// key is 1 to 1,024 bytes of UTF-8, compared exactly. The trigger must have a text
// form, and args must come to at most 1 MiB of JSON that decodes as a T.
//
// Every replica may make the same call: with the same handler, trigger, options
// and arguments it changes nothing, unless the task is over and its trigger counts
// from the call. So a finished [trigger.After] starts anew, while a finished
// [trigger.At] is not repeated for as long as [Config.Retention] remembers it.
//
// Otherwise the last call wins and the trigger starts afresh, though a pause stays.
// A firing under way goes on; but if the handler or the arguments changed, it
// starts no further attempt.
func (h *Handler[T]) Schedule(ctx context.Context, key string, t trigger.Trigger, args T, opts ...Option) error {
	return h.schedule(ctx, h.node.transact, key, t, args, opts)
}

// ScheduleTx is [Handler.Schedule] as part of tx, which must be on the node's
// database. The task's row stays locked until tx ends.
func (h *Handler[T]) ScheduleTx(ctx context.Context, tx *sql.Tx, key string, t trigger.Trigger, args T, opts ...Option) error {
	return h.schedule(ctx, h.node.within(tx), key, t, args, opts)
}

func (h *Handler[T]) schedule(ctx context.Context, transact transactor, key string, t trigger.Trigger, args T, opts []Option) error {
	fresh, err := h.newTask(key, t, args, opts)
	if err == nil {
		err = h.node.declare(ctx, transact, fresh)
	}
	return wrap("schedule "+quote(key), err)
}

func (h *Handler[T]) newTask(key string, when trigger.Trigger, args T, opts []Option) (t *task, err error) {
	if err := checkKey(key); err != nil {
		return nil, err
	}
	t = &task{key: key, loc: h.node.loc}
	if t.trigger, t.triggerText, err = textForm(when); err != nil {
		return nil, err
	}
	if t.policy, err = h.defaults.with(opts); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(args)
	if err != nil {
		return nil, fmt.Errorf("arguments: %w", err)
	}
	t.handler, t.options, t.args = h.name, t.policy.encode(), string(encoded)
	if err := checkText("JSON of the arguments", t.args, maxArgs); err != nil {
		return nil, err
	}
	_, err = decodeArgs[T](t.args) // better now than when the task is due
	return t, err
}

func decodeArgs[T any](stored string) (args T, err error) {
	if err := json.Unmarshal([]byte(stored), &args); err != nil {
		return args, fmt.Errorf("the arguments do not decode from their JSON: %w", err)
	}
	return args, nil
}

func (n *Node) declare(ctx context.Context, transact transactor, fresh *task) error {
	if closed(n.done) {
		return scheduler.ErrShutdown
	}
	var t *task
	err := transact(ctx, func(q session) (err error) {
		if fresh.now, err = q.clock(); err != nil {
			return err
		}
		fresh.restart(0)
		if err := q.create(fresh); err != nil {
			return err
		}
		if t, err = q.lock(n.loc, fresh.key); err != nil || !t.declare(fresh) {
			return err
		}
		return q.redefine(t)
	})
	if err != nil {
		return err
	}
	if t.Ended != 0 && t.After == 0 {
		n.outage.logger.Warn("durable: the trigger is never due", "key", t.key, "trigger", t.triggerText)
	}
	n.notice(t)
	return nil
}

// Run is the attempt that a handler was called for.
type Run struct {
	Key           string
	Due           time.Time // the same for every shard and attempt, however late
	Attempt       int       // from 1
	Shard, Shards int       // Shard counts from 0
	// Fence is higher than that of every earlier attempt of the task. A resource
	// that refuses a fence below the highest it has seen for the shard is safe from
	// a node that lost its lease and has yet to notice.
	Fence int64
}

// RunFrom returns the run that a handler's context belongs to.
func RunFrom(ctx context.Context) (Run, bool) {
	a, ok := ctx.Value(attemptKey{}).(*attempt)
	if !ok {
		return Run{}, false
	}
	return a.Run, true
}
