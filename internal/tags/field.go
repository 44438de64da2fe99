package tags

import (
	"fmt"
	"reflect"
)

// field is a struct field that declares a task, with the mistakes found in it so far.
type field struct {
	reflect.StructField
	owner    reflect.Type  // the struct that has the field: the target's, or one that it embeds
	target   reflect.Value // as passed to Read
	value    reflect.Value // the zero Value if a nil embedded pointer leads to the field
	isMarker bool          // whether the field is a scheduler.Scheduled

	// readKeys sets these four.
	written   map[string]string // the text of each key, as the tag has it
	values    map[string]string // the same with placeholders filled; a key is absent if that failed
	timingKey string            // the key that says when to run; empty after a mistake
	off       bool              // whether the value of timingKey is "-"

	mistakes []error
}

// failf notes a mistake in the field as a whole.
func (f *field) failf(format string, args ...any) {
	f.mistakes = append(f.mistakes, fmt.Errorf("%s: %w", f.label(), fmt.Errorf(format, args...)))
}

// failKeyf notes a mistake in the value of key.
func (f *field) failKeyf(key, format string, args ...any) {
	where := fmt.Sprintf("%s:%q", key, f.written[key])
	if value, ok := f.values[key]; ok && value != f.written[key] {
		where += fmt.Sprintf(" (which is %q)", value)
	}
	f.failf("%s: %w", where, fmt.Errorf(format, args...))
}

// parseValue returns the value of key as parse reads it. It reports false if the value
// is absent or empty, or if parse fails, which it notes as a mistake.
func parseValue[T any](f *field, key string, parse func(string) (T, error)) (T, bool) {
	var zero T
	if f.values[key] == "" {
		return zero, false
	}
	value, err := parse(f.values[key])
	if err != nil {
		f.failKeyf(key, "%w", err)
		return zero, false
	}
	return value, true
}

// label identifies the field in an error.
func (f *field) label() string {
	label := qualify(f.owner, f.Name)
	if f.Name == "_" {
		label += fmt.Sprintf(" (field %d)", f.Index[0]+1)
	}
	return label
}

// defaultName returns Type.Method or Type.Field, where Type is that of the target.
func (f *field) defaultName() string {
	if method := f.values["method"]; method != "" {
		return qualify(f.targetStruct(), method)
	}
	if f.Name == "_" {
		// A blank field without a method is a mistake already. Its label is distinct, and so
		// keeps it from being reported as a duplicate too.
		return f.label()
	}
	return qualify(f.targetStruct(), f.Name)
}

func (f *field) targetStruct() reflect.Type { return reflect.Indirect(f.target).Type() }

// qualify returns Type.member, or member alone if the type has no name.
func qualify(t reflect.Type, member string) string {
	if t.Name() == "" {
		return member
	}
	return t.Name() + "." + member
}
