package xxljob

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// messages returns p with each line's time and level removed.
func messages(p logPage) logPage {
	var content strings.Builder
	for line := range strings.Lines(p.Content) {
		_, msg, _ := strings.Cut(line, " msg=")
		content.WriteString(msg)
	}
	p.Content = content.String()
	return p
}

func TestThePageCanFollowALog(t *testing.T) {
	inVirtualTime(t, setup{dialect: v23}, func(t *testing.T, r *fixture) {
		r.handle("talk", func(_ context.Context, run Run) error {
			run.Log.Info("one\n<two>", "n", 1)
			time.Sleep(time.Second)
			return errors.New("three")
		})
		require.Equal(t, logPage{From: 1, IsEnd: true}, r.page(1, 1), "no such log")
		require.NoError(t, os.WriteFile(r.logs.path(1), []byte("from before the ids began again\n"), 0o600))
		r.run(1, "talk")
		r.run(2, "talk")
		synctest.Wait()

		const start = `"run started" handler=talk shard=0 shards=1` + "\n" + `"one\n<two>" n=1` + "\n"
		require.Equal(t, logPage{1, 2, start, false}, messages(r.page(1, 1)))
		require.Equal(t, logPage{-5, 2, start, false}, messages(r.page(1, -5)))
		require.Equal(t, logPage{3, 2, "", false}, r.page(1, 3))
		require.Equal(t, logPage{1, 1, `"waiting for the job's earlier runs"` + "\n", false}, messages(r.page(2, 1)))

		time.Sleep(time.Second)
		synctest.Wait()
		require.Equal(t, logPage{3, 3, `"run failed" code=500 error=three` + "\n", true}, messages(r.page(1, 3)))
		require.Equal(t, logPage{4, 3, "", true}, r.page(1, 4))
	})
}

func TestAnUnfinishedLineWaitsForItsEnd(t *testing.T) {
	dir := logDir(t.TempDir())
	require.NoError(t, os.WriteFile(dir.path(1), []byte("whole\nhalf"), 0o600))
	for ended, want := range map[bool]logPage{false: {1, 1, "whole\n", false}, true: {1, 2, "whole\nhalf\n", true}} {
		page, err := dir.read(1, 1, ended)
		require.NoError(t, err)
		require.Equal(t, want, page)
	}
}

func TestALogIsCappedButKeepsItsResult(t *testing.T) {
	dir := logDir(t.TempDir())
	log := &runLog{path: dir.path(1)}
	require.NoError(t, log.create())
	chunk := []byte(strings.Repeat("x", 1e6))
	for range 10 {
		n, err := log.Write(chunk)
		require.NoError(t, err)
		require.Len(t, chunk, n)
	}
	log.writeResult(result{Code: codeSuccess})

	all, err := dir.read(1, 1, true)
	require.NoError(t, err)
	require.Equal(t, 4<<20, strings.Index(all.Content, "\n"))
	require.Equal(t, logPage{1, 3, "\"the log is full; further lines are dropped\"\n\"run succeeded\"\n", true}, messages(all))
}

func TestOldLogsArePruned(t *testing.T) {
	inVirtualTime(t, setup{config: Config{LogRetention: 3 * time.Hour}}, func(t *testing.T, r *fixture) {
		r.run(9, "ignoresContext")
		synctest.Wait()
		for name, age := range map[string]time.Duration{"1.log": 4, "1.55.sh": 4, "2.log": 1, "3.log": 0, "9.log": 4, "notes.log": 4} {
			path := filepath.Join(string(r.logs), name)
			require.NoError(t, os.WriteFile(path, nil, 0o600))
			require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age*time.Hour)))
		}
		time.Sleep(3*time.Hour + time.Minute)
		left, err := filepath.Glob(filepath.Join(string(r.logs), "*"))
		require.NoError(t, err)
		require.Equal(t, []string{r.logs.path(3), r.logs.path(9), filepath.Join(string(r.logs), "notes.log")}, left)
	})
}
