package cronexpr_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/cronexpr"
)

// A vector is one row of a file in testdata.
type vector struct {
	expr    string
	from    time.Time // in the row's zone
	next    []string  // empty if the expression is invalid or never fires
	invalid bool
}

var vectorFiles = map[string]cronexpr.Dialect{
	"spring.tsv": cronexpr.Spring,
	"quartz.tsv": cronexpr.Quartz,
	"robfig.tsv": cronexpr.Robfig,
	"dst.tsv":    0,
}

func readVectors(t *testing.T, file string) []vector {
	data, err := os.ReadFile(filepath.Join("testdata", file))
	require.NoError(t, err)
	var vectors []vector
	for _, line := range strings.Split(strings.TrimSpace(string(data)), "\n")[1:] {
		cols := strings.Split(strings.TrimSpace(line), "\t")
		require.Len(t, cols, 4, line)
		v := vector{expr: cols[0], from: instant(t, cols[2]).In(zone(t, cols[1])), invalid: cols[3] == "invalid"}
		if !v.invalid && cols[3] != "never" {
			v.next = strings.Fields(cols[3])
		}
		vectors = append(vectors, v)
	}
	require.NotEmpty(t, vectors)
	return vectors
}

// check compares up to five firings with the row, and walks back over them.
func (v vector) check(t *testing.T, s *cronexpr.Schedule) {
	var got []string
	for at := v.from; len(got) < 5; {
		next := s.Next(at)
		if next.IsZero() {
			break
		}
		if len(got) > 0 {
			assert.Equal(t, at, s.Prev(next), "Prev of %q", v.expr)
		}
		got, at = append(got, next.UTC().Format(time.RFC3339)), next
	}
	assert.Equal(t, v.next, got, "%q after %v", v.expr, v.from)
}

func TestVectors(t *testing.T) {
	for file, dialect := range vectorFiles {
		t.Run(file, func(t *testing.T) {
			for _, v := range readVectors(t, file) {
				s, err := dialect.Parse(v.expr)
				switch {
				case v.invalid:
					assert.Error(t, err, v.expr)
				case err != nil:
					assert.Empty(t, v.next, "%v", err)
					assert.ErrorContains(t, err, "never")
				default:
					v.check(t, s)
				}
			}
		})
	}
}

var monthEndW = regexp.MustCompile(`(28|29|30|31)W`)

func TestPlainParseAgreesWithEachSchedulerOrSaysWhyNot(t *testing.T) {
	for _, file := range []string{"spring.tsv", "quartz.tsv", "robfig.tsv"} {
		t.Run(file, func(t *testing.T) {
			for _, v := range readVectors(t, file) {
				if len(v.next) == 0 {
					continue
				}
				s, err := cronexpr.Parse(v.expr)
				switch {
				case err != nil:
					assert.Regexp(t, `weekday \S+ is \S+ in|both must match|has a step over`, err.Error())
				case file == "spring.tsv" && monthEndW.MatchString(v.expr):
					// Plain Parse follows Quartz here.
				default:
					v.check(t, s)
				}
			}
		})
	}
}
