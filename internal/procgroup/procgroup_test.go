//go:build unix

package procgroup

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// cancelWhenReady runs a script and cancels it once it has opened the pipe $1 and written a line there.
// It returns all that followed on the pipe, which ends only when no process holds it any more.
func cancelWhenReady(t *testing.T, grace time.Duration, script string) (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- Run(ctx, grace, io.Discard, "sh", "-c", script, "sh", path) }()

	pipe, err := os.Open(path)
	require.NoError(t, err)
	defer pipe.Close()
	lines := bufio.NewReader(pipe)
	_, err = lines.ReadString('\n')
	require.NoError(t, err)
	cancel()
	rest, err := io.ReadAll(lines)
	require.NoError(t, err)
	return string(rest), <-result
}

func TestOtherMembersMayCleanUpAfterTheLeaderExits(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	output, out := io.Pipe()
	result := make(chan error, 1)
	go func() { result <- Run(ctx, time.Minute, out, "sh", "-c", `echo $$; exec sleep 600`) }()
	var leader int
	_, err := fmt.Fscanln(output, &leader)
	require.NoError(t, err)

	// The other member is this process's child. An orphan would stay in the group until init reaps it.
	other := exec.Command("sh", "-c", `trap 'sleep 0.1; exit 0' TERM; echo; while :; do sleep 0.05; done`)
	other.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: leader}
	ready, err := other.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, other.Start())
	_, err = ready.Read(make([]byte, 1))
	require.NoError(t, err)

	cancel()
	require.NoError(t, other.Wait())
	require.ErrorIs(t, <-result, context.Canceled)
}

func TestProcessesThatIgnoreSIGTERMAreKilled(t *testing.T) {
	t.Parallel()
	const ignoreSIGTERM = `trap '' TERM; echo ready; sleep 60; echo survived`
	for name, script := range map[string]string{
		"leader": `exec >"$1"; ` + ignoreSIGTERM,
		"child":  `(` + ignoreSIGTERM + `) >"$1" 2>&1 & wait`,
	} {
		t.Run(name, func(t *testing.T) {
			output, err := cancelWhenReady(t, 50*time.Millisecond, script)
			require.Empty(t, output)
			require.ErrorIs(t, err, context.Canceled)
			require.ErrorAs(t, err, new(*exec.ExitError))
		})
	}
}

func TestACleanExitAfterCancellationIsStillAnError(t *testing.T) {
	t.Parallel()
	_, err := cancelWhenReady(t, 30*time.Second, `trap 'exit 0' TERM; echo ready >"$1"; while :; do sleep 0.05; done`)
	require.Equal(t, context.Canceled, err)
}

func TestAChildLeftBehindDoesNotHoldUpASuccess(t *testing.T) {
	t.Parallel()
	pidFile := filepath.Join(t.TempDir(), "pid")
	require.NoError(t, Run(t.Context(), 50*time.Millisecond, io.Discard, "sh", "-c", `sleep 600 & echo $! >"$1"`, "sh", pidFile))
	text, err := os.ReadFile(pidFile)
	require.NoError(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL), "the child is still there")
}

func TestNothingStartsUnderAnEndedContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.Equal(t, context.Canceled, Run(ctx, Grace, io.Discard, "no-such-program"))
}
