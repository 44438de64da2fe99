package timeouts

import "math/rand/v2"

// minSlots stay when the keys leave, so that a key that comes and goes allocates nothing.
const minSlots = 8

// slab maps keys to deadlines, and knows the earliest. The zero slab is empty. It is not
// safe for concurrent use.
//
// It is a hash table with linear probing, whose slots run across two arrays: the keys, and the
// leaves of a tournament of deadlines. A slot whose deadline is never is empty. Here the
// searches for keys 42 and 17 both begin at slot 2:
//
//	slot        0     1       2     3     4
//	keys        99            42    17
//	deadlines   5 s   never   3 s   8 s   never
//
// The hash gives both addresses, so the processor waits for the two cache misses together.
//
// A slot for an int64 costs 16 bytes of hashedKey and 9 of tournament. A resize leaves 9 in 16
// slots used, and the next comes at 3 in 4 or at 1 in 5, so a key of a growing slab costs
// 33-45 bytes. Unless K has a pointer, there is none for the collector to follow.
type slab[K comparable] struct {
	keys      []hashedKey[K]
	deadlines tournament
	count     int

	// multiplier is odd, and changes at each resize. Keys with one deadline leave in the
	// order of their slots, and the rest would otherwise crowd one end of the smaller slab.
	multiplier uint32
}

// hashedKey keeps a key's hash, so that moving or passing a string does not read its bytes.
type hashedKey[K comparable] struct {
	hash uint32
	key  K
}

// get returns the deadline of key.
func (s *slab[K]) get(key hashedKey[K]) (deadline int64, ok bool) {
	slot, ok := s.find(key)
	if !ok {
		return 0, false
	}
	return s.deadlines.get(slot), true
}

// set adds key or changes its deadline.
func (s *slab[K]) set(key hashedKey[K], deadline int64) {
	slot, ok := s.find(key)
	if ok {
		s.deadlines.set(slot, deadline)
		return
	}
	if s.count >= len(s.keys)*3/4 {
		s.resize()
		slot, _ = s.find(key)
	}
	s.store(slot, key, deadline)
	s.count++
}

// remove reports whether key was in the slab.
func (s *slab[K]) remove(key hashedKey[K]) bool {
	slot, ok := s.find(key)
	if ok {
		s.vacate(slot)
	}
	return ok
}

// earliest returns the earliest deadline, or never.
func (s *slab[K]) earliest() int64 { return s.deadlines.earliest() }

// removeEarliest removes a key that has the earliest deadline. There must be one.
func (s *slab[K]) removeEarliest() K {
	slot := s.deadlines.winner()
	key := s.keys[slot].key
	s.vacate(slot)
	return key
}

// find returns the slot that has key, or else the empty slot where the search ended.
func (s *slab[K]) find(key hashedKey[K]) (slot int, ok bool) {
	if s.keys == nil {
		return 0, false
	}
	for slot = s.home(key.hash); s.used(slot); slot = s.next(slot) {
		if s.keys[slot] == key {
			return slot, true
		}
	}
	return slot, false
}

func (s *slab[K]) used(slot int) bool { return s.deadlines.get(slot) != never }

func (s *slab[K]) store(slot int, key hashedKey[K], deadline int64) {
	s.keys[slot] = key
	s.deadlines.set(slot, deadline)
}

// vacate removes the key in a slot. A search ends at an empty slot, so each later key whose
// search passes the gap moves into it.
func (s *slab[K]) vacate(gap int) {
	for slot := s.next(gap); s.used(slot); slot = s.next(slot) {
		if s.distance(s.home(s.keys[slot].hash), slot) >= s.distance(gap, slot) {
			s.store(gap, s.keys[slot], s.deadlines.get(slot))
			gap = slot
		}
	}
	s.store(gap, hashedKey[K]{}, never)
	s.count--
	if s.count < len(s.keys)/5 && len(s.keys) > minSlots {
		s.resize()
	}
}

func (s *slab[K]) resize() {
	old := *s
	slots := max(old.count*16/9, minSlots)
	*s = slab[K]{
		keys:       make([]hashedKey[K], slots),
		deadlines:  newTournament(slots),
		count:      old.count,
		multiplier: rand.Uint32() | 1,
	}
	for from, key := range old.keys {
		if old.used(from) {
			to, _ := s.find(key)
			s.store(to, key, old.deadlines.get(from))
		}
	}
}

// home returns the slot where the search for a hash begins. It reads the multiplied hash as
// a fraction of the slab's length, which spares a division.
func (s *slab[K]) home(hash uint32) int {
	return int(uint64(hash*s.multiplier) * uint64(len(s.keys)) >> 32)
}

func (s *slab[K]) next(slot int) int {
	if slot+1 == len(s.keys) {
		return 0
	}
	return slot + 1
}

// distance counts the calls of next that lead from one slot to another.
func (s *slab[K]) distance(from, to int) int {
	if to < from {
		return to + len(s.keys) - from
	}
	return to - from
}
