// Command cluster starts three nodes as processes on one SQLite file, gives them a
// task of six shards, kills one node, and shows its shards move to the others.
// Across hosts the only difference is durable.Postgres or durable.MySQL.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/scheduler/durable/sqlite"
	"github.com/tickwheel/tickwheel/trigger"
)

const (
	shards = 6
	lease  = 2 * time.Second
)

func main() {
	name := flag.String("node", "", "be this node, until standard input is closed")
	path := flag.String("db", "", "the node's database `file`")
	flag.Parse()
	var err error
	if *name != "" {
		err = join(*name, *path, work)
	} else {
		err = demonstrate()
	}
	if err != nil {
		log.Fatal(err)
	}
}

// join makes this process a node for as long as fn takes.
func join(name, path string, fn func(context.Context, *durable.Node) error) error {
	ctx := context.Background()
	db, err := sqlite.Open(path)
	if err != nil {
		return err
	}
	defer db.Close()
	s := scheduler.New(scheduler.Config{})
	node, err := durable.Open(ctx, s, durable.SQLite(db), durable.Config{Node: name, Lease: lease})
	if err != nil {
		return err
	}
	return errors.Join(fn(ctx, node), node.Shutdown(ctx), s.Shutdown(ctx))
}

// work is what every replica does. All of them schedule the same key, so the cluster has
// one task.
func work(ctx context.Context, node *durable.Node) error {
	settle, err := durable.Handle(node, "settle", func(context.Context, struct{}) error {
		time.Sleep(time.Second) // settle the accounts whose id % run.Shards == run.Shard
		return nil
	}, durable.Shards(shards))
	if err != nil {
		return err
	}
	every := trigger.StartAfter(trigger.FixedDelay(300*time.Millisecond), time.Second)
	if err := settle.Schedule(ctx, "settle", every, struct{}{}); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

func demonstrate() error {
	dir, err := os.MkdirTemp("", "tickwheel")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "cluster.db")
	self, err := os.Executable()
	if err != nil {
		return err
	}
	processes := make(map[string]*os.Process)
	for _, name := range []string{"a", "b", "c"} {
		cmd := exec.Command(self, "-node", name, "-db", path)
		cmd.Stderr = os.Stderr
		stdin, err := cmd.StdinPipe()
		if err != nil {
			return err
		}
		if err := cmd.Start(); err != nil {
			return err
		}
		defer func() {
			stdin.Close()
			// The error is ignored, because one of the nodes is killed on purpose.
			_ = cmd.Wait()
		}()
		processes[name] = cmd.Process
	}
	return join("observer", path, func(ctx context.Context, node *durable.Node) error { return observe(ctx, node, processes) })
}

// observe prints who has which shard. It kills a node during the second firing,
// and returns during the third.
func observe(ctx context.Context, node *durable.Node, processes map[string]*os.Process) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var shown, killed string
	for ; ; time.Sleep(50 * time.Millisecond) {
		task, err := node.Task(ctx, "settle")
		if err != nil && !errors.Is(err, durable.ErrNotFound) {
			return err
		}
		line := owners(task)
		if line == "" || line == shown {
			continue
		}
		shown = line
		fmt.Println(line)
		switch {
		case task.Runs >= 2 && killed == "":
			killed = task.Active[0].Node
			fmt.Printf("killing node %s; its lease runs out within %v\n", killed, lease)
			if err := processes[killed].Kill(); err != nil {
				return err
			}
		case task.Runs >= 3:
			return nil
		}
	}
}

// owners describes the unfinished shards, once each has a node.
func owners(task durable.TaskInfo) (line string) {
	for _, run := range task.Active {
		if run.Node == "" {
			return ""
		}
		if line == "" {
			line = fmt.Sprintf("firing %d:", task.Runs)
		}
		line += fmt.Sprintf("  shard %d on %s", run.Shard, run.Node)
	}
	return line
}
