package durable_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
)

const (
	crashingEnv = "TICKWHEEL_TEST_CRASHING"
	crashStatus = 3
)

// crashingMain is a node that the task "culprit" crashes while its neighbors are executing.
// It ends normally when no task is left to run.
func crashingMain(encoded string) {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // This ends with the test's process, which must leave no child behind.
		os.Exit(1)
	}()
	var d database
	check(json.Unmarshal([]byte(encoded), &d))
	db, err := d.connect()
	check(err)
	ctx := context.Background()
	node, err := durable.Open(ctx, scheduler.New(scheduler.Config{Workers: 256}), d.store(db), durable.Config{Lease: 2 * shortLease})
	check(err)
	_, err = durable.Handle(node, "work", func(ctx context.Context, _ string) error {
		if run, _ := durable.RunFrom(ctx); run.Key == "culprit" {
			time.Sleep(10 * ms)
			os.Exit(crashStatus)
		}
		time.Sleep(50 * ms)
		return nil
	})
	check(err)
	for ; ; time.Sleep(50 * ms) {
		failed, err := node.CountTasks(ctx, durable.TaskQuery{Status: durable.Failed})
		check(err)
		unfinished, err := node.CountTasks(ctx, durable.TaskQuery{})
		check(err)
		if unfinished == failed {
			os.Exit(0)
		}
	}
}

func TestOnlyTheTaskThatCrashesItsProcessFails(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		const neighbors = 200
		m, h := producer(t, d)
		for i := range neighbors {
			if i == neighbors/2 {
				schedule(t, h, "culprit", now)
			}
			schedule(t, h, fmt.Sprint(i), now)
		}
		self, err := os.Executable()
		require.NoError(t, err)
		encoded, err := json.Marshal(d)
		require.NoError(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()

		crashes := 0
		for {
			cmd := exec.CommandContext(ctx, self)
			cmd.Env = append(os.Environ(), crashingEnv+"="+string(encoded), "GORACE=atexit_sleep_ms=0")
			_, err := cmd.StdinPipe()
			require.NoError(t, err)
			output, err := cmd.CombinedOutput()
			if err == nil {
				break
			}
			exit, exited := errors.AsType[*exec.ExitError](err)
			require.True(t, exited && exit.ExitCode() == crashStatus, "%v: %s", err, output)
			crashes++
		}
		assert.Equal(t, 4, crashes)
		assert.Equal(t, []string{"culprit"}, m.keys(durable.TaskQuery{Status: durable.Failed}))
		assert.Equal(t, neighbors, m.count(durable.Finished))
	})
}
