package timeouts_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/timeouts"
)

func Example() {
	s := scheduler.New(scheduler.Config{})
	closed := make(chan string)
	unpaid, err := timeouts.New(s, func(_ context.Context, order string) error {
		closed <- order
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}

	for _, order := range []string{"A-1", "A-2", "A-3"} {
		if err := unpaid.Set(order, 30*time.Minute); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println("A-1 was paid in time:", unpaid.Cancel("A-1"))

	// Set also moves a deadline, either way.
	if err := unpaid.Set("A-2", time.Millisecond); err != nil {
		log.Fatal(err)
	}
	fmt.Println("closed", <-closed)
	fmt.Println("A-2 was paid in time:", unpaid.Cancel("A-2"))
	fmt.Println("still waiting:", unpaid.Len())

	if err := s.Shutdown(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// A-1 was paid in time: true
	// closed A-2
	// A-2 was paid in time: false
	// still waiting: 1
}
