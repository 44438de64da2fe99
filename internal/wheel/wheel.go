// Package wheel is a hierarchical timing wheel with a min-heap for what is
// near. It takes integers and knows nothing of clocks, goroutines or jobs.
//
// Read the integers as nanoseconds. A tick is then 17 ms, and each of the seven
// levels has 64 slots, 64 times as wide as those below:
//
//	level   0      1      2      3       4         5         6
//	slot    17 ms  1.1 s  69 s   73 min  3.3 days  208 days  37 years
//
// Written in base 64, a tick has one digit per level. An entry waits at the
// highest level where its tick differs from the cursor, in the slot that its
// digit names. With the cursor at 0, an entry due in 30 minutes has the digits
// 26 12 24, and waits in slot 26 of level 2. One tick before that slot begins,
// the cursor jumps to 26 0 0 and the slot cascades: the entry moves to slot 12
// of level 1, later to slot 24 of level 0, and at last to the heap, which
// returns it at its exact nanosecond.
//
// Adding and unlinking are O(1), an entry moves at most once per level, and the
// heap holds only the next two ticks. A bitmap per level finds the next occupied
// slot, so empty ones cost nothing.
package wheel

import (
	"math"
	"math/bits"
)

// Never is what Next returns for an empty wheel.
const Never = math.MaxInt64

const (
	// Each occupied slot of level 0 costs a wake-up, and a wider one makes the heap larger.
	tickBits = 24
	slotBits = 6
	slots    = 1 << slotBits
	levels   = 7

	// leadTicks is how early a slot cascades, so that the work is done before its first entry is due.
	leadTicks = 1
)

// Wheel gives out entries in order of When, and equal ones in the order added.
// The zero Wheel is empty. It is not safe for concurrent use.
type Wheel struct {
	cursor   int64 // a tick; entries up to it are in near, later ones in slots
	near     heap
	occupied [levels]uint64 // a bit per slot; cleared lazily when Unlink empties it

	// A slot cascades over several calls. Meanwhile it takes in new entries
	// for its ticks, which would otherwise overtake equal ones.
	cascading  *List
	cascadeEnd int64 // its last tick

	slots [levels][slots]List
}

// Add inserts e, which must be in no list, and returns the instant from which
// the wheel needs a call of Cascade and Due on its account.
func (w *Wheel) Add(e *Entry) (wake int64) {
	if tick := e.When >> tickBits; w.cascading != nil && w.cursor <= tick && tick <= w.cascadeEnd {
		w.cascading.Push(e)
		return wakeFor(w.cursor)
	}
	return w.place(e)
}

func (w *Wheel) place(e *Entry) (wake int64) {
	tick := e.When >> tickBits
	if tick <= w.cursor {
		w.near.add(e)
		return e.When
	}
	level := uint(bits.Len64(uint64(tick^w.cursor))-1) / slotBits
	shift := level * slotBits
	slot := tick >> shift & (slots - 1)
	w.slots[level][slot].Push(e)
	w.occupied[level] |= 1 << slot
	return wakeFor(tick >> shift << shift)
}

// Postpone changes the When of an entry of the wheel to a later one, and leaves the entry in its
// slot, so that it touches no other entry. The slot's cascade then moves the entry to the right
// one, where it counts as added at that moment. Postpone does nothing and reports false if when
// is earlier than e.When, or if the entry may be in the heap.
func (w *Wheel) Postpone(e *Entry, when int64) bool {
	if when < e.When || e.When>>tickBits <= w.cursor {
		return false
	}
	e.When = when
	return true
}

func wakeFor(slotStart int64) int64 { return (slotStart - leadTicks) << tickBits }

// Cascade moves up to budget entries whose slots are about to begin closer to
// the heap. If more are left, Next stays at or before now.
func (w *Wheel) Cascade(now int64, budget int) {
	for w.cascading != nil || w.beginCascade(now>>tickBits+leadTicks) {
		for e := w.cascading.Front(); e != nil; e = w.cascading.Front() {
			if budget--; budget < 0 {
				return
			}
			e.Unlink()
			w.place(e)
		}
		w.cascading = nil
	}
}

// beginCascade moves the cursor to the first occupied slot or to horizon,
// whichever comes first, and reports whether it met a slot.
func (w *Wheel) beginCascade(horizon int64) bool {
	level, slot, start, ok := w.firstSlot()
	if !ok || start > horizon {
		w.cursor = max(w.cursor, horizon)
		return false
	}
	w.cursor = start
	w.cascading, w.cascadeEnd = &w.slots[level][slot], start+1<<(level*slotBits)-1
	return true
}

// firstSlot finds the earliest slot that holds an entry, and its first tick.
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

// Due returns the earliest entry, still linked, if its When is at or before now
// and Cascade has brought it near.
func (w *Wheel) Due(now int64) *Entry {
	e := w.near.first()
	if e == nil || e.When > now || w.cascading != nil && e.When>>tickBits >= w.cursor {
		return nil
	}
	return e
}

// Next returns the instant from which Cascade or Due has work, or Never.
func (w *Wheel) Next() int64 {
	next := int64(Never)
	if w.cascading != nil {
		next = wakeFor(w.cursor)
	} else if _, _, start, ok := w.firstSlot(); ok {
		next = wakeFor(start)
	}
	if e := w.near.first(); e != nil {
		next = min(next, e.When)
	}
	return next
}

// Each calls fn for every entry, in no order; fn must leave the wheel alone.
func (w *Wheel) Each(fn func(*Entry)) {
	w.near.each(fn)

	// Walking the slots abreast overlaps their cache misses.
	type walker struct{ at, end *Entry }
	walkers := make([]walker, 0, levels*slots)
	for level := range w.slots {
		for slot := range w.slots[level] {
			if l := &w.slots[level][slot]; l.Front() != nil {
				walkers = append(walkers, walker{l.Front(), &l.root})
			}
		}
	}
	for len(walkers) > 0 {
		unfinished := walkers[:0]
		for _, k := range walkers {
			if fn(k.at); k.at.next != k.end {
				unfinished = append(unfinished, walker{k.at.next, k.end})
			}
		}
		walkers = unfinished
	}
}
