package main

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/trigger"
)

// scheduleShop adds the tasks that live in this process.
func scheduleShop(s *scheduler.Scheduler) error {
	var errs []error
	add := func(name, group string, t trigger.Trigger, job scheduler.Job, opts ...scheduler.Option) {
		_, err := s.Schedule(t, job, append(opts, scheduler.Name(name), scheduler.Group(group))...)
		errs = append(errs, err)
	}
	add("import-orders", "orders", trigger.FixedRate(2*time.Second), importOrders(s))
	add("sync-stock", "warehouse", trigger.FixedDelay(10*time.Second),
		work(300*time.Millisecond, 0.3, "warehouse API: 503 Service Unavailable"),
		scheduler.Retry(scheduler.RetryPolicy{Attempts: 3, Delay: time.Second}))
	add("rebuild-search-index", "catalog", trigger.FixedRate(3*time.Second),
		work(3*time.Second, 0, ""), scheduler.OnOverlap(scheduler.OverlapSkip))
	add("refresh-prices", "catalog", trigger.FixedRate(10*time.Minute), refreshPrices)
	add("weekly-report", "reports", trigger.Cron("0 30 9 * * MON"), work(time.Second, 0, ""))
	add("warm-cache", "catalog", trigger.After(time.Second), work(time.Second, 0, ""))
	return errors.Join(errs...)
}

// importOrders gives each new order a timeout. The number of orders rises and falls over time.
func importOrders(s *scheduler.Scheduler) scheduler.Job {
	expire := work(40*time.Millisecond, 0.04, "release stock: row is locked")
	return func(context.Context) error {
		wave := 1.5 + math.Sin(float64(time.Now().Unix())/25)
		for range int(wave*10) + rand.N(8) {
			if _, err := s.After(rand.N(20*time.Second), expire, scheduler.Group("expire-unpaid-order")); err != nil {
				return err
			}
		}
		return nil
	}
}

// refreshPrices has a bug, so that the page has a stack to show.
func refreshPrices(context.Context) error {
	var prices map[string]int
	prices["tea"] = 450 //nolint:staticcheck // the bug
	return nil
}

// scheduleBilling adds a sharded task that is kept in the database, and runs it once now.
func scheduleBilling(ctx context.Context, node *durable.Node) error {
	job := work(2*time.Second, 0, "")
	settle, err := durable.Handle(node, "billing", func(ctx context.Context, _ struct{}) error { return job(ctx) })
	if err != nil {
		return err
	}
	if err := settle.Schedule(ctx, "nightly-settlement", trigger.Cron("0 0 1 * * ?"), struct{}{}, durable.Shards(4)); err != nil {
		return err
	}
	return node.RunNow(ctx, "nightly-settlement")
}

// work returns a job that takes about d, and fails that often with that message.
func work(d time.Duration, failureRate float64, message string) scheduler.Job {
	return func(ctx context.Context) error {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(d/2 + rand.N(d)):
		}
		if rand.Float64() < failureRate {
			return errors.New(message)
		}
		return nil
	}
}
