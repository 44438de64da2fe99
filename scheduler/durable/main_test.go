package durable_test

import (
	"flag"
	"os"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	if spec := os.Getenv(childEnv); spec != "" {
		childMain(spec)
	}
	if db := os.Getenv(crashingEnv); db != "" {
		crashingMain(db)
	}
	// Defaults, which the command line overrides. Most tests here only wait.
	for name, value := range map[string]string{"test.parallel": "12", "rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	goleak.VerifyTestMain(m)
}
