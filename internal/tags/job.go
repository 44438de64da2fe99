package tags

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"unicode"
)

// job returns the function that the field holds or names. The result is not valid
// after a mistake, or if the task is switched off.
func (f *field) job() func(context.Context) error {
	_, namesMethod := f.written["method"]
	switch {
	case !f.value.IsValid():
		if !f.off {
			f.failf("the embedded pointer that leads to it is nil")
		}
	case f.isMarker:
		return f.methodJob()
	case f.Type.Kind() != reflect.Func:
		f.failf("a field of type %v cannot be scheduled; use a func or scheduler.Scheduled", f.Type)
	case namesMethod:
		f.failKeyf("method", "a func field is its own job; name a method on a scheduler.Scheduled field")
	case !f.IsExported():
		f.failf("the field is not exported; start its name with a capital letter")
	case f.value.IsNil() && !f.off:
		f.failf("the func is nil; set it before Register")
	default:
		job, err := asJob(f.value)
		if err != nil {
			f.failf("%w", err)
		}
		return job
	}
	return nil
}

// methodJob returns the method of the target that the tag names.
func (f *field) methodJob() func(context.Context) error {
	if f.written["method"] == "" {
		f.failf(`the tag names no method; add method:"Name"`)
		return nil
	}
	name, filled := f.values["method"]
	if !filled {
		return nil // readKeys deals with a placeholder that failed.
	}
	method := f.target.MethodByName(name)
	if !method.IsValid() {
		f.failKeyf("method", "%s", whyNoMethod(f.targetStruct(), name))
		return nil
	}
	job, err := asJob(method)
	if err != nil {
		f.failKeyf("method", "%w", err)
	}
	return job
}

// whyNoMethod explains why a target, whose struct type is t, has no method of that name.
func whyNoMethod(t reflect.Type, name string) string {
	var methods []string
	for m := range reflect.PointerTo(t).Methods() {
		methods = append(methods, m.Name)
	}
	switch match, ok := nearest(name, methods); {
	case ok && match == name:
		return fmt.Sprintf("the method has a pointer receiver; pass a *%v to Register, not a value", t)
	case ok:
		return fmt.Sprintf("%v has no such exported method; did you mean %s?", t, match)
	case strings.IndexFunc(name, unicode.IsLower) == 0:
		return "an unexported method cannot be called; start its name with a capital letter"
	default:
		return fmt.Sprintf("%v has no such method", t)
	}
}

// asJob adapts a function that may take a context and may return an error.
func asJob(fn reflect.Value) (func(context.Context) error, error) {
	if job, ok := convert[func(context.Context) error](fn); ok {
		return job, nil
	}
	if call, ok := convert[func(context.Context)](fn); ok {
		return func(ctx context.Context) error { call(ctx); return nil }, nil
	}
	if call, ok := convert[func() error](fn); ok {
		return func(context.Context) error { return call() }, nil
	}
	if call, ok := convert[func()](fn); ok {
		return func(context.Context) error { call(); return nil }, nil
	}
	return nil, fmt.Errorf("%v cannot be a job, which may take only a context.Context and return only an error", fn.Type())
}

// convert returns fn as an F if it has that signature, even under a type name such as scheduler.Job.
func convert[F any](fn reflect.Value) (call F, ok bool) {
	if t := reflect.TypeFor[F](); fn.CanConvert(t) {
		return reflect.TypeAssert[F](fn.Convert(t))
	}
	return call, false
}
