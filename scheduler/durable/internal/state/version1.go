package state

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
)

// This file reads the rows of schema version 1, whose state column held the task and all
// the shards of its firing.

// Version1Row is a task's row in schema version 1.
type Version1Row struct {
	Key, Handler, Trigger, Options, Args string
	State                                []byte
}

// FromVersion1 returns the task of a version 1 row, as a task that has yet to be stored.
// It needs neither the trigger nor the options to be readable. A state that version 1
// could not read either gives a task that has failed, as it would have there.
func (r *Reader) FromVersion1(row *Version1Row, now Instant) *Task {
	t := r.NewTask(row.Key, now)
	t.define(&Call{Handler: row.Handler, Trigger: row.Trigger, Options: row.Options, JSON: row.Args, Args: ArgsOf(row.Args)})
	in := version1Reader{data: row.State}
	if in.task(t); in.err != nil || len(in.data) > 0 || !t.plausible() {
		t.runs = nil
		t.State = State{Ended: now, Failures: 1, LastError: "the stored task does not decode: " + cmp.Or(in.err, errDamaged).Error()}
	}
	t.readDefinition()
	if t.Firing != nil {
		t.Firing.Zone = t.zoneOf(&t.Cursor)
	}
	return t
}

// MayHaveFailedShards reports whether AddVersion1Failures needs the task's history.
func (t *Task) MayHaveFailedShards() bool {
	return t.Failures > 0 || t.Firing != nil && t.Firing.Error != ""
}

// maxVersion1Firings is how many of a task's latest firings a migration searches for failed shards.
const maxVersion1Firings = 200

// Version1Outcomes collects how the shards of a task's latest firings ended under version 1.
type Version1Outcomes struct {
	firings map[Instant]*version1Firing
}

type version1Firing struct {
	FailedFiring
	ended Instant
	seen  []bool // by shard
}

// Add takes a record that ended a run. Records must come newest first.
func (o *Version1Outcomes) Add(r *HistoryRow) {
	f := o.firings[r.Due]
	if f == nil && len(o.firings) < maxVersion1Firings && r.Shards > 0 && r.Shards <= MaxShards {
		if o.firings == nil {
			o.firings = map[Instant]*version1Firing{}
		}
		f = &version1Firing{FailedFiring{Due: r.Due, Shards: r.Shards}, r.Ended, make([]bool, r.Shards)}
		o.firings[r.Due] = f
	}
	if f == nil || r.Shard < 0 || r.Shard >= f.Shards || f.seen[r.Shard] {
		return
	}
	f.seen[r.Shard] = true
	if r.Outcome != Success {
		f.Failed = append(f.Failed, r.Shard)
	}
}

// AddVersion1Failures makes the firings that failed under version 1 known to RetryFailed.
func (t *Task) AddVersion1Failures(o *Version1Outcomes) {
	for due, f := range o.firings {
		switch {
		case t.Firing != nil && t.Firing.Due == due:
			// The record of a shard that is unfinished is from an earlier firing with the same due time.
			for _, run := range t.Runs() {
				f.Failed = slices.DeleteFunc(f.Failed, func(shard int) bool { return shard == run.Shard })
			}
			t.Firing.Failed = f.Failed
		case len(f.Failed) > 0:
			f.Zone = t.zoneOf(&t.Cursor)
			t.rememberFailure(f.FailedFiring, f.ended)
		}
	}
}

// version1Reader consumes a state column. That is a version number, and then the fields in
// a fixed order. Numbers and booleans are varints, and strings and lists start with their length.
type version1Reader struct {
	data []byte
	err  error // the first; everything read afterwards is zero
}

func (in *version1Reader) task(t *Task) {
	if in.number() != 1 {
		in.fail(errors.New("it has an unknown version"))
	}
	for _, field := range []*Instant{&t.Start, &t.After, &t.Started, &t.Finished, &t.Next, &t.RunNowAt, &t.Ended, &t.LastRun} {
		*field = Instant(in.number())
	}
	for _, field := range []*int{&t.Fired, &t.Firings, &t.Failures} {
		*field = int(in.number())
	}
	t.Fence = in.number()
	t.Paused = in.flag()
	t.Canceled = in.flag()
	t.LastError = in.text()
	if in.flag() {
		in.firing(t)
	}
}

func (in *version1Reader) firing(t *Task) {
	f := new(Firing)
	t.Firing = f
	if handler := in.text(); handler != t.Definition.Handler {
		f.Definition = &Definition{Handler: handler, Options: t.Definition.Options}
	}
	f.Due = Instant(in.number())
	in.number() // When the firing began is also the task's LastRun.
	in.flag()   // Whether the trigger began it follows from the cursor.
	if in.flag() {
		f.Cause = causeRunNow
	}
	f.Abandoned = in.flag()
	f.Interrupted = in.flag()
	f.Error = in.text()
	for range in.length() {
		in.text() // These nodes had had their share of the shards.
	}

	shards := in.length()
	for shard := range shards {
		if run := in.run(shard); shards == 1 {
			f.Run = run
		} else if !run.done() {
			t.runs = append(t.runs, run)
		}
	}
	if shards > 1 {
		f.Shards, f.Unfinished = shards, len(t.runs)
	}
}

func (in *version1Reader) run(shard int) *Run {
	run := &Run{Shard: shard}
	run.Wake = Instant(in.number())
	run.Attempt = int(in.number())
	run.Lost = int(in.number())
	run.Fence = in.number()
	run.Started = Instant(in.number())
	run.Node = in.text()
	run.Expired = run.Lost
	if !run.done() && !run.plausible() {
		in.fail(errDamaged)
	}
	return run
}

func (in *version1Reader) fail(err error) { in.data, in.err = nil, cmp.Or(in.err, err) }

func (in *version1Reader) number() int64 {
	n, size := binary.Varint(in.data)
	if size <= 0 {
		in.fail(errDamaged)
		return 0
	}
	in.data = in.data[size:]
	return n
}

func (in *version1Reader) flag() bool { return in.number() != 0 }

// length reads the length of something that takes at least a byte per element.
func (in *version1Reader) length() int {
	n := in.number()
	if n < 0 || n > int64(len(in.data)) {
		in.fail(errDamaged)
		return 0
	}
	return int(n)
}

func (in *version1Reader) text() string {
	n := in.length()
	text := string(in.data[:n])
	in.data = in.data[n:]
	return strings.ReplaceAll(text, "\x00", "?")
}
