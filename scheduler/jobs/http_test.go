package jobs_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/jobs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func ExampleHTTP() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Println(r.Method, r.URL, string(body))
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer server.Close()
	ctx := context.Background()
	s := scheduler.New(scheduler.Config{})
	defer s.Shutdown(ctx) //nolint:errcheck // ctx never expires

	req, _ := http.NewRequest(http.MethodPost, server.URL+"/reindex", strings.NewReader("all"))
	task, _ := s.After(0, jobs.HTTP(nil, req), scheduler.Retry(scheduler.RetryPolicy{Attempts: 2, Delay: time.Millisecond}))
	fmt.Println("failed:", task.Wait(ctx) != nil)
	// Output:
	// POST /reindex all
	// POST /reindex all
	// failed: true
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func post(t *testing.T, address string, body io.Reader) *http.Request {
	t.Helper()
	req, err := http.NewRequest(http.MethodPost, address, body)
	require.NoError(t, err)
	return req
}

func TestHTTPSendsTheSameRequestEveryTime(t *testing.T) {
	seen := make(chan string, 8)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/old" {
			http.Redirect(w, r, "/new", http.StatusTemporaryRedirect)
			return
		}
		body, _ := io.ReadAll(r.Body)
		seen <- fmt.Sprintf("%s %d %s", r.Header.Get("X-Kind"), r.ContentLength, body)
	})
	for want, body := range map[string]io.Reader{
		"a 0 ":            nil,
		"a 8 seekable":    strings.NewReader("seekable"),
		"a 10 only once.": iotest.OneByteReader(strings.NewReader("only once.")),
	} {
		req := post(t, server.URL+"/old", body)
		req.Header.Set("X-Kind", "a")
		job := jobs.HTTP(server.Client(), req)
		req.Header.Set("X-Kind", "changed later")
		var runs sync.WaitGroup
		for range cap(seen) {
			runs.Go(func() { assert.NoError(t, job(t.Context())) })
		}
		runs.Wait()
		require.Len(t, seen, cap(seen))
		for range cap(seen) {
			require.Equal(t, want, <-seen)
		}
	}
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

type replyBody struct {
	*strings.Reader
	closed bool
}

func (b *replyBody) Close() error { b.closed = true; return nil }

func TestHTTPDrainsAndClosesTheReplyAndChecksItsStatus(t *testing.T) {
	for status, ok := range map[int]bool{200: true, 204: true, 299: true, 304: false, 404: false, 500: false} {
		body := &replyBody{Reader: strings.NewReader(strings.Repeat("x", 1<<20))}
		client := &http.Client{Transport: transport(func(*http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: status, Body: body}, nil
		})}
		err := jobs.HTTP(client, post(t, "http://127.0.0.1/", nil))(t.Context())
		require.Equal(t, ok, err == nil, "status %d: %v", status, err)
		require.Zero(t, body.Len())
		require.True(t, body.closed)
	}
}

func TestHTTPStopsReadingAnEndlessReply(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		chunk := make([]byte, 1<<16)
		for err := error(nil); err == nil; {
			_, err = w.Write(chunk)
		}
	})
	require.NoError(t, jobs.HTTP(server.Client(), post(t, server.URL, nil))(t.Context()))
}

func TestHTTPFailsOnAReplyCutShort(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "10") })
	require.ErrorIs(t, jobs.HTTP(server.Client(), post(t, server.URL, nil))(t.Context()), io.ErrUnexpectedEOF)
}

func TestHTTPKeepsCredentialsOutOfErrors(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.URL.String()+r.Header.Get("Authorization"), http.StatusForbidden)
	})
	host := server.Listener.Addr().String()
	req := post(t, "http://s3cret:s3cret@"+host+"/hooks/s3cret?key=s3cret#s3cret", strings.NewReader("s3cret"))
	req.Header.Set("Authorization", "Bearer s3cret")
	require.EqualError(t, jobs.HTTP(server.Client(), req)(t.Context()), "jobs: POST "+host+": status 403 Forbidden")

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	err := jobs.HTTP(server.Client(), req)(ended)
	require.EqualError(t, err, "jobs: POST "+host+": context canceled")
	require.ErrorIs(t, err, context.Canceled)

	redirects := &http.Client{Transport: transport(func(r *http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusFound, Header: http.Header{"Location": {"https://:port" + r.URL.RequestURI()}}}, nil
	})}
	require.EqualError(t, jobs.HTTP(redirects, req)(t.Context()), "jobs: POST "+host+": failed to parse Location header")

	fetchesToken := &http.Client{Transport: transport(func(*http.Request) (*http.Response, error) {
		return nil, &url.Error{Op: "Post", URL: "/token?secret=s3cret", Err: io.EOF}
	})}
	require.EqualError(t, jobs.HTTP(fetchesToken, req)(t.Context()), "jobs: POST "+host+": EOF")
}

func TestHTTPWithABadRequestFailsPermanently(t *testing.T) {
	for want, req := range map[string]*http.Request{
		"needs a request":  nil,
		"with a URL":       {},
		"body: bad sector": post(t, "http://127.0.0.1/", iotest.ErrReader(errors.New("bad sector"))),
	} {
		err := jobs.HTTP(nil, req)(t.Context())
		require.ErrorContains(t, err, want)
		require.ErrorIs(t, err, scheduler.ErrPermanent)
	}
}
