// Bench measures tickwheel beside its peers, through their public APIs and with
// their default settings. Each measurement has a process of its own, the sides
// alternate, and the figures are medians.
//
// A full run rewrites the table in docs/performance.md and the chart beside it.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"time"
)

var (
	rounds  = flag.Int("rounds", 5, "measurements of each main side; the other peers get one")
	only    = flag.String("only", "", "measure only the `workload/side` pairs that match this regular expression")
	tiny    = flag.Bool("tiny", false, "run everything once at a thousandth of the size, to check that it works")
	limit   = flag.Duration("limit", 30*time.Second, "time after which a peer counts as not finishing")
	docs    = flag.String("docs", "../../docs", "`folder` that a full run writes its table and chart to")
	resume  = flag.String("resume", "", "save each measurement in this `file`, and skip those that it holds already")
	child   = flag.String("child", "", "measure one `workload/side` in this process and print its figures")
	profile = flag.String("cpuprofile", "", "with -child, write a CPU profile to this `file`")
)

// figures are the results of one measurement, by metric.
type figures map[string]float64

func (f figures) String() (text string) {
	for _, key := range slices.Sorted(maps.Keys(f)) {
		text += fmt.Sprintf(" %s=%s", key, number(f[key]))
	}
	return text
}

// results holds every measurement of each workload/side. A peer that did not finish has none.
type results map[string][]figures

// has reports whether a round needs no measurement of the pair.
func (all results) has(pair string, round int) bool {
	measured, tried := all[pair]
	return round < len(measured) || tried && len(measured) == 0
}

// loadResults returns what save wrote, or no results if there is no such file.
func loadResults(path string) (results, error) {
	all := results{}
	data, err := os.ReadFile(path)
	if path == "" || errors.Is(err, os.ErrNotExist) {
		return all, nil
	}
	if err != nil {
		return nil, err
	}
	return all, json.Unmarshal(data, &all)
}

// save replaces the file in one step, since the run may be interrupted at any time.
func (all results) save(path string) error {
	if path == "" {
		return nil
	}
	if err := os.WriteFile(path+".new", must(json.Marshal(all)), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	run := measureAll
	if *child != "" {
		run = measureHere
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func measureAll() error {
	filter, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	if *tiny {
		*rounds = 1
	}
	all, err := loadResults(*resume)
	if err != nil {
		return err
	}
	for round := range *rounds {
		for _, w := range workloads {
			for _, side := range w.sidesIn(round) {
				pair := w.name + "/" + side
				if !filter.MatchString(pair) || all.has(pair, round) {
					continue
				}
				got, err := measureInChild(pair, slices.Contains(w.sides, side))
				switch {
				case errors.Is(err, context.DeadlineExceeded):
					all[pair] = nil
					log.Printf("round %d/%d  %-28s did not finish in %v", round+1, *rounds, pair, *limit)
				case err != nil:
					return fmt.Errorf("%s: %w", pair, err)
				default:
					all[pair] = append(all[pair], got)
					log.Printf("round %d/%d  %-28s %v", round+1, *rounds, pair, got)
				}
				if err := all.save(*resume); err != nil {
					return err
				}
			}
		}
	}
	fmt.Print(all.tables())
	if *tiny || *only != "" {
		return nil
	}
	return all.publish(*docs)
}

func measureInChild(pair string, mainSide bool) (figures, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	allowed := *limit
	if mainSide {
		allowed *= 10
	}
	ctx, cancel := context.WithTimeout(context.Background(), allowed)
	defer cancel()
	cmd := exec.CommandContext(ctx, self, "-child", pair, "-tiny="+strconv.FormatBool(*tiny))
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		if !mainSide {
			err = errors.Join(err, ctx.Err())
		}
		return nil, err
	}
	var got figures
	return got, json.Unmarshal(out, &got)
}
