package xxljob

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler"
)

func TestResultsAreResentWithBackoff(t *testing.T) {
	inVirtualTime(t, setup{}, func(t *testing.T, r *fixture) {
		r.admin.setDown(true)
		r.run(1, "ok")
		time.Sleep((1+2+4+8+16+30+30)*time.Second - 1)
		require.Equal(t, 7, strings.Count(r.admin.seen(), "callback"))
		r.admin.setDown(false)
		time.Sleep(time.Nanosecond)
		r.expect(map[int64]outcome{1: success})
		requireEmptyDir(t, string(r.outbox.spool))
		time.Sleep(time.Hour)
		require.Equal(t, 8, strings.Count(r.admin.seen(), "callback"))
	})
}

func TestAResultThatIsAlwaysRefusedDoesNotHoldUpNewOnes(t *testing.T) {
	inVirtualTime(t, setup{}, func(_ *testing.T, r *fixture) {
		r.admin.refusedID = 1
		r.run(1, "ok")
		r.expect(nil)
		r.run(2, "ok")
		r.expect(map[int64]outcome{2: success})
	})
}

func TestResultsSurviveARestart(t *testing.T) {
	for _, d := range dialects {
		s := setup{dialect: d, config: Config{Dir: t.TempDir()}}
		inVirtualTime(t, s, func(t *testing.T, r *fixture) {
			r.admin.setDown(true)
			r.run(1, "ok")
			r.run(2, "sleep", "jobId", 2, param, "1h", timeout, 1)
			require.NoError(t, r.Shutdown(t.Context()))
			require.Contains(t, r.logged.String(), "kept for the next start")
		})
		inVirtualTime(t, s, func(t *testing.T, r *fixture) {
			require.NoError(t, r.Start())
			r.expect(map[int64]outcome{1: success, 2: timedOut})
			require.Contains(t, r.page(1, 1).Content, "run succeeded")
			requireEmptyDir(t, string(r.outbox.spool))
		})
	}
}

func TestVersion1ResultsReachTheAdminThatCanReadThem(t *testing.T) {
	second := outcome{502, "超时: 2 &gt; 1"}
	for _, tt := range []struct {
		admin        dialect
		adminVersion string
		want         map[int64]outcome
	}{
		{v34, "", map[int64]outcome{41: success}},
		{v35, "", map[int64]outcome{1<<53 + 1: second}},
		{v34, "3.4", map[int64]outcome{41: success, 1<<53 + 1: second}},
		{v35, "3.5", map[int64]outcome{41: success, 1<<53 + 1: second}},
	} {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(filepath.Join(dir, "results"), os.DirFS("testdata/v1")))
		inVirtualTime(t, setup{dialect: tt.admin, config: Config{Dir: dir, AdminVersion: tt.adminVersion}}, func(t *testing.T, r *fixture) {
			require.NoError(t, r.Start())
			r.expect(tt.want)
		})
	}
}

// spoolWith returns a Dir whose spool has these files, by logId.
func spoolWith(t *testing.T, files map[int64]string) string {
	dir := t.TempDir()
	s := spool(filepath.Join(dir, "results"))
	require.NoError(t, os.Mkdir(string(s), 0o700))
	for id, content := range files {
		require.NoError(t, os.WriteFile(s.path(id), []byte(content), 0o600))
	}
	return dir
}

// backlogOf returns a setup whose spool has the results of runs 1 to n.
func backlogOf(t *testing.T, n int64) setup {
	files := map[int64]string{}
	for id := int64(1); id <= n; id++ {
		files[id] = fmt.Sprintf(`{"version":1,"logId":%d,"logDateTime":1,"route":"run","code":200}`, id)
	}
	return setup{config: Config{Dir: spoolWith(t, files)}}
}

func TestALongBacklogGoesInBatches(t *testing.T) {
	inVirtualTime(t, backlogOf(t, 2*maxBatch+1), func(t *testing.T, r *fixture) {
		require.NoError(t, r.Start())
		synctest.Wait()
		require.Len(t, r.admin.stored(), 2*maxBatch+1)
		require.Equal(t, 3, strings.Count(r.admin.seen(), "callback"))
	})
}

func TestAResultThatIsAlwaysRefusedDoesNotHoldUpItsBatch(t *testing.T) {
	for refusedID := int64(1); refusedID <= 9; refusedID++ {
		inVirtualTime(t, backlogOf(t, 9), func(t *testing.T, r *fixture) {
			r.admin.refusedID = refusedID
			require.NoError(t, r.Start())
			time.Sleep(10 * time.Minute)
			require.Len(t, r.admin.stored(), 8, "run %d is refused", refusedID)
		})
	}
}

func TestABacklogPassesAProxyThatLimitsBodies(t *testing.T) {
	inVirtualTime(t, backlogOf(t, 30), func(t *testing.T, r *fixture) {
		r.hosts["admin"] = http.MaxBytesHandler(r.admin, 1000)
		require.NoError(t, r.Start())
		time.Sleep(10 * time.Minute)
		require.Len(t, r.admin.stored(), 30)
	})
}

func TestNewerAndDamagedFilesAreNeverDestroyed(t *testing.T) {
	files := map[int64]string{1: `{"version":2,"logId":1,"logDateTime":1,"route":"run","code":200}`, 2: `{"vers`}
	inVirtualTime(t, setup{config: Config{Dir: spoolWith(t, files)}}, func(t *testing.T, r *fixture) {
		require.NoError(t, r.Start())
		require.Contains(t, r.logged.String(), "version 2 is newer")
		require.Equal(t, 500, r.offer(1, "ok").code)
		r.run(3, "ok")
		time.Sleep(2 * time.Hour)
		require.NoError(t, r.Shutdown(t.Context()))
		r.expect(map[int64]outcome{3: success})
		for id, content := range files {
			require.Equal(t, content, readFile(t, r.outbox.spool.path(id)))
		}
	})
}

func TestALostDirRefusesNewRunsAndStillReportsTheOld(t *testing.T) {
	inVirtualTime(t, setup{}, func(t *testing.T, r *fixture) {
		r.run(1, "sleep", param, "1s")
		synctest.Wait()
		require.NoError(t, os.RemoveAll(r.cfg.Dir))
		require.Contains(t, r.offer(2, "ok").msg, "cannot record the run")
		time.Sleep(time.Second)
		r.expect(map[int64]outcome{1: success})
		require.Empty(t, r.outbox.pending)
	})
}

const childDirVariable = "XXLJOB_TEST_CHILD_DIR"

// runChildExecutor is a child process that accepts two runs, says so, and waits to be killed.
func runChildExecutor(dir string) {
	e, err := New(scheduler.New(scheduler.Config{}), Config{
		Admins: []string{"http://admin"}, AppName: app, Address: "http://executor", Token: token, Dir: dir,
		Client: inProcess{}.client(),
	})
	if err == nil {
		err = e.Handle("stuck", func(context.Context, Run) error { select {} })
	}
	for id := int64(1); err == nil && id <= 2; id++ {
		err = e.accept(routeRun, runRequest{LogID: id, LogDateTime: dispatched, GlueType: "BEAN", Handler: "stuck"})
	}
	fmt.Println("error:", err)
	_, _ = io.Copy(io.Discard, os.Stdin) // ends if the parent dies first
	os.Exit(1)
}

func TestRunsCutOffByACrashAreReportedAsFailed(t *testing.T) {
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append(os.Environ(), childDirVariable+"="+dir)
	_, err := child.StdinPipe()
	require.NoError(t, err)
	out, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	said, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "error: <nil>\n", said)
	require.NoError(t, child.Process.Kill())
	require.Error(t, child.Wait())

	inVirtualTime(t, setup{config: Config{Dir: dir}}, func(t *testing.T, r *fixture) {
		require.NoError(t, r.Start())
		cut := failure("the executor stopped before the run ended")
		r.expect(map[int64]outcome{1: cut, 2: cut})
	})
}
