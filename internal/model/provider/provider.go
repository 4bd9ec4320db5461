// Package provider turns connections into adapters and says what their models are.
//
// It owns the HTTP connections to providers, which all runs share, and what
// their servers have said of their models. Keys and URLs come from a connection
// alone, never from the environment.
package provider

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"keel/internal/model"
	"keel/internal/model/anthropic"
	"keel/internal/model/catalog"
	"keel/internal/model/openaichat"
	"keel/internal/model/openairesponses"
	"keel/internal/model/scripted"
	"keel/internal/model/wire"
)

var formats = map[model.API]wire.Format{
	model.OpenAIChat:      openaichat.Format{},
	model.OpenAIResponses: openairesponses.Format{},
	model.Anthropic:       anthropic.Format{},
}

// Providers is safe for concurrent use.
type Providers struct {
	pool     *http.Transport
	demo     http.RoundTripper
	backoff  []time.Duration
	refusals wire.Refusals
	listings *lru.Cache[server, *listing]
}

// Option changes a default of [New].
type Option func(*Providers)

// WithBackoff sets the wait before each retry, and so their number. With no waits nothing is retried.
func WithBackoff(waits ...time.Duration) Option {
	return func(p *Providers) { p.backoff = waits }
}

// WithDemo replaces the model that answers at [scripted.DemoBaseURL]. There is no connection for its replies to cut.
func WithDemo(respond scripted.Responder) Option {
	return func(p *Providers) { p.demo = inProcess{scripted.NewDemo(respond)} }
}

// New returns Providers that retry four times, within eight seconds.
func New(options ...Option) *Providers {
	p := &Providers{
		pool: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			TLSHandshakeTimeout: 10 * time.Second,
			ForceAttemptHTTP2:   true,
			// Without pings, a dead HTTP/2 connection would take every retry with it.
			HTTP2:                  &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
			MaxIdleConnsPerHost:    1024,
			IdleConnTimeout:        90 * time.Second,
			MaxResponseHeaderBytes: 1 << 20,
		},
		refusals: wire.NewRefusals(),
		demo:     inProcess{scripted.NewDemo(scripted.Demo)},
		backoff:  []time.Duration{500 * time.Millisecond, time.Second, 2 * time.Second, 4 * time.Second},
	}
	p.listings, _ = lru.New[server, *listing](1024) // fails only for a size below 1
	for _, option := range options {
		option(p)
	}
	return p
}

// Close drops the idle HTTP connections. Streams end with their contexts.
func (p *Providers) Close() { p.pool.CloseIdleConnections() }

// Adapter is cheap and makes no request. Its error, a [*model.Error], says what is wrong with conn.
func (p *Providers) Adapter(conn model.Connection) (model.Adapter, error) {
	endpoint, err := p.endpoint(conn)
	if err != nil {
		return nil, err
	}
	return p.adapter(endpoint, p.backoff), nil
}

func (p *Providers) adapter(endpoint *wire.Endpoint, backoff []time.Duration) *wire.Adapter {
	traits := func(id string) wire.Traits {
		entry, _ := catalog.Lookup(endpoint.Base(), id)
		return entry.Traits
	}
	return &wire.Adapter{Endpoint: endpoint, Backoff: backoff, Traits: traits, Refusals: p.refusals}
}

func (p *Providers) endpoint(conn model.Connection) (*wire.Endpoint, error) {
	format, ok := formats[conn.API]
	if !ok {
		return nil, &model.Error{Class: model.InvalidRequest, Message: fmt.Sprintf("Unknown API %q. Choose one of %v.", conn.API, model.APIs)}
	}
	if conn.BaseURL == scripted.DemoBaseURL {
		return wire.NewEndpoint(conn, format, p.demo)
	}
	return wire.NewEndpoint(conn, format, p.pool)
}

// Test asks a model for a few tokens, without retries. With no model it only
// lists them, which some servers allow without a valid key.
func (p *Providers) Test(ctx context.Context, conn model.Connection, modelID string) error {
	if modelID == "" {
		_, err := p.List(ctx, conn)
		return err
	}
	endpoint, err := p.endpoint(conn)
	if err != nil {
		return err
	}
	_, err = p.adapter(endpoint, nil).Stream(ctx, &model.Request{
		Model:    model.Info{ID: modelID, MaxOutputTokens: 16}, // the least that the Responses API takes
		Messages: []*model.Message{{Role: model.User, Parts: []model.Part{{Kind: model.Text, Text: "Reply with OK."}}}},
		// Agents need tools, so a model that takes none should fail here.
		Tools: []model.ToolSpec{{Name: "nothing", Description: "Does nothing."}},
	}, model.Discard{})
	return err
}
