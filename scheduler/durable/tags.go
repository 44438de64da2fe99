package durable

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
)

// A taggedTask is what a field's tag says beside its job, its trigger and its policies.
type taggedTask struct {
	options []Option
	group   string
}

// A tagOption is the meaning of one of tagKeys.
type tagOption func(*taggedTask)

// tagKeys are the keys that package tags leaves to an engine.
var tagKeys = map[string]func(value string) (tagOption, error){
	"group": func(value string) (tagOption, error) {
		return func(t *taggedTask) { t.group = value }, nil
	},
	"concurrency": func(value string) (tagOption, error) {
		if n, err := strconv.Atoi(value); err != nil || n != 1 {
			return nil, errors.New("the firings of a durable task never overlap, so it can only be 1; shards split one firing")
		}
		return asTag(Option{})
	},
	"limit": func(string) (tagOption, error) {
		return nil, errors.New("a limit belongs to a handler, so give Limit to Handle; a count of firings belongs in the trigger")
	},
	"shards":   numberTag(Shards, 1, state.MaxShards),
	"priority": numberTag(Priority, -state.MaxPriority, state.MaxPriority),
	"shardParams": func(value string) (tagOption, error) {
		params, err := parseShardParams(value)
		if err != nil {
			return nil, err
		}
		return asTag(ShardParams(params...))
	},
	"nodes": func(value string) (tagOption, error) { return asTag(OnNodes(splitList(value)...)) },
	"broadcast": func(value string) (tagOption, error) {
		switch on, err := strconv.ParseBool(strings.ToLower(value)); {
		case err != nil:
			return nil, errors.New("want true or false")
		case on:
			return asTag(Broadcast())
		}
		return asTag(Option{})
	},
}

// asTag checks an option by itself, so that a mistake is reported with its key.
func asTag(option Option) (tagOption, error) {
	_, err := defaultOptions().with([]Option{option})
	return func(t *taggedTask) { t.options = append(t.options, option) }, err
}

func numberTag(option func(int) Option, least, most int) func(string) (tagOption, error) {
	return func(value string) (tagOption, error) {
		n, err := strconv.Atoi(value)
		if err != nil || n < least || n > most {
			return nil, fmt.Errorf("want a whole number from %d to %d", least, most)
		}
		return asTag(option(n))
	}
}

// splitList returns the items between commas, without the space around them.
func splitList(value string) (items []string) {
	for item := range strings.SplitSeq(strings.TrimSuffix(value, ","), ",") {
		items = append(items, strings.TrimSpace(item))
	}
	return items
}

var numberedParam = regexp.MustCompile(`^(\d+)\s*=\s*(.*)$`)

// parseShardParams reads "Beijing,Shanghai", or ElasticJob's "0=Beijing,1=Shanghai" in any order.
func parseShardParams(value string) ([]string, error) {
	items := splitList(value)
	params, given := make([]string, len(items)), make([]bool, len(items))
	isNumbered := numberedParam.MatchString(items[0])
	for shard, item := range items {
		match := numberedParam.FindStringSubmatch(item)
		switch {
		case item == "":
			return nil, errors.New("a parameter is empty")
		case isNumbered != (match != nil):
			return nil, errors.New("number every parameter, as in 0=Beijing,1=Shanghai, or none")
		case isNumbered:
			var err error
			if shard, err = strconv.Atoi(match[1]); err != nil || shard >= len(items) || given[shard] {
				return nil, fmt.Errorf("want each number from 0 to %d once", len(items)-1)
			}
			item = match[2]
		}
		params[shard], given[shard] = item, true
	}
	return params, nil
}
