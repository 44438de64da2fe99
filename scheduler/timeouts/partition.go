package timeouts

import (
	"errors"
	"fmt"
	"hash/maphash"
	"sync"
)

// A table spreads its keys over 256 partitions by their hashes. Goroutines then seldom meet
// at a lock, and beside a million keys a resize moves only 4,000 of them.
const (
	partitionBits  = 8
	partitionCount = 1 << partitionBits
)

var errNaN = errors.New("timeouts: the key is or contains NaN, so it could not be found again")

// partition holds some of a table's keys.
type partition[K comparable] struct {
	mu      sync.Mutex // guards the fields below
	slab    slab[K]
	bound   int64 // a copy of the partition's leaf in Table.bounds
	refusal error // what Set returns once the table has stopped
}

// locate returns the number of key's partition, and the key with its hash. It refuses the
// keys that a map would lose or panic on, so comparing keys under a lock is safe.
func locate[K comparable](seed maphash.Seed, key K) (part int, hashed hashedKey[K], err error) {
	defer func() {
		if cause := recover(); cause != nil { // An interface in the key holds a slice, map or function.
			err = fmt.Errorf("timeouts: the key is not comparable: %v", cause)
		}
	}()
	sum := maphash.Comparable(seed, key)
	if key != key { //nolint:gocritic // Only NaN differs from itself.
		return 0, hashed, errNaN
	}
	return int(sum >> (64 - partitionBits)), hashedKey[K]{uint32(sum), key}, nil
}
