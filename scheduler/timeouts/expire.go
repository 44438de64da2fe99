package timeouts

// This file takes the keys that are due out of the partitions.
//
// Table.wakes merges the partitions into one order of deadlines. Set lowers a partition's wake
// when it must. Cancel and a later deadline leave the wake too early, so that they need only the
// partition's lock, and expire corrects it when it has become the first of the table.

// tick is what the table's alarm calls. It returns when there may be more to do.
func (t *Table[K]) tick() (next int64) {
	t.backlog.startWhileRoom()
	return t.expire(t.host.Elapsed())
}

// onQueue asks for a tick when the scheduler's queue has room for more of the backlog.
func (t *Table[K]) onQueue(change int) {
	if t.backlog.countQueued(change) {
		t.alarm.BringForward(0)
	}
}

// expire hands the keys that are due by now to the backlog, earliest first, and returns when
// to look again. It holds a lock for one key at a time.
func (t *Table[K]) expire(now int64) (next int64) {
	// A wake in the future is corrected too, or cancelled keys could cause a tick for each
	// partition. Once is enough: keys that are pushed back all the time must not hold the loop.
	var corrected [partitionCount]bool
	for {
		part, wake := t.firstWake()
		if wake > now && corrected[part] {
			return wake
		}
		// A key that is later than the wake has to wait for its turn among the partitions.
		if key, due, ok := t.takeDue(part, min(wake, now)); ok {
			t.backlog.add(key, due)
		}
		corrected[part] = true
	}
}

// takeDue removes a partition's earliest key if it is due by limit. Either way it corrects
// the partition's wake.
func (t *Table[K]) takeDue(part int, limit int64) (key K, due int64, ok bool) {
	p := &t.partitions[part]
	p.mu.Lock()
	defer p.mu.Unlock()
	if due = p.slab.earliest(); due <= limit {
		key, ok = p.slab.removeEarliest(), true
	}
	t.setWake(part, p.slab.earliest())
	return key, due, ok
}

func (t *Table[K]) firstWake() (part int, wake int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.wakes.winner(), t.wakes.earliest()
}

// setWake is called with the partition's lock held.
func (t *Table[K]) setWake(part int, wake int64) {
	t.partitions[part].wake = wake
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wakes.set(part, wake)
}
