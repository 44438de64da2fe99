// Command future gets a typed result from delayed work. It asks one supplier for a
// price at once and holds two more in reserve; the first answer wins.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/tickwheel/tickwheel/scheduler"
)

type quote struct {
	supplier string
	cents    int
}

func main() {
	ctx := context.Background()
	s := scheduler.New(scheduler.Config{})
	ask := func(delay, takes time.Duration, q quote) *scheduler.Future[quote] {
		future, err := scheduler.Call(s, delay, func(context.Context) (quote, error) {
			fmt.Println("asking", q.supplier)
			time.Sleep(takes)
			return q, nil
		})
		if err != nil {
			log.Fatal(err)
		}
		return future
	}
	usual := ask(0, 1500*time.Millisecond, quote{"the usual supplier", 1200})
	reserve := ask(300*time.Millisecond, 100*time.Millisecond, quote{"the reserve", 1350})
	lastResort := ask(time.Minute, 0, quote{"the last resort", 2000})

	first := usual
	select {
	case <-usual.Done():
	case <-reserve.Done():
		first = reserve
	}
	q, err := first.Get(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s answered first: %d cents\n", q.supplier, q.cents)

	fmt.Println("the call to the last resort was canceled:", lastResort.Cancel())
	_, err = lastResort.Get(ctx)
	fmt.Println("its result:", err)

	if err := s.Shutdown(ctx); err != nil { // waits for the call still under way
		log.Fatal(err)
	}
}
