// Package wheel is a hierarchical timing wheel with a min-heap for the entries
// that are due soon. It takes integers and knows nothing of clocks, goroutines or jobs.
//
// Read the integers as nanoseconds. A unit is then 17 ms, and each of the seven
// levels has 64 slots, 64 times as wide as those below:
//
//	level   0      1      2      3       4         5         6
//	slot    17 ms  1.1 s  69 s   73 min  3.3 days  208 days  37 years
//
// The cursor is the unit that the wheel has advanced to. Written in base 64, a
// unit has one digit per level. An entry waits at the highest level where its
// unit differs from the cursor, in the slot whose number is its digit at that
// level.
//
// With the cursor at 0, an entry due in 30 minutes has the digits
// 26 12 24, and waits in slot 26 of level 2. One unit before that slot begins,
// the cursor jumps to 26 0 0 and the slot cascades: the entry moves to slot 12
// of level 1, later to slot 24 of level 0, and at last to the heap, which
// returns it at its exact nanosecond.
//
// Adding and unlinking are O(1), an entry moves at most once per level, and the
// heap holds only the next two units. A bitmap per level finds the next occupied
// slot, so empty ones cost nothing.
package wheel

import (
	"math"
	"math/bits"
)

// Never is what Next returns for an empty wheel.
const Never = math.MaxInt64

const (
	// unitBits sets the length of a unit. A shorter unit means more wake-ups, one for each
	// occupied slot of level 0, and a longer unit means a larger heap.
	unitBits = 24
	slotBits = 6
	slots    = 1 << slotBits
	levels   = 7

	// leadUnits is how early a slot cascades, so that the work is done before its first entry is due.
	leadUnits = 1
)

// Wheel returns entries in order of When, and those with equal When in the order added.
// The zero Wheel is empty. It is not safe for concurrent use.
type Wheel struct {
	cursor   int64 // the current unit; entries due up to it are in the heap, later ones in slots
	heap     heap
	occupied [levels]uint64 // a bit per slot; firstSlot clears the bit of a slot that has become empty

	// A large slot takes several calls of Cascade to empty. Meanwhile Add appends to it the new
	// entries that fall in its range, or they would overtake older entries with the same When.
	cascading  *List // the slot that is being emptied, or nil
	cascadeEnd int64 // the last unit of that slot

	slots [levels][slots]List
}

// Add inserts e, which must be in no list. It returns the time at which the
// caller must next call Cascade and Due for e to be on time.
func (w *Wheel) Add(e *Entry) (next int64) {
	if unit := e.When >> unitBits; w.cascading != nil && w.cursor <= unit && unit <= w.cascadeEnd {
		w.cascading.Push(e)
		return cascadeTime(w.cursor)
	}
	return w.insert(e)
}

// insert puts e in the heap or in the slot for its When, and returns what Add does.
func (w *Wheel) insert(e *Entry) (next int64) {
	unit := e.When >> unitBits
	if unit <= w.cursor {
		w.heap.add(e)
		return e.When
	}
	level := uint(bits.Len64(uint64(unit^w.cursor))-1) / slotBits
	shift := level * slotBits
	slot := unit >> shift & (slots - 1)
	w.slots[level][slot].Push(e)
	w.occupied[level] |= 1 << slot
	return cascadeTime(unit >> shift << shift)
}

// Postpone changes the When of an entry of the wheel to a later one, and leaves the entry in its
// slot, so that it touches no other entry. The slot's cascade then moves the entry to the right
// one, where it counts as added at that moment. Postpone does nothing and reports false if when
// is earlier than e.When, or if the entry may be in the heap.
func (w *Wheel) Postpone(e *Entry, when int64) bool {
	if when < e.When || e.When>>unitBits <= w.cursor {
		return false
	}
	e.When = when
	return true
}

// cascadeTime returns the time at which the slot that begins at the given unit cascades.
func cascadeTime(slotStart int64) int64 { return (slotStart - leadUnits) << unitBits }

// Cascade empties the slots that are about to begin into lower levels or the heap.
// It moves at most limit entries. If more are left, Next stays at or before now.
func (w *Wheel) Cascade(now int64, limit int) {
	for w.cascading != nil || w.beginCascade(now>>unitBits+leadUnits) {
		for e := w.cascading.Front(); e != nil; e = w.cascading.Front() {
			if limit--; limit < 0 {
				return
			}
			e.Unlink()
			w.insert(e)
		}
		w.cascading = nil
	}
}

// beginCascade advances the cursor to the first occupied slot or to maxUnit,
// whichever comes first, and reports whether there is a slot to cascade.
func (w *Wheel) beginCascade(maxUnit int64) bool {
	level, slot, start, ok := w.firstSlot()
	if !ok || start > maxUnit {
		w.cursor = max(w.cursor, maxUnit)
		return false
	}
	w.cursor = start
	w.cascading, w.cascadeEnd = &w.slots[level][slot], start+1<<(level*slotBits)-1
	return true
}

// firstSlot finds the earliest slot that holds an entry, and its first unit.
func (w *Wheel) firstSlot() (level, slot int, start int64, ok bool) {
	for level = range levels {
		for w.occupied[level] != 0 {
			slot = bits.TrailingZeros64(w.occupied[level])
			if w.slots[level][slot].Front() != nil {
				shift := level * slotBits
				return level, slot, (w.cursor>>shift&^(slots-1) | int64(slot)) << shift, true
			}
			w.occupied[level] &^= 1 << slot
		}
	}
	return 0, 0, 0, false
}

// Due returns the earliest entry without removing it, if its When is at or before now
// and Cascade has moved it to the heap. Otherwise it returns nil.
func (w *Wheel) Due(now int64) *Entry {
	e := w.heap.first()
	if e == nil || e.When > now {
		return nil
	}
	if w.cascading != nil && e.When>>unitBits >= w.cursor {
		return nil // The slot that is cascading may still hold an earlier entry.
	}
	return e
}

// Next returns the instant from which Cascade or Due has work, or Never.
func (w *Wheel) Next() int64 {
	next := int64(Never)
	if w.cascading != nil {
		next = cascadeTime(w.cursor)
	} else if _, _, start, ok := w.firstSlot(); ok {
		next = cascadeTime(start)
	}
	if e := w.heap.first(); e != nil {
		next = min(next, e.When)
	}
	return next
}

// Each calls fn for every entry, in no order; fn must not change the wheel.
func (w *Wheel) Each(fn func(*Entry)) {
	w.heap.each(fn)

	// Each pass takes one entry from every slot, so that the processor can wait for the
	// cache misses of several lists at once.
	type iterator struct{ entry, end *Entry }
	iterators := make([]iterator, 0, levels*slots)
	for level := range w.slots {
		for slot := range w.slots[level] {
			if l := &w.slots[level][slot]; l.Front() != nil {
				iterators = append(iterators, iterator{l.Front(), &l.root})
			}
		}
	}
	for len(iterators) > 0 {
		unfinished := iterators[:0]
		for _, it := range iterators {
			if fn(it.entry); it.entry.next != it.end {
				unfinished = append(unfinished, iterator{it.entry.next, it.end})
			}
		}
		iterators = unfinished
	}
}
