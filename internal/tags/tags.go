// Package tags reads the tasks that a struct declares in its tags, for an engine's
// Register to schedule. docs/tags.md describes the tags.
//
// [Read] finds the tagged fields (search.go) and reads the keys of each (keys.go), filling
// in their placeholders. From the values it makes the task's job, trigger and policy, each
// in the file of that name. It goes on past a mistake, so that one error lists them all.
package tags

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/tickwheel/tickwheel/internal/policy"
	"github.com/tickwheel/tickwheel/trigger"
)

// Engine describes the package that will run the tasks. O is its type of task option.
type Engine[O any] struct {
	// Name begins each line of an error.
	Name string
	// Keys are the keys that only this engine has. Each function turns a value, which is
	// never empty, into an option, or returns an error that says what is valid.
	Keys map[string]func(value string) (O, error)
	// NameInUse reports whether one of the engine's tasks keeps a new task from taking the name.
	NameInUse func(name string) bool
	// ErrDuplicate is wrapped in the error for a name that is in use or declared twice.
	ErrDuplicate error
}

// Declaration is the task that one field declares.
type Declaration[O any] struct {
	Name    string
	Trigger trigger.Trigger
	Job     func(context.Context) error
	Policy  policy.Policy // valid, with the default for each key that is absent
	Options []O           // from the engine's own keys
}

// Read returns the tasks that target declares and that are not switched off, in the order of
// their fields. The target is a struct or a pointer to one. Marker is the type of the fields
// that name a method: scheduler.Scheduled, which this package cannot import.
func Read[Marker, O any](target any, lookup Lookup, engine Engine[O]) ([]Declaration[O], error) {
	fields, err := findFields(reflect.ValueOf(target), reflect.TypeFor[Marker]())
	if err != nil {
		return nil, fmt.Errorf("%s: Register: %w", engine.Name, err)
	}
	r := reader[O]{
		engine:       engine,
		engineKeys:   slices.Sorted(maps.Keys(engine.Keys)),
		lookup:       lookup,
		defaultNames: map[string]int{},
		declared:     map[string]bool{},
	}
	var declarations []Declaration[O]
	var mistakes []error
	for _, f := range fields {
		if d, ok := r.read(f); ok {
			declarations = append(declarations, d)
		}
		for _, mistake := range f.mistakes {
			mistakes = append(mistakes, fmt.Errorf("%s: %w", engine.Name, mistake))
		}
	}
	if len(mistakes) > 0 {
		return nil, errors.Join(mistakes...)
	}
	return declarations, nil
}

// reader holds what one call of Read carries from field to field.
type reader[O any] struct {
	engine       Engine[O]
	engineKeys   []string // sorted, so that mistakes are listed in a fixed order
	lookup       Lookup
	defaultNames map[string]int  // how many fields so far have each default name
	declared     map[string]bool // the names of the tasks so far
}

// read returns the task that f declares, which is valid only if f has no mistakes
// afterwards. It reports false if the task is switched off or its tag is malformed.
func (r *reader[O]) read(f *field) (Declaration[O], bool) {
	pairs, err := splitTag(string(f.Tag))
	if err != nil {
		f.failf("%w", err)
		return Declaration[O]{}, false
	}
	f.readKeys(pairs, slices.Concat(commonKeys, r.engineKeys), r.lookup)

	// A task that is switched off still has its job checked. It also takes its default
	// name, so that switching it off renames no other task.
	job := f.job()
	name := r.name(f)
	if f.off {
		return Declaration[O]{}, false
	}
	if r.declared[name] || r.engine.NameInUse(name) {
		f.failf("%w: %q", r.engine.ErrDuplicate, name)
	}
	r.declared[name] = true
	return Declaration[O]{Name: name, Job: job, Trigger: f.trigger(), Policy: f.policy(), Options: r.options(f)}, true
}

// name returns the name in the tag, or else the default name, numbered if it repeats.
func (r *reader[O]) name(f *field) string {
	if name := f.values["name"]; name != "" {
		return name
	}
	name := f.defaultName()
	r.defaultNames[name]++
	if n := r.defaultNames[name]; n > 1 {
		return fmt.Sprintf("%s#%d", name, n)
	}
	return name
}

// options reads the engine's own keys.
func (r *reader[O]) options(f *field) []O {
	var options []O
	for _, key := range r.engineKeys {
		if option, ok := parseValue(f, key, r.engine.Keys[key]); ok {
			options = append(options, option)
		}
	}
	return options
}
