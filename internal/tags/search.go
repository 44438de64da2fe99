package tags

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// maxTasks bounds the tasks of one target. A struct declares its tasks once for each
// path by which it is embedded, so a few types can declare billions.
const maxTasks = 100_000

// findFields returns the fields that declare a task, in target and the structs that it embeds.
func findFields(target reflect.Value, marker reflect.Type) ([]*field, error) {
	if !target.IsValid() || target.Kind() == reflect.Pointer && target.IsNil() {
		return nil, errors.New("the target is nil")
	}
	root := reflect.Indirect(target)
	if root.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%v is not a struct or a pointer to one", target.Type())
	}
	s := search{target: target, marker: marker, visited: map[reflect.Type]bool{}}
	s.visit(root.Type(), root)
	switch {
	case len(s.found) == 0:
		return nil, fmt.Errorf("%v has no Scheduled field, and no func field with a key such as cron or fixedRate", root.Type())
	case len(s.found) > maxTasks:
		return nil, fmt.Errorf("%v declares more than %d tasks", root.Type(), maxTasks)
	}
	return s.found, nil
}

// search is a depth-first search through embedded structs.
type search struct {
	target reflect.Value
	marker reflect.Type
	found  []*field

	// visited holds the types to skip: those being searched, which would be a cycle, and
	// those that led to no task, which may be embedded by exponentially many paths.
	visited    map[reflect.Type]bool
	visitOrder []reflect.Type // the keys of visited, oldest first
}

// visit searches t if it is a struct or a pointer to one. Its value is v, which is the
// zero Value if a nil pointer leads to it.
func (s *search) visit(t reflect.Type, v reflect.Value) {
	if t.Kind() == reflect.Pointer {
		t, v = t.Elem(), reflect.Indirect(v)
	}
	if t.Kind() != reflect.Struct || s.visited[t] || len(s.found) > maxTasks {
		return
	}
	foundBefore, visitedBefore := len(s.found), len(s.visitOrder)
	s.visited[t] = true
	s.visitOrder = append(s.visitOrder, t)

	for sf := range t.Fields() {
		var value reflect.Value
		if v.IsValid() {
			value = v.Field(sf.Index[0])
		}
		isMarker := sf.Type == s.marker
		if isMarker || hasTimingKey(sf) {
			s.found = append(s.found, &field{StructField: sf, owner: t, target: s.target, value: value, isMarker: isMarker})
		} else if sf.Anonymous {
			s.visit(sf.Type, value)
		}
	}

	// If t led to a task, another path must search it again. The same goes for the types
	// visited since, which may have found nothing only because their tasks are reached through t.
	if len(s.found) > foundBefore {
		for _, visited := range s.visitOrder[visitedBefore:] {
			delete(s.visited, visited)
		}
		s.visitOrder = s.visitOrder[:visitedBefore]
	}
}

// hasTimingKey reports whether the field's tag, even if malformed, says when to run.
// On a func field a misspelled key counts too, so that the task is not silently left out.
func hasTimingKey(sf reflect.StructField) bool {
	return slices.ContainsFunc(apparentKeys(string(sf.Tag)), func(key string) bool {
		if sf.Type.Kind() != reflect.Func {
			return slices.Contains(timingKeys, key)
		}
		_, ok := nearestKey(key, timingKeys)
		return ok
	})
}
