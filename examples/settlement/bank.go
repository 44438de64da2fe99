package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// A bank stands in for the system that a settlement pays through. A run can be repeated, so
// a real one must recognize a payment that it has already made. This one counts them.
type bank struct {
	mu           sync.Mutex
	payments     map[string][shards]int // by day and shard
	refusedDay   string
	refusedShard int
}

func newBank() *bank { return &bank{payments: map[string][shards]int{}} }

// pay pays a day's takings to the merchants of one shard.
func (b *bank) pay(day string, shard int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if day == b.refusedDay && shard == b.refusedShard {
		return errors.New("the bank refused the transfer")
	}
	payments := b.payments[day]
	payments[shard]++
	b.payments[day] = payments
	return nil
}

func (b *bank) refuse(day string, shard int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refusedDay, b.refusedShard = day, shard
}

func (b *bank) acceptAll() { b.refuse("", 0) }

func (b *bank) print() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, day := range slices.Sorted(maps.Keys(b.payments)) {
		fmt.Printf("  %s  payments by shard: %v\n", day, b.payments[day])
	}
}
