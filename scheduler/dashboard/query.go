package dashboard

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// A scope is where tasks live. A process's task and a cluster's may share a name.
type scope string

const (
	anywhere  scope = ""
	inProcess scope = "process"
	inCluster scope = "cluster"
)

// ref returns the query string that selects a task, or "" for an unnamed task. The page
// uses it in place of the name, because JSON cannot carry a name that is not UTF-8, and
// a URL's path cannot carry a name such as "..".
func (s scope) ref(name string) string {
	if name == "" {
		return ""
	}
	return "task=" + url.QueryEscape(name) + "&scope=" + string(s)
}

// query holds the parameters that select tasks and runs.
type query struct {
	task    string // an exact name
	search  string // part of a name or group
	outcome string
	limit   int
	process bool // whether the scope includes this process
	cluster bool // whether the scope includes the cluster, and there is one
}

func (d *Dashboard) parseQuery(r *http.Request) (query, error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return query{}, statusErrorf(http.StatusBadRequest, "query: %w", err)
	}
	where := scope(values.Get("scope"))
	if where != anywhere && where != inProcess && where != inCluster {
		return query{}, statusErrorf(http.StatusBadRequest, "scope %q is neither process nor cluster", where)
	}
	outcome := values.Get("outcome")
	// A misspelt outcome is refused, because an empty list would suggest that no run had
	// it.
	if outcome != "" && !slices.Contains(allOutcomes, outcome) {
		return query{}, statusErrorf(http.StatusBadRequest, "outcome %q is not one of %s", outcome, strings.Join(allOutcomes, ", "))
	}
	limit := defaultLimit
	if text := values.Get("limit"); text != "" {
		if limit, err = strconv.Atoi(text); err != nil || limit < 0 {
			return query{}, statusErrorf(http.StatusBadRequest, "limit %q is not a whole number from 0", text)
		}
	}
	return query{
		task:    values.Get("task"),
		search:  strings.TrimSpace(values.Get("q")),
		outcome: outcome,
		limit:   min(limit, maxLimit),
		process: where != inCluster,
		cluster: where != inProcess && d.node != nil,
	}, nil
}

// matches reports whether q selects the task with that name and group.
func (q query) matches(name, group string) bool {
	if q.task != "" {
		return name == q.task
	}
	return q.search == "" || containsFold(name, q.search) || containsFold(group, q.search)
}

// containsFold reports whether s contains part, ignoring case. Unlike strings.ToLower it
// does not allocate, which matters in a search of a million names.
func containsFold(s, part string) bool {
	for ; len(s) >= len(part); s = s[1:] {
		if strings.EqualFold(s[:len(part)], part) {
			return true
		}
	}
	return false
}
