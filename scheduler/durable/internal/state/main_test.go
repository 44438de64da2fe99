package state_test

import (
	"flag"
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	// These are defaults, which the command line overrides.
	for name, value := range map[string]string{
		"rapid.seed": "1", "rapid.checks": "500", "rapid.steps": "100", "rapid.nofailfile": "true",
	} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}
