package xxljob

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"io/fs"
	"net/http"
	"path"
)

// maxBody limits the size of a request. The Java executor has the same limit.
const maxBody = 5 << 20

// ServeHTTP answers the admin. Only the last element of the path names the route, so the executor
// works under any prefix, stripped or not. As the protocol demands, the HTTP status is always 200
// and a failure is reported in the body.
func (e *Executor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply := envelope{status: status{Code: codeSuccess}}
	if page, err := e.serve(w, r); err != nil {
		reply.status = status{codeFailure, html.EscapeString(clip(err.Error()))}
	} else {
		reply.Content, reply.Data = page, page
	}
	w.Header().Set("Content-Type", contentType)
	// Encode fails only if the admin has disconnected.
	_ = json.NewEncoder(w).Encode(reply)
}

func (e *Executor) serve(w http.ResponseWriter, r *http.Request) (*logPage, error) {
	if err := e.authorize(r.Header); err != nil {
		return nil, err
	}
	if r.Method != http.MethodPost {
		return nil, errors.New("the method must be POST")
	}
	if r.Body == nil {
		r.Body = http.NoBody
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		return nil, err
	}
	switch route := path.Base(r.URL.Path); route {
	case "beat":
		return nil, e.beat()
	case "idleBeat":
		return nil, withJob(body, e.idleBeat)
	case "kill":
		return nil, withJob(body, e.kill)
	case routeRun, routeTrigger:
		req, err := decode[runRequest](body)
		if err != nil {
			return nil, err
		}
		return nil, e.accept(route, req)
	case "log":
		return e.log(body)
	default:
		return nil, fmt.Errorf("there is no route %q", route)
	}
}

func (e *Executor) authorize(header http.Header) error {
	// Comparing digests hides the token's length too.
	got, want := sha256.Sum256([]byte(header.Get(tokenHeader))), sha256.Sum256([]byte(e.cfg.Token))
	if e.cfg.Token != "" && subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
		return errors.New("the access token is wrong")
	}
	if name := header.Get(appNameHeader); name != "" && name != e.cfg.AppName {
		return fmt.Errorf("this executor does not serve the app %q", name)
	}
	return nil
}

func decode[T any](body []byte) (req T, err error) {
	if err := json.Unmarshal(body, &req); err != nil {
		return req, fmt.Errorf("malformed request: %w", err)
	}
	return req, nil
}

func withJob(body []byte, fn func(jobID int32) error) error {
	req, err := decode[jobRequest](body)
	if err != nil {
		return err
	}
	if req.JobID == nil {
		return errors.New("malformed request: no jobId")
	}
	return fn(*req.JobID)
}

// beat fails after Shutdown, so that FAILOVER passes over an address that the admin still lists.
func (e *Executor) beat() error {
	if e.isClosing() {
		return errShutdown
	}
	return nil
}

func (e *Executor) log(body []byte) (*logPage, error) {
	req, err := decode[logRequest](body)
	if err != nil {
		return nil, err
	}
	if req.LogID == nil {
		return nil, errors.New("malformed request: no logId")
	}
	// The run's state is read before its log. In the other order, the run could write its
	// last lines in between, and the page would be marked as the end without them.
	ended := !e.isLive(*req.LogID)
	page, err := e.logs.read(*req.LogID, int(req.From), ended)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if !e.cfg.adminAtLeast(2, 4, 1) {
		page.Content = logEscaper.Replace(page.Content)
	}
	return &page, nil
}
