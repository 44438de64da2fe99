package dashboard

import (
	"fmt"
	"net/http"
	"time"

	"github.com/tickwheel/tickwheel/trigger"
)

const previewFirings = 5

type previewReply struct {
	Trigger     string    `json:"trigger"`
	Description string    `json:"description"`
	Next        []instant `json:"next"`
}

// preview lists the first firings of a trigger attached now, if runs take no time.
func (d *Dashboard) preview(r *http.Request) (any, error) {
	q, err := d.parseQuery(r)
	if err != nil {
		return nil, err
	}
	t, err := parseTrigger(r.URL.Query().Get("trigger"))
	if err != nil {
		return nil, err
	}
	state := trigger.State{Start: time.Now(), Location: d.scheduler.Location()}
	if q.cluster && !q.process {
		state.Location = d.node.Location()
	}
	text := fmt.Sprint(t)
	reply := previewReply{Trigger: text, Description: describe(text), Next: []instant{}}
	for state.Runs < previewFirings {
		due, ok := t.Next(state)
		if !ok {
			break
		}
		reply.Next = append(reply.Next, instant{due.In(state.Location)})
		state.After, state.Started, state.Finished = due, due, due
		state.Runs++
	}
	return reply, nil
}

func parseTrigger(text string) (trigger.Trigger, error) {
	if len(text) > maxBody {
		return nil, statusErrorf(http.StatusBadRequest, "the trigger is longer than %d bytes", maxBody)
	}
	t, err := trigger.Parse(text)
	if err != nil {
		return nil, statusError{err, http.StatusBadRequest}
	}
	return t, nil
}
