// Command durable shows that tasks outlive the program. It takes orders that
// expire unless they are paid, stops, starts again, and the orders still expire.
//
// With -db it starts once, on that file: take orders with -orders, stop it
// whenever you like, and start it again.
package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/scheduler/durable/sqlite"
	"github.com/tickwheel/tickwheel/trigger"
)

func main() {
	path := flag.String("db", "", "keep the orders in this `file`, and run until interrupted")
	orders := flag.Int("orders", 4, "how many orders to take at the start")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if *path != "" {
		err = runShop(*path, *orders, 10*time.Second, func() { <-ctx.Done() })
	} else {
		err = demonstrate(*orders)
	}
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func demonstrate(orders int) error {
	dir, err := os.MkdirTemp("", "tickwheel")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "shop.db")
	if err := runShop(path, orders, time.Second, func() {}); err != nil {
		return err
	}
	time.Sleep(1500 * time.Millisecond) // the orders fall due while nothing runs
	return runShop(path, 0, 0, func() { time.Sleep(time.Second) })
}

// runShop starts the shop, takes orders, serves and stops.
func runShop(path string, orders int, payWithin time.Duration, serve func()) (err error) {
	ctx := context.Background()
	db, err := sqlite.Open(path)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.Exec("CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, status TEXT)"); err != nil {
		return err
	}
	s := scheduler.New(scheduler.Config{})
	node, err := durable.Open(ctx, s, durable.SQLite(db), durable.Config{})
	if err != nil {
		return err
	}
	fmt.Println("the shop has started")
	defer func() {
		err = errors.Join(err, node.Shutdown(ctx), s.Shutdown(ctx))
		fmt.Println("the shop has stopped")
	}()

	// A run may be repeated after a crash, and this one is harmless the second time.
	expire, err := durable.Handle(node, "expire", func(ctx context.Context, id int64) error {
		_, err := db.ExecContext(ctx, "UPDATE orders SET status = 'expired' WHERE id = ? AND status = 'open'", id)
		if err == nil {
			run, _ := durable.RunFrom(ctx)
			fmt.Printf("  order %d expired, %v after it was due\n", id, time.Since(run.Due).Round(time.Millisecond))
		}
		return err
	}, durable.Retry(scheduler.RetryPolicy{Attempts: 5, Delay: time.Second}))
	if err != nil {
		return err
	}

	for i := range orders {
		var id int64
		err := inTx(db, func(tx *sql.Tx) error { // the order and its task are stored together, or not at all
			if err := tx.QueryRow("INSERT INTO orders (status) VALUES ('open') RETURNING id").Scan(&id); err != nil {
				return err
			}
			fmt.Printf("  order %d must be paid within %v\n", id, payWithin)
			return expire.ScheduleTx(ctx, tx, fmt.Sprint("order/", id), trigger.After(payWithin), id)
		})
		if err == nil && i == 1 {
			err = pay(ctx, db, node, id)
		}
		if err != nil {
			return err
		}
	}
	serve()
	return nil
}

func pay(ctx context.Context, db *sql.DB, node *durable.Node, id int64) error {
	return inTx(db, func(tx *sql.Tx) error {
		// The order's own row decides the race with its expiry.
		err := tx.QueryRow("UPDATE orders SET status = 'paid' WHERE id = ? AND status = 'open' RETURNING id", id).Scan(&id)
		if errors.Is(err, sql.ErrNoRows) {
			return nil // The order has already expired.
		} else if err != nil {
			return err
		}
		fmt.Printf("  order %d is paid\n", id)
		_, err = node.CancelTx(ctx, tx, fmt.Sprint("order/", id))
		return err
	})
}

func inTx(db *sql.DB, fn func(*sql.Tx) error) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	if err := fn(tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}
