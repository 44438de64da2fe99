package state

import (
	"slices"
	"time"
)

// Declaration is a row of tickwheel_declarations. It measures for how long a running cluster
// has gone without declaring a task, so that time in which every node was down does not count.
type Declaration struct {
	Key           string
	UndeclaredFor int64   // in microseconds
	Checked       Instant // when a node last found it undeclared; none if it was declared then
}

// Check counts the time since the last check if no live node declares the task, and reports
// whether that changed anything. A running cluster checks about every interval.
func (d *Declaration) Check(live []Node, now Instant, interval time.Duration) (changed bool) {
	before, digest := *d, KeyDigest(d.Key)
	switch {
	case slices.ContainsFunc(live, func(n Node) bool { return n.Declares(digest) }):
		d.UndeclaredFor, d.Checked = 0, 0
	case d.Checked == 0 || now > d.Checked.Add(3*interval):
		d.Checked = now
	case now >= d.Checked.Add(interval/2):
		d.UndeclaredFor += int64(now - d.Checked)
		d.Checked = now
	}
	return *d != before
}

// Expired reports whether the task is to be removed.
func (d *Declaration) Expired(retention time.Duration) bool {
	return d.UndeclaredFor >= retention.Microseconds() && d.Checked != 0
}

// RemoveUndeclared removes a task whose declaration has expired, unless Schedule has taken it over.
func (t *Task) RemoveUndeclared() { t.discarded = t.Declared }
