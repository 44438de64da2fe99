package xxljob

import (
	"html"
	"strings"
)

// The messages below serve every admin from 2.2 on. Admins ignore keys that they do not know,
// so where versions name a thing differently it is sent under each name.

const (
	tokenHeader   = "XXL-JOB-ACCESS-TOKEN"
	appNameHeader = "XXL-JOB-APPNAME"
	contentType   = "application/json;charset=UTF-8"

	routeRun     = "run"
	routeTrigger = "trigger" // what 3.5 calls run

	codeSuccess = 200
	codeFailure = 500
	codeTimeout = 502
)

// A status is the part of every reply, in either direction, that says how the call went.
type status struct {
	Code int    `json:"code"`
	Msg  string `json:"msg,omitempty"`
}

// An envelope is the executor's reply.
type envelope struct {
	status
	Content *logPage `json:"content,omitempty"` // before 3.3
	Data    *logPage `json:"data,omitempty"`
}

type runRequest struct {
	JobID          int32  `json:"jobId"`
	Handler        string `json:"executorHandler"`
	Param          string `json:"executorParams"`
	BlockStrategy  string `json:"executorBlockStrategy"`
	TimeoutSeconds int32  `json:"executorTimeout"`
	LogID          int64  `json:"logId"`
	LogDateTime    int64  `json:"logDateTime"`
	GlueType       string `json:"glueType"`
	GlueSource     string `json:"glueSource"`
	GlueUpdated    int64  `json:"glueUpdatetime"`
	Shard          int32  `json:"broadcastIndex"`
	Shards         int32  `json:"broadcastTotal"`
}

type jobRequest struct {
	JobID *int32 `json:"jobId"`
}

// A logRequest also carries a time, under one of two names. Logs are found by their id alone.
type logRequest struct {
	LogID *int64 `json:"logId"`
	From  int32  `json:"fromLineNum"`
}

type logPage struct {
	From    int    `json:"fromLineNum"`
	To      int    `json:"toLineNum"`
	Content string `json:"logContent"`
	IsEnd   bool   `json:"isEnd"`
}

type registration struct {
	Group   string `json:"registryGroup"`
	AppName string `json:"registryKey"`
	Address string `json:"registryValue"`
}

type callback struct {
	LogID         int64  `json:"logId"`
	LogDateTim    int64  `json:"logDateTim"` // before 3.5
	LogDateTime   int64  `json:"logDateTime"`
	ExecuteResult status `json:"executeResult"` // 2.2
	HandleCode    int    `json:"handleCode"`
	HandleMsg     string `json:"handleMsg"`
}

// A callbackList is how 3.5 takes callbacks. Earlier admins take a plain array, and neither takes both.
type callbackList struct {
	Callbacks []callback `json:"callbackList"`
}

func (r result) callback() callback {
	// The message is escaped, because the admin's pages show it as HTML.
	msg := html.EscapeString(r.Msg)
	return callback{r.LogID, r.LogDateTime, r.LogDateTime, status{r.Code, msg}, r.Code, msg}
}

// maxMessage is the length at which the admin cuts a message, perhaps inside an escape.
const maxMessage = 15000

// clip shortens msg so that it fits the admin's limit once escaped.
func clip(msg string) string {
	const more = "..."
	size := len(more)
	for i, r := range msg {
		if size += len(html.EscapeString(string(r))); size > maxMessage {
			return msg[:i] + more
		}
	}
	return msg
}

// logEscaper makes text safe inside the log page's element. It leaves quotes alone,
// which are harmless there, so that most lines read well even if the admin escapes them again.
var logEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
