package tags

import (
	"os"
	"strings"
	"unicode"
)

// Lookup returns the value of a placeholder's key, and reports whether it is set.
type Lookup func(key string) (string, bool)

// Option is the struct behind scheduler.RegisterOption. It is declared here so that
// every engine can read that type, although its field is unexported.
type Option struct{ lookup Lookup }

// WithLookup returns an Option that sets the lookup. With nil it does nothing.
func WithLookup(lookup Lookup) Option { return Option{lookup} }

// LookupOf returns the last lookup that opts set. The default is the environment.
func LookupOf[O ~struct{ lookup Lookup }](opts []O) Lookup {
	lookup := lookupEnv
	for _, o := range opts {
		if given := Option(o).lookup; given != nil {
			lookup = given
		}
	}
	return lookup
}

// lookupEnv looks for key in the environment: as written, and then as a shell can
// spell it, billing.cron as BILLING_CRON.
func lookupEnv(key string) (string, bool) {
	if value, ok := os.LookupEnv(key); ok {
		return value, true
	}
	return os.LookupEnv(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToUpper(r)
		}
		return '_'
	}, key))
}
