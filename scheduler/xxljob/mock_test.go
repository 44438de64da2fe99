package xxljob

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler"
)

// The mock admin shares no type or constant with the executor, and reads JSON keys in their exact case.

const (
	token         = "s3cret"
	app           = "billing"
	dispatched    = 1798761600123
	realTimeLimit = 2 * time.Minute // for the tests in real time
)

type object = map[string]any

// A dialect is how one range of admin versions speaks.
type dialect struct {
	version, prefix, payloadKey, startRoute, timeKey, beatBody string

	nestedResult, listedCallbacks, appHeader, escapesLogs bool
}

var (
	v22 = dialect{version: "2.2.0", prefix: "/xxl-job-admin", payloadKey: "content", startRoute: "run", timeKey: "logDateTim", nestedResult: true}
	v23 = dialect{version: "2.3.0", prefix: "/xxl-job-admin", payloadKey: "content", startRoute: "run", timeKey: "logDateTim", beatBody: `""`}
	v32 = dialect{version: "3.2.0", prefix: "/xxl-job-admin", payloadKey: "content", startRoute: "run", timeKey: "logDateTim", beatBody: `""`, escapesLogs: true}
	v34 = dialect{version: "3.4.2", payloadKey: "data", startRoute: "run", timeKey: "logDateTim", escapesLogs: true}
	v35 = dialect{version: "3.5.0-SNAPSHOT", payloadKey: "data", startRoute: "trigger", timeKey: "logDateTime", listedCallbacks: true, appHeader: true, escapesLogs: true}

	dialects = []dialect{v22, v23, v32, v34, v35}
)

type outcome struct {
	code int
	msg  string
}

type mockAdmin struct {
	dialect
	t testing.TB

	mu        sync.Mutex
	down      bool
	refusedID int64 // a batch with this run is refused
	calls     []string
	registry  map[string]bool
	results   map[int64]outcome
}

func newAdmin(t testing.TB, d dialect) *mockAdmin {
	return &mockAdmin{dialect: d, t: t, registry: map[string]bool{}, results: map[int64]outcome{}}
}

func locked[T any](a *mockAdmin, get func() T) T {
	a.mu.Lock()
	defer a.mu.Unlock()
	return get()
}

func (a *mockAdmin) setDown(down bool) { locked(a, func() bool { a.down = down; return down }) }
func (a *mockAdmin) seen() string {
	return locked(a, func() string { return strings.Join(a.calls, " ") })
}
func (a *mockAdmin) stored() map[int64]outcome {
	return locked(a, func() map[int64]outcome { return maps.Clone(a.results) })
}

func (a *mockAdmin) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	route, ok := strings.CutPrefix(r.URL.Path, a.prefix+"/api/")
	a.calls = append(a.calls, route)
	if !ok || a.down {
		http.NotFound(w, r)
		return
	}
	reply := object{"code": 200, "msg": nil, a.payloadKey: nil}
	if refusal := a.take(route, r); refusal != "" {
		reply = object{"code": 500, "msg": refusal}
	}
	assert.NoError(a.t, json.NewEncoder(w).Encode(reply))
}

func (a *mockAdmin) take(route string, r *http.Request) (refusal string) {
	assert.Equal(a.t, "POST application/json;charset=UTF-8", r.Method+" "+r.Header.Get("Content-Type"))
	if r.Header.Get("XXL-JOB-ACCESS-TOKEN") != token || a.appHeader && r.Header.Get("XXL-JOB-APPNAME") != app {
		return "The access token is wrong."
	}
	body := json.NewDecoder(r.Body)
	switch route {
	case "registry", "registryRemove":
		var entry map[string]string
		if body.Decode(&entry) != nil || entry["registryGroup"] != "EXECUTOR" || entry["registryKey"] != app || entry["registryValue"] == "" {
			return "Illegal Argument."
		}
		a.registry[entry["registryValue"]] = route == "registry"
		return ""
	case "callback":
		return a.store(body)
	}
	return "no such route"
}

func (a *mockAdmin) store(body *json.Decoder) (refusal string) {
	var items []object
	var err error
	body.UseNumber()
	if a.listedCallbacks {
		var list map[string][]object
		err = body.Decode(&list)
		items = list["callbackList"]
	} else {
		err = body.Decode(&items)
	}
	if err != nil || len(items) == 0 {
		return "the request data is invalid"
	}
	for _, item := range items {
		if number(item["logId"]) == a.refusedID {
			return "cannot store the message"
		}
	}
	for _, item := range items {
		code, msg := item["handleCode"], item["handleMsg"]
		if a.nestedResult {
			nested, _ := item["executeResult"].(object)
			code, msg = nested["code"], nested["msg"]
		}
		text, _ := msg.(string)
		id := number(item["logId"])
		assert.Contains(a.t, []int64{200, 500, 502}, number(code))
		assert.NotZero(a.t, number(item[a.timeKey]))
		assert.LessOrEqual(a.t, len(text), 15000)
		assert.NotContains(a.t, a.results, id, "a second result")
		a.results[id] = outcome{int(number(code)), text}
	}
	return ""
}

func number(v any) int64 {
	n, _ := v.(json.Number)
	i, _ := n.Int64()
	return i
}

// inProcess connects clients to handlers by host name, without a network, so that tests can run in virtual time.
type inProcess map[string]http.Handler

func (hosts inProcess) client() *http.Client { return &http.Client{Transport: hosts} }

func (hosts inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	h := hosts[r.URL.Host]
	if h == nil {
		return nil, fmt.Errorf("no route to %s", r.URL.Host)
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// A fixture is a scheduler, an executor and a mock admin that drives it.
type fixture struct {
	*Executor
	t       *testing.T
	admin   *mockAdmin
	hosts   inProcess
	client  *http.Client
	logged  syncBuffer
	release chan struct{} // closed at the end of the test, for handlers that ignore their context
}

type setup struct {
	dialect   dialect // default 3.4
	scheduler scheduler.Config
	config    Config // the required fields are filled in
}

// inVirtualTime runs test in virtual time, with a fixture whose executor has not been started.
func inVirtualTime(t *testing.T, s setup, test func(t *testing.T, r *fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newFixture(t, s)) })
}

func newFixture(t *testing.T, s setup) *fixture {
	r := &fixture{t: t, admin: newAdmin(t, cmp.Or(s.dialect, v34)), release: make(chan struct{})}
	r.hosts = inProcess{"admin": r.admin}
	r.client = r.hosts.client()
	cfg := s.config
	if cfg.Admins == nil {
		cfg.Admins = []string{"http://admin" + r.admin.prefix}
	}
	cfg.AppName, cfg.Address, cfg.Dir = app, cmp.Or(cfg.Address, "http://executor/"), cmp.Or(cfg.Dir, t.TempDir())
	cfg.Client = cmp.Or(cfg.Client, r.client)
	if !cfg.AllowWeakToken {
		cfg.Token = token
	}
	s.scheduler.Logger = slog.New(slog.NewTextHandler(&r.logged, nil))
	var err error
	r.Executor, err = New(scheduler.New(s.scheduler), cfg)
	require.NoError(t, err)
	r.hosts["executor"] = r.Executor
	t.Cleanup(func() {
		close(r.release)
		// The test's context has ended, so Shutdown interrupts the remaining runs.
		_ = r.Shutdown(t.Context())
		assert.NoError(t, r.scheduler.Shutdown(context.Background()))
	})

	r.handle("ok", func(context.Context, Run) error { return nil })
	r.handle("ignoresContext", func(context.Context, Run) error { <-r.release; return nil })
	r.handle("sleep", func(ctx context.Context, run Run) error {
		d, err := time.ParseDuration(run.Param)
		select {
		case <-time.After(d):
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return r
}

func (r *fixture) handle(name string, fn handler) { require.NoError(r.t, r.Handle(name, fn)) }

// send posts a body as the admin would, and returns the reply's outcome and payload.
func (r *fixture) send(route, body string, edits ...func(*http.Request)) (outcome, object) {
	r.t.Helper()
	req, err := http.NewRequest(http.MethodPost, strings.TrimSuffix(r.cfg.Address, "/")+"/"+route, strings.NewReader(body))
	require.NoError(r.t, err)
	req.Header.Set("XXL-JOB-ACCESS-TOKEN", token)
	if r.admin.appHeader {
		req.Header.Set("XXL-JOB-APPNAME", app)
	}
	for _, edit := range edits {
		edit(req)
	}
	resp, err := r.client.Do(req)
	require.NoError(r.t, err)
	defer resp.Body.Close()
	require.Equal(r.t, http.StatusOK, resp.StatusCode)
	data, err := io.ReadAll(resp.Body)
	require.NoError(r.t, err)
	var reply object
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	require.NoError(r.t, decoder.Decode(&reply))
	payload, _ := reply[r.admin.payloadKey].(object)
	require.True(r.t, route == "log" || payload == nil, "only log may have an object as its payload")
	msg, _ := reply["msg"].(string)
	return outcome{int(number(reply["code"])), msg}, payload
}

func (r *fixture) call(route string, message object) outcome {
	r.t.Helper()
	reply, _ := r.send(route, encode(r.t, message))
	return reply
}

func encode(t *testing.T, message object) string {
	body, err := json.Marshal(message)
	require.NoError(t, err)
	return string(body)
}

// runOf returns a request for a run of job 1; more holds further keys and values.
func runOf(logID int64, handler string, more ...any) object {
	req := object{
		"jobId": 1, "logId": logID, "logDateTime": int64(dispatched), "executorHandler": handler, "glueType": "BEAN",
		"executorBlockStrategy": "SERIAL_EXECUTION", "executorTimeout": 0, "broadcastIndex": 0, "broadcastTotal": 1,
	}
	for i := 0; i < len(more); i += 2 {
		req[more[i].(string)] = more[i+1]
	}
	return req
}

func (r *fixture) offer(logID int64, handler string, more ...any) outcome {
	r.t.Helper()
	return r.call(r.admin.startRoute, runOf(logID, handler, more...))
}

// run offers a run that must be accepted.
func (r *fixture) run(logID int64, handler string, more ...any) {
	r.t.Helper()
	require.Equal(r.t, success, r.offer(logID, handler, more...))
}

func (r *fixture) page(logID int64, from int) logPage {
	r.t.Helper()
	reply, payload := r.send("log", encode(r.t, object{"logId": logID, r.admin.timeKey: int64(dispatched / 1000 * 1000), "fromLineNum": from}))
	require.Equal(r.t, success, reply)
	require.EqualValues(r.t, from, number(payload["fromLineNum"]))
	content := payload["logContent"].(string)
	if r.admin.escapesLogs {
		content = html.EscapeString(content)
	}
	require.NotContains(r.t, content, "<", "markup reached the page")
	return logPage{from, int(number(payload["toLineNum"])), html.UnescapeString(content), payload["isEnd"].(bool)}
}

var success = outcome{code: 200}

func failure(msg string) outcome { return outcome{500, msg} }

// expect waits until all goroutines are blocked, and checks all the results that the admin has.
func (r *fixture) expect(want map[int64]outcome) {
	r.t.Helper()
	synctest.Wait()
	if len(want) == 0 {
		require.Empty(r.t, r.admin.stored())
	} else {
		require.Equal(r.t, want, r.admin.stored())
	}
}

// await waits in real time for one result.
func (r *fixture) await(logID int64) outcome {
	r.t.Helper()
	eventually(r.t, func() bool { return r.admin.stored()[logID].code != 0 })
	return r.admin.stored()[logID]
}

func eventually(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(realTimeLimit); !done(); time.Sleep(5 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "the condition did not hold in time")
	}
}
