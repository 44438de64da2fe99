package state

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Queue says which nodes may take a row. Rows are indexed by its text and then by their
// wake time, so the rows that a node cannot take cost it nothing.
//
// The text is a URL query, such as "handler=expire". A node leaves alone a queue with a
// clause that it does not know, so a later release can keep rows from this one.
type Queue struct {
	Handler   string    // for nodes that have this handler
	Declared  string    // for nodes that declare the task with this KeyDigest
	OfferedTo string    // for the node with this ID, and after OfferTime for any
	Suspicion Suspicion // for nodes that have room for such a suspect
	UnreadBy  []string  // not for the nodes with these IDs, which could not read the row
}

// OfferTime is how long a run waits for the node whose share it is.
const OfferTime = 500 * time.Millisecond

// KeyDigest returns a short name for a task's key.
func KeyDigest(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:12])
}

func (q *Queue) String() string {
	clauses := url.Values{}
	set := func(name, value string) {
		if value != "" {
			clauses.Set(name, value)
		}
	}
	set("handler", q.Handler)
	set("declared", q.Declared)
	set("offered_to", q.OfferedTo)
	set("unread_by", strings.Join(q.UnreadBy, "."))
	if q.Suspicion != NoSuspect {
		set("suspicion", strconv.Itoa(int(q.Suspicion)))
	}
	return clauses.Encode()
}

// ParseQueue reports false for the text of a queue that this release does not fully know.
// The clauses that it knows are filled in even then.
func ParseQueue(text string) (Queue, bool) {
	clauses, _ := url.ParseQuery(text) // Whatever it drops is missing from the text compared below.
	q := Queue{Handler: clauses.Get("handler"), Declared: clauses.Get("declared"), OfferedTo: clauses.Get("offered_to")}
	suspicion, _ := strconv.Atoi(clauses.Get("suspicion")) // It is zero if absent.
	q.Suspicion = min(max(Suspicion(suspicion), NoSuspect), SuspectAlone)
	if ids := clauses.Get("unread_by"); ids != "" {
		q.UnreadBy = strings.Split(ids, ".")
	}
	return q, q.String() == text
}

// Node is a member of the cluster, as it describes itself to the others.
type Node struct {
	ID       string   `json:"-"`
	Name     string   `json:"-"`
	Location string   `json:"location"`           // LocationText of its Config.Location
	Handlers []string `json:"handlers,omitempty"` // sorted
	Declared []string `json:"declared,omitempty"` // the KeyDigest of each task that it declares, sorted
	Idle     bool     `json:"idle,omitzero"`      // It takes no work, being paused or shutting down.
}

// Takes reports whether the node takes the rows of a queue.
func (n *Node) Takes(q *Queue) bool {
	if n.Idle || slices.Contains(q.UnreadBy, n.ID) {
		return false
	}
	if q.Declared != "" {
		return n.Declares(q.Declared)
	}
	_, found := slices.BinarySearch(n.Handlers, q.Handler)
	return found
}

// Declares reports whether the node declares the task with the given KeyDigest.
func (n *Node) Declares(digest string) bool {
	_, found := slices.BinarySearch(n.Declared, digest)
	return found
}

// Delay returns how long after its wake time the node may take a row of a queue.
func (n *Node) Delay(q *Queue) time.Duration {
	if q.OfferedTo != "" && q.OfferedTo != n.ID {
		return OfferTime
	}
	return 0
}

// taskQueue returns the queue of the task's row.
func (t *Task) taskQueue() Queue {
	if t.Firing != nil && t.Firing.Run != nil {
		return t.runQueue(t.Firing.Run)
	}
	return t.baseQueue()
}

func (t *Task) runQueue(run *Run) Queue {
	q := t.baseQueue()
	if run.waiting() {
		q.OfferedTo, q.Suspicion = run.OfferedTo, run.suspicion()
	}
	return q
}

func (t *Task) baseQueue() Queue {
	if t.Declared {
		return Queue{Declared: KeyDigest(t.Key)}
	}
	return Queue{Handler: t.Definition.Handler}
}
