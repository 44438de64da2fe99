package scheduler_test

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler"
)

// bytesToRegister returns how many bytes Register allocates for target, and its error.
func bytesToRegister(t *testing.T, target any) (bytes uint64, err error) {
	tagBubble(t, scheduler.Config{}, func(_ *testing.T, s *scheduler.Scheduler) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err = s.Register(target, tagConfig(nil))
		runtime.ReadMemStats(&after)
		bytes = after.TotalAlloc - before.TotalAlloc
	})
	return bytes, err
}

// nestedPlaceholders returns a tag whose name is depth placeholders, each in the default of the last.
func nestedPlaceholders(depth int) string {
	return `initialDelay:"1h" name:"` + strings.Repeat("${unset:0123456789", depth) + strings.Repeat("}", depth) + `"`
}

// switchedOff is a field that declares a task and needs no job.
func switchedOff(name string) reflect.StructField {
	return reflect.StructField{Name: name, Type: reflect.TypeFor[func()](), Tag: `cron:"-"`}
}

func TestRegisterAllocatesInProportionToItsTarget(t *testing.T) {
	for name, targetOfSize := range map[string]func(n int) any{
		"nested placeholders": func(n int) any { return tagOnFunc(nestedPlaceholders(8*n), func() {}) },
		"adjacent placeholders": func(n int) any {
			return tagOnFunc(`initialDelay:"1h" name:"`+strings.Repeat("${unset:x}", 8*n)+`"`, func() {})
		},
		"many keys": func(n int) any { return tagOnFunc(strings.Repeat(`json:"-" `, 8*n)+`cron:"-"`, func() {}) },
		"many fields": func(n int) any {
			fields := make([]reflect.StructField, n)
			for i := range fields {
				fields[i] = switchedOff(fmt.Sprint("Run", i))
			}
			return reflect.New(reflect.StructOf(fields)).Interface()
		},
		"deep embedding": func(n int) any {
			nested := reflect.StructOf([]reflect.StructField{switchedOff("Run")})
			for range n {
				nested = reflect.StructOf([]reflect.StructField{{Name: "E", Type: nested, Anonymous: true}})
			}
			return reflect.New(nested).Interface()
		},
	} {
		small, err := bytesToRegister(t, targetOfSize(200))
		require.NoError(t, err, name)
		large, err := bytesToRegister(t, targetOfSize(1600))
		require.NoError(t, err, name)
		// Eight times the size costs about 8 times as much if growth is linear, and 64 if it is quadratic.
		assert.Less(t, large, 20*small, name)
	}
}

func TestRegisterDoesNotRecurseIntoPlaceholders(t *testing.T) {
	tagBubble(t, scheduler.Config{}, func(t *testing.T, s *scheduler.Scheduler) {
		const depth = 1000
		var stackDepths []int
		tasks, err := s.Register(tagOnFunc(nestedPlaceholders(depth), func() {}), scheduler.Lookup(func(string) (string, bool) {
			stackDepths = append(stackDepths, runtime.Callers(0, make([]uintptr, 100)))
			return "", false
		}))
		require.NoError(t, err)
		assert.Equal(t, []string{strings.Repeat("0123456789", depth)}, tagNames(tasks))
		require.Len(t, stackDepths, depth, "each placeholder is looked up once")
		assert.Equal(t, stackDepths[0], stackDepths[depth-1])
	})
}

// Eight types that all embed one another, and their root, are reached along 109,600 paths.
// The misspelled key declares a task in each of them if T is a func, and in none if T is an int.
// The types are exported because only reflection uses them, which the linter cannot see.
type (
	TagMesh[T any] struct {
		*TagMesh1[T]
		*TagMesh2[T]
		*TagMesh3[T]
		*TagMesh4[T]
		*TagMesh5[T]
		*TagMesh6[T]
		*TagMesh7[T]
		*TagMesh8[T]
		*TagMeshRoot[T]
		Run T `corn:"-"`
	}
	TagMesh1[T any] TagMesh[T]
	TagMesh2[T any] TagMesh[T]
	TagMesh3[T any] TagMesh[T]
	TagMesh4[T any] TagMesh[T]
	TagMesh5[T any] TagMesh[T]
	TagMesh6[T any] TagMesh[T]
	TagMesh7[T any] TagMesh[T]
	TagMesh8[T any] TagMesh[T]

	TagMeshRoot[T any] struct {
		Flush func() `cron:"-"`
		TagMesh[T]
	}
)

func TestRegisterDoesNotFollowEveryPathToAStructWithoutTasks(t *testing.T) {
	bytes, err := bytesToRegister(t, &TagMeshRoot[int]{})
	require.NoError(t, err)
	assert.Less(t, bytes, uint64(1<<20))
}

func TestRegisterRefusesMoreTasksThanItsLimit(t *testing.T) {
	_, err := bytesToRegister(t, &TagMeshRoot[func()]{})
	require.Error(t, err)
	assert.Contains(t, fmt.Sprintf("%.200s", err), "declares more than 100000 tasks")
}
