package cronexpr_test

import (
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/cronexpr"
)

var storable = regexp.MustCompile(`^[ -:<-~]+$`) // printable ASCII but for the semicolon

func FuzzParse(f *testing.F) {
	for i, expr := range []string{
		"0 0 18 ? * WED", "*/5 22-2 1,L,15W,L-3W JAN-MAR ?", "0 30 2 ? * 6#3 2030-2040/2", "0 9 */2 * 1", "@daily",
		"spring:0 0 0 29 2 MON", "quartz:0 /20 * ? * L", "robfig:0 9 13 * 5", "TZ=Pacific/Apia 0 0 * 30 12 ?",
		"TZ=UTC", "*/0 * * * * *", "0 0 0 31 4 ?", "0 5 * * * /bin/true", "0 0 ＊ * * ？", "0 0 9 * * FridayL,1#2",
	} {
		f.Add(expr, uint8(i), uint8(i), int64(i)*150_000_000)
	}
	f.Fuzz(func(t *testing.T, expr string, dialect, place uint8, unix int64) {
		s, err := cronexpr.Dialect(dialect % 4).Parse(expr)
		if err != nil {
			var parseErr *cronexpr.Error
			require.ErrorAs(t, err, &parseErr)
			require.Equal(t, expr, parseErr.Expr)
			require.NotEmpty(t, parseErr.Reason)
			return
		}
		require.Regexp(t, storable, s.String())
		again, err := cronexpr.Parse(s.String())
		require.NoError(t, err)
		require.Equal(t, s.String(), again.String())
		require.Equal(t, s.Describe(), again.Describe())

		at := time.Unix(unix, 0).In(zone(t, clockChangeDays[int(place)%len(clockChangeDays)].zone))
		next, prev := s.Next(at), s.Prev(at)
		require.Equal(t, next, again.Next(at))
		require.True(t, next.IsZero() || next.Unix() > unix)
		require.True(t, prev.IsZero() || prev.Unix() < unix)
		if !next.IsZero() && -1<<54 < unix && unix < 1<<54 {
			require.Equal(t, next, s.Prev(next.Add(time.Second)))
			back := s.Prev(next)
			require.True(t, back.IsZero() || !back.After(at), "Next passed over %v", back)
		}
	})
}
