package timeouts

import "github.com/tickwheel/tickwheel/internal/alarm"

const (
	// never is the deadline of a leaf that has none.
	never = alarm.Never

	// fanOut deadlines fill one cache line.
	fanOut = 8
)

// tournament is a row of deadlines, its leaves, that knows which is the earliest. It is a
// tree in which each inner node holds the earliest of its eight children.
//
// The nodes lie in one array, in groups of eight siblings. Group 0 is the top of the tree,
// group n+1 holds the children of node n, and the leaves come last. With 22 leaves:
//
//	group   0                     1                  2
//	node    0  1  2 3 4 5 6 7     8 9 ... 15         16 17 ... 23
//	holds   a  b  leaves 0-5      leaves 6-13        leaves 14-21
//	                              a is the earliest  b is the earliest
//
// Unlike a heap, it never moves an entry, so a leaf can be a slot of a hash table.
type tournament struct {
	nodes []int64
	inner int // how many nodes come before the leaves
}

// newTournament returns a tournament of at least so many leaves, all of them never.
func newTournament(leaves int) tournament {
	// The top group has eight leaves, and each leaf that becomes an inner node makes seven more.
	inner := (leaves - 2) / (fanOut - 1)
	nodes := make([]int64, (inner+1)*fanOut)
	for i := range nodes {
		nodes[i] = never
	}
	return tournament{nodes: nodes, inner: inner}
}

func (t *tournament) get(leaf int) int64 { return t.nodes[t.inner+leaf] }

// set changes a leaf. It climbs only while the earliest of a group changes, which for a
// leaf chosen at random is seldom more than one level.
func (t *tournament) set(leaf int, deadline int64) {
	for node := t.inner + leaf; node >= 0; {
		group := node / fanOut
		old := t.nodes[node]
		t.nodes[node] = never
		siblings := t.earliestIn(group)
		t.nodes[node] = deadline
		if min(deadline, siblings) == min(old, siblings) {
			return
		}
		node, deadline = group-1, min(deadline, siblings)
	}
}

// earliest returns the earliest deadline, or never. The zero tournament has no leaves.
func (t *tournament) earliest() int64 {
	if t.nodes == nil {
		return never
	}
	return t.earliestIn(0)
}

// winner returns a leaf that holds the earliest deadline.
func (t *tournament) winner() (leaf int) {
	deadline := t.earliest()
	for node := 0; ; node = (node + 1) * fanOut {
		for t.nodes[node] != deadline {
			node++
		}
		if node >= t.inner {
			return node - t.inner
		}
	}
}

func (t *tournament) earliestIn(group int) int64 {
	g := (*[fanOut]int64)(t.nodes[group*fanOut:])
	return min(min(g[0], g[1]), min(g[2], g[3]), min(g[4], g[5]), min(g[6], g[7])) // The pairs can be compared in parallel.
}
