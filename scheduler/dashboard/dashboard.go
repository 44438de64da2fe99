// Package dashboard is a console for a scheduler: one [http.Handler] that serves
// a page and the JSON behind it, with every asset embedded.
//
// It shows task names, errors and stacks to whoever can reach it, so mount it
// behind your own login. docs/operations.md describes the routes.
package dashboard

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
)

// Config configures a [Dashboard]. The zero Config is read-only.
type Config struct {
	// Node adds the cluster's tasks, history and nodes.
	Node *durable.Node

	// AllowActions reports whether a request may change tasks; nil allows none.
	// It is called for each action, and for GET /api/stats, which tells the page
	// whether to offer buttons.
	AllowActions func(*http.Request) bool

	// History is the number of recent runs kept in memory; default 1000. Tasks
	// share it fairly, so a frequent task does not push out a nightly one's runs.
	History int
}

// Dashboard is an [http.Handler] that works under any [http.StripPrefix].
type Dashboard struct {
	scheduler    *scheduler.Scheduler
	node         *durable.Node
	allowActions func(*http.Request) bool
	unsubscribe  func()
	history      *history
	chart        *chart
	origins      http.CrossOriginProtection
	scanning     chan struct{} // a semaphore: one request at a time walks all tasks, so many viewers use one core
}

// New returns a dashboard that records what s does from now until Close.
// With a nil s, it answers every request with an error that says so.
func New(s *scheduler.Scheduler, cfg Config) *Dashboard {
	if s == nil {
		return &Dashboard{unsubscribe: func() {}}
	}
	if cfg.History <= 0 {
		cfg.History = 1000
	}
	d := &Dashboard{
		scheduler:    s,
		node:         cfg.Node,
		allowActions: cfg.AllowActions,
		history:      &history{limit: cfg.History},
		chart:        &chart{},
		scanning:     make(chan struct{}, 1),
	}
	d.unsubscribe = s.Subscribe(d.observe)
	return d
}

func (d *Dashboard) observe(e scheduler.Event) {
	now := time.Now()
	d.chart.observe(e, now)
	d.history.observe(e, now)
}

// Close stops recording runs; the handler still answers. It may be called twice.
func (d *Dashboard) Close() {
	d.unsubscribe()
}

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

var queries = map[string]endpoint{
	"api/tasks":   (*Dashboard).listTasks,
	"api/runs":    (*Dashboard).listRuns,
	"api/nodes":   (*Dashboard).listNodes,
	"api/stats":   (*Dashboard).stats,
	"api/chart":   (*Dashboard).drawChart,
	"api/preview": (*Dashboard).preview,
}

// ServeHTTP serves the page, its assets and the JSON routes.
func (d *Dashboard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")

	// Routing is done by hand, because a ServeMux cleans paths. It would redirect a
	// request for a task named ".." to an address outside the prefix.
	path := strings.TrimPrefix(r.URL.Path, "/")
	switch isAction := strings.HasPrefix(path, actionPrefix); {
	case d.scheduler == nil:
		writeError(w, errors.New("dashboard: the scheduler is nil"))
	case isAction && r.Method == http.MethodPost:
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		d.serveJSON(w, r, (*Dashboard).act)
	case isAction:
		refuseMethod(w, "POST")
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		refuseMethod(w, "GET, HEAD")
	case queries[path] != nil:
		d.serveJSON(w, r, queries[path])
	case path == "":
		servePage(w, r)
	default:
		serveAsset(w, r, path)
	}
}

func (d *Dashboard) mayAct(r *http.Request) bool {
	return d.allowActions != nil && d.allowActions(r)
}

type statsReply struct {
	Now     instant `json:"now"`
	Zone    string  `json:"zone"`
	Tasks   int     `json:"tasks"`
	Queued  int     `json:"queued"`
	Running int     `json:"running"`
	Workers int     `json:"workers"`
	Paused  bool    `json:"paused"`
	Actions bool    `json:"actions"`
	Cluster bool    `json:"cluster"`
}

func (d *Dashboard) stats(r *http.Request) (any, error) {
	stats := d.scheduler.Stats()
	return statsReply{
		Now:     d.instant(time.Now()),
		Zone:    d.scheduler.Location().String(),
		Tasks:   stats.Tasks,
		Queued:  stats.Queued,
		Running: stats.Running,
		Workers: stats.Workers,
		Paused:  stats.Paused,
		Actions: d.mayAct(r),
		Cluster: d.node != nil,
	}, nil
}
