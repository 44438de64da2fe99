package durable_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/trigger"
)

func ExampleNode_Declare() {
	ctx := context.Background()
	node, _, shutdown := exampleNode(ctx)
	defer shutdown()
	settle := func(context.Context) error { return nil }
	nightly := trigger.Cron("0 0 1 * * ?")

	check(node.Declare(ctx, "settle", nightly, settle))
	check(node.Reschedule(ctx, "settle", trigger.Cron("0 0 3 * * ?"))) // An operator moves it.
	check(node.Declare(ctx, "settle", nightly, settle))                // A replica restarts.
	task, err := node.Task(ctx, "settle")
	check(err)
	fmt.Println(task.Next.Format("15:04"))

	check(node.Restore(ctx, "settle"))
	task, err = node.Task(ctx, "settle")
	check(err)
	fmt.Println(task.Next.Format("15:04"))
	// Output:
	// 03:00
	// 01:00
}

type Billing struct {
	_ scheduler.Scheduled `method:"Settle" name:"settle" cron:"0 0 1 * * ?" zone:"Asia/Shanghai" shards:"8"`
}

func (*Billing) Settle(context.Context) error { return nil }

func ExampleNode_Register() {
	ctx := context.Background()
	node, _, shutdown := exampleNode(ctx)
	defer shutdown()

	check(node.Register(ctx, &Billing{}))

	task, err := node.Task(ctx, "settle")
	check(err)
	fmt.Println(task.Shards, "shards at", task.Next.Format("15:04 MST"))
	// Output: 8 shards at 17:00 UTC
}

func ExampleRestart() {
	ctx := context.Background()
	node, _, shutdown := exampleNode(ctx)
	defer shutdown()
	index, err := durable.Handle(node, "index", func(context.Context, int) error { return nil })
	check(err)
	edit := func() (indexedAt time.Time) {
		check(index.Schedule(ctx, "index/7", trigger.After(time.Minute), 7, durable.Restart()))
		task, err := node.Task(ctx, "index/7")
		check(err)
		return task.Next
	}

	first := edit()
	time.Sleep(20 * time.Millisecond)
	fmt.Println("the second edit puts it off:", edit().After(first))
	// Output: the second edit puts it off: true
}

func ExampleNode_Backfill() {
	ctx := context.Background()
	node, _, shutdown := exampleNode(ctx)
	defer shutdown()
	settled := make(chan time.Time)
	check(node.Declare(ctx, "settle", trigger.Cron("TZ=Asia/Shanghai 0 0 1 * * ?"), func(ctx context.Context) error {
		run, _ := durable.RunFrom(ctx)
		settled <- run.Due
		return nil
	}))

	from := time.Date(2024, time.March, 1, 0, 0, 0, 0, time.UTC)
	check(node.Backfill(ctx, "settle", from, from.AddDate(0, 0, 2)))
	fmt.Println(<-settled)
	fmt.Println(<-settled)
	// Output:
	// 2024-03-02 01:00:00 +0800 CST
	// 2024-03-03 01:00:00 +0800 CST
}

func ExampleNode_RetryFailed() {
	ctx := context.Background()
	node, _, shutdown := exampleNode(ctx)
	defer shutdown()
	bankIsUp := make(chan struct{})
	repeated := make(chan int)
	check(node.Declare(ctx, "settle", trigger.After(0), func(ctx context.Context) error {
		run, _ := durable.RunFrom(ctx)
		select {
		case <-bankIsUp:
			repeated <- run.Shard
		default:
			if run.Shard == 1 {
				return errors.New("the bank is down")
			}
		}
		return nil
	}, durable.Shards(3)))
	for task := (durable.TaskInfo{}); task.Status != durable.Failed; time.Sleep(time.Millisecond) {
		var err error
		task, err = node.Task(ctx, "settle")
		check(err)
	}

	close(bankIsUp)
	check(node.RetryFailed(ctx, "settle", time.Time{})) // The zero time means the latest failed firing.
	fmt.Println("repeated shard", <-repeated)
	// Output: repeated shard 1
}
