// Command durable measures package durable beside River on one PostgreSQL server.
// Each measurement has a schema of its own, which is dropped afterwards.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
)

// A size says how much each measurement does.
type size struct {
	runs, rounds    int // a backlog to work off, and how often
	timed           int // runs whose lateness is taken
	stored          int // future tasks
	flood, handlers int // a backlog beside which another handler runs, and many handlers
	ahead, idle     time.Duration
	lease           time.Duration // of the node that is killed
}

var (
	full  = size{runs: 50_000, rounds: 11, timed: 1000, stored: 1_000_000, flood: 200_000, handlers: 200, ahead: 2 * time.Second, idle: 10 * time.Second, lease: 15 * time.Second}
	small = size{runs: 200, rounds: 1, timed: 10, stored: 2000, flood: 2000, handlers: 4, ahead: 100 * time.Millisecond, idle: 500 * time.Millisecond, lease: time.Second}

	server = flag.String("postgres", os.Getenv("TICKWHEEL_POSTGRES"), "the server's `URL`; default $TICKWHEEL_POSTGRES")
	ctx    = context.Background()
)

func main() {
	quick := flag.Bool("small", false, "use tiny sizes, which only show that the benchmark works")
	rounds := flag.Int("rounds", 0, "how often to repeat what is repeated; default 11")
	only := flag.String("only", "throughput,lateness,takeover,idle,stored,isolation,beside,handlers,throttles,spread", "the measurements to take")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this `file`")
	victim := flag.String("victim", "", "internal: be the node that is killed, in this schema")
	flag.Parse()
	if *server == "" {
		log.Fatal("name a PostgreSQL server with -postgres or TICKWHEEL_POSTGRES")
	}
	n := full
	if *quick {
		n = small
	}
	n.rounds = cmp.Or(*rounds, n.rounds)
	if *victim != "" {
		beVictim(schema(*victim), n)
	}
	if *profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}
	measurements := map[string]func(size){
		"throughput": throughput, "lateness": lateness, "takeover": takeover, "idle": idle, "stored": stored,
		"isolation": isolation, "beside": beside, "handlers": manyHandlers, "throttles": throttles, "spread": spread,
	}
	fmt.Printf("%d cores, %s\n", runtime.NumCPU(), runtime.Version())
	for name := range strings.SplitSeq(*only, ",") {
		measure, ok := measurements[strings.TrimSpace(name)]
		if !ok {
			check(fmt.Errorf("there is no measurement %q", name))
		}
		measure(n)
	}
}

func throughput(n size) {
	fmt.Printf("No-op runs per second, from a backlog of %d until all are recorded (median of %d)\n", n.runs, n.rounds)
	type side struct {
		name    string
		rate    func(schema) float64
		results []float64
	}
	var sides []*side
	for _, workers := range []int{defaultWorkers, 10_000} {
		name := fmt.Sprintf("tickwheel, %d workers", workers)
		sides = append(sides, &side{name: name, rate: func(s schema) float64 { return tickwheelRate(s, workers, n.runs) }})
	}
	for _, t := range riverTunings {
		sides = append(sides, &side{name: t.String(), rate: func(s schema) float64 { return riverRate(s, t, n.runs) }})
	}
	for round := range n.rounds {
		for i := range sides {
			side := sides[(round+i)%len(sides)] // so that none always goes first
			inSchema(func(s schema) { side.results = append(side.results, side.rate(s)) })
		}
	}
	for _, side := range sides {
		fmt.Printf("  %-36s %6.0f   (%.0f to %.0f)\n", side.name, middle(side.results), slices.Min(side.results), slices.Max(side.results))
	}
}

func lateness(n size) {
	fmt.Printf("Lateness of %d runs, each scheduled %v ahead by another client, 200 a second\n", n.timed, n.ahead)
	for _, system := range []struct {
		name  string
		start func(s schema, ran func(due time.Time)) (schedule func(due time.Time), stop func())
	}{{"tickwheel", tickwheelTimer}, {"River", riverTimer}} {
		inSchema(func(s schema) {
			results := make(chan time.Duration, n.timed)
			schedule, stop := system.start(s, func(due time.Time) { results <- time.Since(due) })
			defer stop()
			pace := time.Tick(5 * time.Millisecond)
			for range n.timed {
				<-pace
				schedule(time.Now().Add(n.ahead))
			}
			late := make([]time.Duration, n.timed)
			for i := range late {
				late[i] = (<-results).Round(10 * time.Microsecond)
			}
			slices.Sort(late)
			fmt.Printf("  %-10s least %v, p50 %v, p99 %v\n", system.name, late[0], late[len(late)/2], late[len(late)*99/100])
		})
	}
}

func middle(results []float64) float64 { return slices.Sorted(slices.Values(results))[len(results)/2] }

// check panics rather than exits, so that schemas are dropped.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
