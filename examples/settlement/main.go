// Command settlement shows a nightly job from end to end. The code declares it, in shards.
// An operator then backfills a week that was missed, finds the night on which the bank
// failed, and repeats only what failed. Every replica of a real service calls declare in
// the same way, on durable.Postgres or durable.MySQL.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"time"
	_ "time/tzdata" // A container may have no zone files.

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/scheduler/durable/sqlite"
	"github.com/tickwheel/tickwheel/trigger"
)

const (
	key    = "settle"
	shards = 4
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	db, err := sqlite.Open(":memory:")
	if err != nil {
		return err
	}
	defer db.Close()
	s := scheduler.New(scheduler.Config{Logger: slog.New(slog.DiscardHandler)})
	node, err := durable.Open(ctx, s, durable.SQLite(db), durable.Config{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Shutdown(ctx), s.Shutdown(ctx)) }()

	bank := newBank()
	if err := declare(ctx, node, bank); err != nil {
		return err
	}
	return operate(ctx, node, bank)
}

// declare is all that the service does, at every start.
func declare(ctx context.Context, node *durable.Node, bank *bank) error {
	settle := func(ctx context.Context) error {
		run, _ := durable.RunFrom(ctx)
		// Due is in the trigger's zone, and stays the same in a retry or a backfill.
		yesterday := run.Due.AddDate(0, 0, -1).Format(time.DateOnly)
		return bank.pay(yesterday, run.Shard)
	}
	return node.Declare(ctx, key, trigger.Cron("TZ=Asia/Shanghai 0 0 1 * * ?"), settle,
		durable.Shards(shards),
		durable.Timeout(time.Hour),
		durable.Retry(scheduler.RetryPolicy{Attempts: 2, Delay: 10 * time.Millisecond}))
}

// operate is what an operator does, here in code.
func operate(ctx context.Context, node *durable.Node, bank *bank) error {
	now := time.Now()
	bank.refuse(now.AddDate(0, 0, -4).Format(time.DateOnly), 2)
	fmt.Println("backfilling the last 7 nights")
	if err := node.Backfill(ctx, key, now.AddDate(0, 0, -7), now); err != nil {
		return err
	}
	if err := awaitFirings(ctx, node, 7); err != nil {
		return err
	}
	bank.print()

	failures, err := node.History(ctx, durable.HistoryQuery{Key: key, Failed: true, Limit: 1})
	if err != nil {
		return err
	}
	if len(failures) == 0 {
		return errors.New("the history shows no failure")
	}
	failure := failures[0]
	fmt.Printf("retrying the night of %s, when shard %d failed: %s\n", failure.Due.Format("Jan 2 15:04 MST"), failure.Shard, failure.Error)
	bank.acceptAll()
	if err := node.RetryFailed(ctx, key, failure.Due); err != nil {
		return err
	}
	if err := awaitFirings(ctx, node, 8); err != nil {
		return err
	}
	bank.print()
	return nil
}

// awaitFirings returns when the task has had so many firings, and none is under way.
func awaitFirings(ctx context.Context, node *durable.Node, firings int) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for ; ; time.Sleep(10 * time.Millisecond) {
		task, err := node.Task(ctx, key)
		if err != nil || task.Runs >= firings && task.Status == durable.Waiting {
			return err
		}
	}
}
