package scheduler_test

import (
	"context"
	"fmt"

	"github.com/tickwheel/tickwheel/scheduler"
)

type Billing struct {
	_ scheduler.Scheduled `method:"Settle" cron:"${billing.cron:0 0 1 * * ?}" zone:"Asia/Shanghai"`
	_ scheduler.Scheduled `method:"Poll" fixedDelay:"3s" initialDelay:"1h" timeout:"1m"`

	Flush func() `fixedRate:"${billing.flush:5000}"`
}

func (b *Billing) Settle(context.Context) error { return nil }
func (b *Billing) Poll()                        {}

func ExampleScheduler_Register() {
	s := scheduler.New(scheduler.Config{})
	defer s.Shutdown(context.Background()) //nolint:errcheck // it fails only if its context ends

	tasks, err := s.Register(&Billing{Flush: func() {}})
	if err != nil {
		panic(err)
	}
	for _, task := range tasks {
		info := task.Info()
		fmt.Printf("%s: %s\n", info.Name, info.Trigger)
	}
	// Output:
	// Billing.Settle: TZ=Asia/Shanghai 0 0 1 * * ?
	// Billing.Poll: @delay 3s; startAfter=1h
	// Billing.Flush: @rate 5s
}

func ExampleLookup() {
	s := scheduler.New(scheduler.Config{})
	defer s.Shutdown(context.Background()) //nolint:errcheck // it fails only if its context ends

	config := map[string]string{"billing.cron": "0 30 2 * * ?", "billing.flush": "-"}
	tasks, err := s.Register(&Billing{}, scheduler.Lookup(func(key string) (string, bool) {
		value, ok := config[key]
		return value, ok
	}))
	if err != nil {
		panic(err)
	}
	for _, task := range tasks {
		info := task.Info()
		fmt.Printf("%s: %s\n", info.Name, info.Trigger)
	}
	// Output:
	// Billing.Settle: TZ=Asia/Shanghai 0 30 2 * * ?
	// Billing.Poll: @delay 3s; startAfter=1h
}
