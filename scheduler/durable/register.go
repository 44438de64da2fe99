package durable

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/tickwheel/tickwheel/internal/tags"
	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
)

// Register declares the tasks in the tags of a struct, each as [Node.Declare] would, with its
// name as its key. The tags are those of [scheduler.Scheduler.Register], plus shards.
// Firings never overlap in a cluster, so concurrency can only be 1.
//
//	type Billing struct {
//		_ scheduler.Scheduled `method:"Settle" name:"settle" cron:"0 0 1 * * ?" zone:"Asia/Shanghai" shards:"8"`
//	}
//
// A task without a name has the key Type.Method, so renaming either makes a new task.
//
// Register is all or nothing, and its error lists every mistake. It may be repeated for the same
// target. A key that the node has declared in another way is [scheduler.ErrDuplicate].
func (n *Node) Register(ctx context.Context, target any, opts ...scheduler.RegisterOption) error {
	source := fmt.Sprintf("%T %p", target, target)
	found, err := tags.Read[scheduler.Scheduled](target, tags.LookupOf(opts), tags.Engine[tagOption]{
		Name:         "durable",
		Keys:         tagKeys,
		NameInUse:    func(key string) bool { return n.jobs.isDeclaredElsewhere(key, source) },
		ErrDuplicate: scheduler.ErrDuplicate,
	})
	if err != nil {
		return err
	}
	calls, byKey := make([]*state.Call, len(found)), make(map[string]declaration, len(found))
	var mistakes []error
	for i, d := range found {
		task := taggedTask{options: defaultOptions(), group: d.Name}
		task.Policy = d.Policy
		for _, apply := range d.Options {
			apply(&task)
		}
		calls[i], err = newCall(d.Name, d.Trigger, task.options, nil)
		mistakes = append(mistakes, wrap("register "+quote(d.Name), err))
		byKey[d.Name] = declaration{job: declaredJob(task.group, d.Job), source: source}
	}
	if err := errors.Join(mistakes...); err != nil {
		return err
	}
	return wrap("register", n.declare(ctx, calls, byKey))
}

// A taggedTask is what a field's tag says beside its job and its trigger.
type taggedTask struct {
	options
	group string
}

// A tagOption is the meaning of one of tagKeys.
type tagOption func(*taggedTask)

// tagKeys are the keys that package tags leaves to an engine.
var tagKeys = map[string]func(value string) (tagOption, error){
	"group": func(value string) (tagOption, error) {
		return func(t *taggedTask) { t.group = value }, nil
	},
	"concurrency": func(value string) (tagOption, error) {
		if n, err := strconv.Atoi(value); err != nil || n != 1 {
			return nil, errors.New("the firings of a durable task never overlap, so it can only be 1; shards split one firing")
		}
		return func(*taggedTask) {}, nil
	},
	"shards": func(value string) (tagOption, error) {
		n, err := strconv.Atoi(value)
		if err != nil || n < 1 || n > state.MaxShards {
			return nil, fmt.Errorf("want a whole number from 1 to %d", state.MaxShards)
		}
		return func(t *taggedTask) { t.Shards = n }, nil
	},
}
