package xxljob

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// maxReply bounds what is read of an admin's reply, which is a code and a short message.
const maxReply = 1 << 20

// callAdmins posts message to each admin in order until one accepts it.
func callAdmins[T any](ctx context.Context, cfg Config, route string, message T) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	var errs []error
	for i, admin := range cfg.Admins {
		err := post(ctx, cfg, strings.TrimRight(admin, "/")+"/api/"+route, body)
		if err == nil {
			return nil
		}
		errs = append(errs, fmt.Errorf("admin %d: %w", i+1, err))
	}
	return errors.Join(errs...)
}

func post(ctx context.Context, cfg Config, url string, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	// The executor does not own the transport and cannot close its idle connections at
	// shutdown, so it leaves none open.
	req.Close = true
	req.Header.Set("Content-Type", contentType)
	req.Header.Set(tokenHeader, cfg.Token)
	req.Header.Set(appNameHeader, cfg.AppName)
	resp, err := cfg.Client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered with HTTP status %d; check the URL's path prefix", req.URL.Redacted(), resp.StatusCode)
	}
	var reply status
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxReply)).Decode(&reply); err != nil {
		return fmt.Errorf("%s did not answer as an admin does: %w", req.URL.Redacted(), err)
	}
	if reply.Code != codeSuccess {
		return fmt.Errorf("%s refused with code %d: %.500s", req.URL.Redacted(), reply.Code, reply.Msg)
	}
	return nil
}
