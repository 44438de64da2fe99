package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
)

// A standIn replaces the admin: it prints and accepts whatever the executor sends.
type standIn struct {
	*httptest.Server
	result chan struct{}
}

func startStandIn() *standIn {
	a := &standIn{result: make(chan struct{}, 1)}
	a.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Printf("admin got %s %s\n", r.URL.Path, body)
		fmt.Fprint(w, `{"code":200}`)
		if path.Base(r.URL.Path) == "callback" {
			select {
			case a.result <- struct{}{}:
			default:
			}
		}
	}))
	return a
}

// sendRun asks for one run, waits for its result and prints its log.
func (a *standIn) sendRun(ctx context.Context, executor, token string) error {
	_, err := call(executor+"/run", token, `{"jobId":1,"logId":1,"glueType":"BEAN","executorHandler":"demoJobHandler","executorParams":"hello"}`)
	if err != nil {
		return err
	}
	select {
	case <-a.result:
	case <-ctx.Done():
	}
	log, err := call(executor+"/log", token, `{"logId":1,"fromLineNum":1}`)
	fmt.Print(log)
	return err
}

func call(url, token, body string) (log string, err error) {
	req, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("XXL-JOB-ACCESS-TOKEN", token)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	var reply struct {
		Code int
		Msg  string
		Data struct{ LogContent string }
	}
	if err := json.NewDecoder(resp.Body).Decode(&reply); err != nil {
		return "", err
	}
	if reply.Code != 200 {
		return "", fmt.Errorf("%s: %s", url, reply.Msg)
	}
	return reply.Data.LogContent, nil
}
