package durable_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"slices"
	"time"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/scheduler/durable/sqlite"
	"github.com/tickwheel/tickwheel/trigger"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// exampleNode opens a node on a database in memory. A service names a file.
func exampleNode(ctx context.Context) (node *durable.Node, db *sql.DB, shutdown func()) {
	db, err := sqlite.Open(":memory:")
	check(err)
	s := scheduler.New(scheduler.Config{Logger: slog.New(slog.DiscardHandler)})
	node, err = durable.Open(ctx, s, durable.SQLite(db), durable.Config{})
	check(err)
	return node, db, func() { check(errors.Join(node.Shutdown(ctx), s.Shutdown(ctx), db.Close())) }
}

func Example() {
	ctx := context.Background()
	db, err := sqlite.Open(":memory:") // a service names a file
	check(err)
	defer db.Close()
	s := scheduler.New(scheduler.Config{})
	node, err := durable.Open(ctx, s, durable.SQLite(db), durable.Config{})
	check(err)

	type Order struct{ ID int }
	expired := make(chan Order)
	expire, err := durable.Handle(node, "expire", func(_ context.Context, o Order) error {
		expired <- o
		return nil
	})
	check(err)
	check(expire.Schedule(ctx, "order/42", trigger.After(10*time.Millisecond), Order{42}))
	fmt.Println("expired order", (<-expired).ID)

	check(node.Shutdown(ctx))
	check(s.Shutdown(ctx))
	// Output: expired order 42
}

func ExampleHandler_ScheduleTx() {
	ctx := context.Background()
	node, db, shutdown := exampleNode(ctx)
	defer shutdown()
	remind, err := durable.Handle(node, "remind", func(context.Context, string) error { return nil })
	check(err)

	tx, err := db.BeginTx(ctx, nil)
	check(err)
	check(remind.ScheduleTx(ctx, tx, "invoice/7", trigger.After(24*time.Hour), "ada@example.com"))
	check(tx.Rollback())

	_, err = node.Task(ctx, "invoice/7")
	fmt.Println(err)
	// Output: durable: task "invoice/7": no such task
}

func ExampleShards() {
	ctx := context.Background()
	node, _, shutdown := exampleNode(ctx)
	defer shutdown()
	done := make(chan string)
	settle, err := durable.Handle(node, "settle", func(ctx context.Context, _ struct{}) error {
		run, _ := durable.RunFrom(ctx)
		done <- fmt.Sprintf("id %% %d = %d", run.Shards, run.Shard)
		return nil
	}, durable.Shards(3))
	check(err)
	check(settle.Schedule(ctx, "settle", trigger.After(0), struct{}{}))

	fmt.Printf("%q\n", slices.Sorted(slices.Values([]string{<-done, <-done, <-done})))
	// Output: ["id % 3 = 0" "id % 3 = 1" "id % 3 = 2"]
}

func ExampleRetry() {
	ctx := context.Background()
	node, _, shutdown := exampleNode(ctx)
	defer shutdown()
	charged := make(chan struct{})
	charge, err := durable.Handle(node, "charge", func(ctx context.Context, _ int) error {
		if run, _ := durable.RunFrom(ctx); run.Attempt == 1 {
			return errors.New("the bank is busy")
		}
		close(charged)
		return nil
	}, durable.Retry(scheduler.RetryPolicy{Attempts: 3, Delay: time.Millisecond}))
	check(err)
	check(charge.Schedule(ctx, "charge/1", trigger.After(0), 100))
	<-charged
	check(node.Shutdown(ctx))

	records, err := node.History(ctx, durable.HistoryQuery{Key: "charge/1"})
	check(err)
	for _, r := range records {
		fmt.Printf("%d %s %q\n", r.Attempt, r.Outcome, r.Error)
	}
	// Output:
	// 2 success ""
	// 1 retry "the bank is busy"
}

func ExampleNode_Pause() {
	ctx := context.Background()
	node, _, shutdown := exampleNode(ctx)
	defer shutdown()
	report, err := durable.Handle(node, "report", func(context.Context, string) error { return nil })
	check(err)
	check(report.Schedule(ctx, "report/sales", trigger.Cron("0 0 6 1 1 ?"), "sales"))
	check(node.Pause(ctx, "report/sales"))
	check(report.Schedule(ctx, "report/sales", trigger.Cron("0 0 6 1 1 ?"), "sales")) // another replica starts

	tasks, err := node.Tasks(ctx, durable.TaskQuery{Search: "sales"})
	check(err)
	fmt.Println(tasks[0].Key, tasks[0].Status, tasks[0].Next.Format("Jan 2 15:04 MST"))
	// Output: report/sales paused Jan 1 06:00 UTC
}

func ExampleAgain() {
	ctx := context.Background()
	node, _, shutdown := exampleNode(ctx)
	defer shutdown()
	batches, drained := []string{"first", "second"}, make(chan struct{})
	drain, err := durable.Handle(node, "drain", func(context.Context, struct{}) error {
		if len(batches) == 0 {
			close(drained)
			return nil
		}
		fmt.Println("processed the", batches[0], "batch")
		batches = batches[1:]
		return durable.Again(0)
	})
	check(err)
	check(drain.Schedule(ctx, "drain", trigger.After(0), struct{}{}))
	<-drained
	// Output:
	// processed the first batch
	// processed the second batch
}

func ExampleShardParams() {
	ctx := context.Background()
	node, _, shutdown := exampleNode(ctx)
	defer shutdown()
	done := make(chan string)
	settle, err := durable.Handle(node, "settle", func(ctx context.Context, _ struct{}) error {
		run, _ := durable.RunFrom(ctx)
		done <- run.Param
		return nil
	}, durable.Limit(1)) // One city at a time, in the whole cluster.
	check(err)
	check(settle.Schedule(ctx, "settle", trigger.After(0), struct{}{}, durable.ShardParams("Beijing", "Shanghai")))

	fmt.Println(slices.Sorted(slices.Values([]string{<-done, <-done})))
	// Output: [Beijing Shanghai]
}
