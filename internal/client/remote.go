package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/go-json-experiment/json"

	"keel/internal/fault"
	"keel/internal/jsonrpc"
)

// ErrUnreachable marks a failure that may pass: the server is down, or the way to it is.
var ErrUnreachable = errors.New("the server cannot be reached")

// Remote is a server that may go away and come back. It holds no connection
// between calls, and is safe for concurrent use.
type Remote struct {
	// Locate is asked before each attempt, since a server may come back with another address or token.
	Locate func() (Endpoint, error)
	// Patience is how long one outage is waited out, and how long a server may take to begin an answer.
	Patience time.Duration
	// Heartbeat is how often [Remote.Follow] checks its socket, and how long it waits for the answer.
	Heartbeat time.Duration
}

// A redirect would turn a call into a GET, or take the token elsewhere.
var web = http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Call makes a call at most once. A refusal is a [*fault.Error].
func (r *Remote) Call(ctx context.Context, method string, params, result any) error {
	request, err := jsonrpc.Call(1, method, params)
	if err != nil {
		return fmt.Errorf("encode %s: %w", method, err)
	}
	if len(request) > jsonrpc.MaxBytes {
		return jsonrpc.Oversized().Err.Fault()
	}
	var body bytes.Buffer
	if err := r.request(ctx, http.MethodPost, "/rpc", request, &body); err != nil {
		return err
	}
	var reply incoming
	if err := json.Unmarshal(body.Bytes(), &reply); err != nil {
		return fmt.Errorf("the reply to %s is not Keel's: %w", method, err)
	}
	if err = reply.decode(result); fault.Is(err, fault.Unavailable) && reply.Error.Data["failureClass"] == nil {
		return fmt.Errorf("%w: %w", ErrUnreachable, err) // It is stopping, or has lost its database. A failure class blames a provider.
	}
	return err
}

// Repeat makes a call that is safe to repeat, and waits out an outage.
func (r *Remote) Repeat(ctx context.Context, method string, params, result any) error {
	return r.Retry(ctx, func() error { return r.Call(ctx, method, params, result) })
}

// Download copies what a route under /api/v1 serves.
func (r *Remote) Download(ctx context.Context, route string, to io.Writer) error {
	return r.request(ctx, http.MethodGet, route, nil, to)
}

func (r *Remote) request(ctx context.Context, verb, route string, body []byte, to io.Writer) error {
	endpoint, err := r.Locate()
	if err != nil {
		return err
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	request, err := http.NewRequestWithContext(ctx, verb, endpoint.URL+"/api/v1"+route, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+endpoint.Token)
	request.Header.Set("Content-Type", "application/json")
	silence := time.AfterFunc(r.Patience, func() { giveUp(fmt.Errorf("no answer in %v", r.Patience)) })
	response, err := web.Do(request)
	silence.Stop()
	if err != nil {
		return r.classify(endpoint, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return r.classify(endpoint, refusalIn(response))
	}
	_, err = io.Copy(to, response.Body)
	if _, ofFile := errors.AsType[*fs.PathError](err); err == nil || ofFile {
		return err // A full disk is not the server's fault.
	}
	return r.classify(endpoint, err)
}

// refusalIn reads a response that is not the wanted one. It may come from a proxy.
func refusalIn(response *http.Response) error {
	var refusal fault.Error
	if json.UnmarshalRead(io.LimitReader(response.Body, 64<<10), &refusal, json.MatchCaseInsensitiveNames(true)) == nil && refusal.Code != "" {
		return &refusal
	}
	code := fault.Invalid
	if response.StatusCode >= http.StatusInternalServerError {
		code = fault.Unavailable
	}
	return fault.New(code, "the address answers %s, which is not an answer of Keel's", response.Status)
}

// classify marks with [ErrUnreachable] what another attempt could mend.
func (r *Remote) classify(tried Endpoint, err error) error {
	_, answered := errors.AsType[*fault.Error](err)
	refused := answered
	_, distrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if fault.Is(err, fault.Unauthenticated) {
		now, _ := r.Locate() // A server that restarted meanwhile has another token.
		refused = now == tried
	}
	if refused && !fault.Is(err, fault.Unavailable) || distrusted || errors.Is(err, context.Canceled) {
		return err
	}
	if answered {
		err = errors.New(err.Error()) // It must no longer pass for a refusal.
	}
	return fmt.Errorf("%w: %w", ErrUnreachable, err)
}

// Retry repeats an attempt, with growing and jittered waits, while the server is unreachable.
func (r *Remote) Retry(ctx context.Context, attempt func() error) error {
	waits := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(100*time.Millisecond), backoff.WithMaxInterval(3*time.Second), backoff.WithMaxElapsedTime(r.Patience))
	return backoff.Retry(func() error {
		err := attempt()
		if errors.Is(err, ErrUnreachable) {
			return err
		}
		return backoff.Permanent(err)
	}, backoff.WithContext(waits, ctx))
}
