package main

import (
	"context"
	"log"
	"sync"
	"time"

	"github.com/alitto/pond/v2"
	"github.com/panjf2000/ants/v2"

	"github.com/tickwheel/tickwheel/pool"
)

// newPool returns the submit function of a pool with tickwheel's default bound.
func newPool(side string) func(func()) error {
	const workers = 1024
	switch side {
	case "ants":
		return must(ants.NewPool(workers)).Submit
	case "pond":
		return pond.NewPool(workers).Go
	}
	p := pool.New(pool.Config{})
	return func(fn func()) error { return p.Submit(context.Background(), fn) }
}

func submit(submitters int) func(string, int) (figures, error) {
	return func(side string, size int) (figures, error) {
		submit, counter := newPool(side), newRunCounter(size)
		functions := make([]func(), size)
		for id := range functions {
			functions[id] = func() { counter.ran(id) }
		}
		var group sync.WaitGroup
		start := time.Now()
		for g := range submitters {
			group.Go(func() {
				for _, fn := range functions[g*size/submitters : (g+1)*size/submitters] {
					if err := submit(fn); err != nil {
						log.Fatal(err)
					}
				}
			})
		}
		group.Wait()
		end, err := counter.wait()
		return figures{"ns": float64(end.Sub(start)) / float64(size)}, err
	}
}
