package dashboard

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tickwheel/tickwheel/scheduler"
)

// Bounds on requests and replies.
const (
	defaultLimit = 100
	maxLimit     = 1000
	maxBody      = 64 << 10
	maxMessage   = 2 << 10
	maxStack     = 8 << 10
)

// An endpoint returns a value to send as JSON, or nil for no content.
type endpoint func(*Dashboard, *http.Request) (any, error)

// serveJSON calls the endpoint and writes its reply or its error.
func (d *Dashboard) serveJSON(w http.ResponseWriter, r *http.Request, serve endpoint) {
	switch reply, err := serve(d, r); {
	case err != nil:
		writeError(w, err)
	case reply == nil:
		w.WriteHeader(http.StatusNoContent)
	default:
		writeJSON(w, http.StatusOK, reply)
	}
}

func writeJSON(w http.ResponseWriter, status int, reply any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	// Encode fails only when the client has disconnected.
	_ = json.NewEncoder(w).Encode(reply)
}

// A statusError is an error with an HTTP status. Any other error is a 500.
type statusError struct {
	error
	status int
}

func statusErrorf(status int, format string, args ...any) error {
	return statusError{fmt.Errorf(format, args...), status}
}

func writeError(w http.ResponseWriter, err error) {
	withStatus := statusError{status: http.StatusInternalServerError}
	errors.As(err, &withStatus)
	writeJSON(w, withStatus.status, map[string]string{"error": clip(err.Error(), maxMessage)})
}

func refuseMethod(w http.ResponseWriter, allowed string) {
	w.Header().Set("Allow", allowed)
	writeError(w, statusErrorf(http.StatusMethodNotAllowed, "this route takes only %s", allowed))
}

// instant is a time in JSON. The zero time is written as null, and years after 9999 are
// allowed, which [time.Time] refuses.
type instant struct{ time.Time }

// instant puts t in the scheduler's zone. A cluster's times keep the cluster's zone.
func (d *Dashboard) instant(t time.Time) instant {
	return instant{t.In(d.scheduler.Location())}
}

func (t instant) MarshalJSON() ([]byte, error) {
	if t.IsZero() {
		return []byte("null"), nil
	}
	return strconv.AppendQuote(nil, t.Format(time.RFC3339Nano)), nil
}

// messageAndStack returns an error's message, and the stack if it is a panic.
func messageAndStack(err error) (message, stack string) {
	if err == nil {
		return "", ""
	}
	if panicked, ok := errors.AsType[*scheduler.PanicError](err); ok {
		stack = string(panicked.Stack)
	}
	// fmt.Sprint is used because it recovers if the Error method panics.
	return clip(fmt.Sprint(err), maxMessage), clip(stack, maxStack)
}

// clip shortens text to about n bytes, in a copy that lets the rest be freed.
func clip(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return strings.ToValidUTF8(text[:n], "") + "…"
}
