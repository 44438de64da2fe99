package xxljob

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// spoolVersion is the format that this release writes, and the newest that it reads.
const spoolVersion = 1

// A result is what the admin is adminVersion about one run. Its JSON form is the spool's format:
// changing it takes a new version, and every earlier version must stay readable.
type result struct {
	Version     int    `json:"version"`
	LogID       int64  `json:"logId"`
	LogDateTime int64  `json:"logDateTime"`
	Route       string `json:"route"` // "run" or "trigger": which generation of admin asked
	Code        int    `json:"code"`
	Msg         string `json:"msg"` // plain text
}

// A spool is a directory with one file, <logId>.json, for each result that no admin has taken.
type spool string

func (s spool) path(logID int64) string {
	return filepath.Join(string(s), strconv.FormatInt(logID, 10)+".json")
}

// save replaces the run's file in one step, so a crash leaves either the old result or the new.
func (s spool) save(r result) error {
	r.Version = spoolVersion
	path := s.path(r.LogID)
	draft, err := os.OpenFile(path+".tmp", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(draft).Encode(r), draft.Sync(), draft.Close()); err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	if dir, err := os.Open(string(s)); err == nil {
		// The error is ignored, because Windows cannot sync a directory.
		_ = dir.Sync()
		dir.Close()
	}
	return nil
}

func (s spool) remove(logID int64) error { return os.Remove(s.path(logID)) }

// list returns the ids of the saved results. It ignores files that save did not name.
func (s spool) list() ([]int64, error) {
	files, err := os.ReadDir(string(s))
	var ids []int64
	for _, file := range files {
		id, err := strconv.ParseInt(strings.TrimSuffix(file.Name(), ".json"), 10, 64)
		if err == nil && file.Name() == filepath.Base(s.path(id)) {
			ids = append(ids, id)
		}
	}
	return ids, err
}

func (s spool) load(logID int64) (result, error) {
	data, err := os.ReadFile(s.path(logID))
	if err != nil {
		return result{}, err
	}
	// A later format may give the other keys other types, so the version is checked first.
	var r result
	err = json.Unmarshal(data, &r)
	switch {
	case r.Version > spoolVersion:
		return result{}, fmt.Errorf("format version %d is newer than this release's %d", r.Version, spoolVersion)
	case err != nil:
		return result{}, err
	case r.Version < 1 || r.LogID != logID || r.Code == 0:
		return result{}, errors.New("not a result for this run")
	}
	return r, nil
}
