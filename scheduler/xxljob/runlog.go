package xxljob

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

// maxLog caps a run's log as it is written: the admin's page asks for a finished log only once,
// so all of it must fit one reply.
const maxLog = 4 << 20

// A runLog appends to one run's log file. It holds no descriptor between writes,
// so queued runs cost none and a handler that outlives its run can still write.
type runLog struct {
	path string

	mu      sync.Mutex // guards the file and the fields below
	size    int        // bytes offered to Write
	midLine bool       // the file does not end in a newline
}

// create makes an empty log. It overwrites any earlier one, because an admin with a new database reuses ids.
func (l *runLog) create() error { return os.WriteFile(l.path, nil, 0o600) }

// Write never fails: a log that is full or lost must not break a script's pipe.
func (l *runLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	room := maxLog - l.size
	if room < 0 {
		return len(p), nil
	}
	l.size += len(p)
	l.append(p[:min(len(p), room)])
	if len(p) > room {
		l.note("the log is full; further lines are dropped")
	}
	return len(p), nil
}

// writeResult appends a line with the run's result, even to a full log.
func (l *runLog) writeResult(r result) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r.Code == codeSuccess {
		l.note("run succeeded")
	} else {
		l.note("run failed", slog.Int("code", r.Code), slog.String("error", r.Msg))
	}
}

// note appends a line of the executor's own. The caller holds mu.
func (l *runLog) note(msg string, attrs ...slog.Attr) {
	var line bytes.Buffer
	if l.midLine {
		line.WriteByte('\n')
	}
	slog.New(slog.NewTextHandler(&line, nil)).LogAttrs(context.Background(), slog.LevelInfo, msg, attrs...)
	l.append(line.Bytes())
}

func (l *runLog) append(p []byte) {
	if len(p) == 0 {
		return
	}
	if file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, _ = file.Write(p)
		file.Close()
		l.midLine = p[len(p)-1] != '\n'
	}
}

// A logDir holds <logId>.log for each run, and the scripts being run, whose names also start "<logId>.".
type logDir string

func (d logDir) path(logID int64) string {
	return filepath.Join(string(d), strconv.FormatInt(logID, 10)+".log")
}

// read returns a log's lines from the given one on; with an error, the page is an empty one.
// An unfinished last line is held back until the run has ended, as the admin never asks for it again.
func (d logDir) read(logID int64, from int, ended bool) (logPage, error) {
	data, err := os.ReadFile(d.path(logID))
	page := logPage{From: from, IsEnd: ended}
	var content strings.Builder
	for line := range bytes.Lines(data) {
		line, whole := bytes.CutSuffix(line, []byte("\n"))
		if !whole && !ended {
			break
		}
		if page.To++; page.To >= from {
			content.Write(line)
			content.WriteByte('\n')
		}
	}
	page.Content = content.String()
	return page, err
}

// prune removes the files last written before cutoff, except those of live runs.
func (d logDir) prune(ctx context.Context, cutoff time.Time, live func(logID int64) bool) error {
	dir, err := os.Open(string(d))
	if err != nil {
		return err
	}
	defer dir.Close()
	var failure error
	for ctx.Err() == nil {
		// The directory is read in batches, because a job that runs every second leaves
		// millions of files.
		files, err := dir.Readdir(1024)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		for _, file := range files {
			stem, _, _ := strings.Cut(file.Name(), ".")
			if id, err := strconv.ParseInt(stem, 10, 64); err == nil && file.ModTime().Before(cutoff) && !live(id) {
				if err := os.Remove(filepath.Join(string(d), file.Name())); err != nil {
					failure = err
				}
			}
		}
	}
	return failure
}
