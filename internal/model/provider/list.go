package provider

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"keel/internal/model"
	"keel/internal/model/catalog"
	"keel/internal/model/wire"
)

const (
	listTimeout = 20 * time.Second
	maxModels   = 10_000
	maxPages    = 20
)

// List asks the server for its models and adds those that an admin has edited, in order of id.
func (p *Providers) List(ctx context.Context, conn model.Connection) ([]model.Info, error) {
	endpoint, err := p.endpoint(conn)
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	said, err := p.listing(conn, endpoint).fetch(limited, conn.API, endpoint)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return nil, &model.Error{Class: model.Timeout, Message: "The server did not list its models in time. Check the base URL, or type a model's name."}
	}
	if err != nil {
		return nil, err
	}
	ids := slices.AppendSeq(slices.Collect(maps.Keys(said)), maps.Keys(conn.Models))
	slices.Sort(ids)
	infos := make([]model.Info, 0, len(ids))
	for _, id := range slices.Compact(ids) {
		entry, _ := catalog.Lookup(endpoint.Base(), id)
		infos = append(infos, merge(conn, entry.Info, said[id]))
	}
	return infos, nil
}

// fetch lists the server's models and remembers them.
func (l *listing) fetch(ctx context.Context, api model.API, endpoint *wire.Endpoint) (map[string]model.Info, error) {
	listed, err := fetchPages(ctx, api, endpoint)
	if err != nil {
		return nil, err
	}
	ownedBy := func(owner wire.Loose) bool {
		return slices.ContainsFunc(listed, func(m listedModel) bool { return m.OwnedBy == owner })
	}
	var windows map[string]int
	if ownedBy("library") {
		windows, _ = ollamaLoaded(ctx, api, endpoint) // the list is of use without windows
	} else if ownedBy("llamacpp") && len(listed) == 1 {
		windows = map[string]int{listed[0].ID: llamaCppWindow(ctx, api, endpoint)}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ollama = l.ollama || ownedBy("library")
	models := make(map[string]model.Info, len(listed))
	for _, m := range listed {
		if info := m.info(); info.ID != "" {
			info.ContextWindow = cmp.Or(windows[m.ID], info.ContextWindow, l.models[m.ID].ContextWindow)
			models[m.ID] = info
		}
	}
	l.models = maps.Clone(models)
	return models, nil
}

func fetchPages(ctx context.Context, api model.API, endpoint *wire.Endpoint) ([]listedModel, error) {
	first := "models"
	if api == model.Anthropic {
		first = "v1/models?limit=1000"
	}
	var listed []listedModel
	for path, n := first, 1; ; n++ {
		var p page
		if err := endpoint.Fetch(ctx, path, nil, &p); err != nil {
			return nil, err
		}
		listed = append(listed, p.Data...)
		if api != model.Anthropic || !p.HasMore || n == maxPages || len(listed) >= maxModels {
			return listed[:min(len(listed), maxModels)], nil
		}
		path = first + "&after_id=" + url.QueryEscape(p.LastID)
	}
}

type page struct {
	Data    []listedModel `json:"data"`
	HasMore bool          `json:"has_more"`
	LastID  string        `json:"last_id"`
}

// UnmarshalJSONFrom also takes the bare array that some servers send.
func (p *page) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == '[' {
		return json.UnmarshalDecode(dec, &p.Data)
	}
	type fields page
	return json.UnmarshalDecode(dec, (*fields)(p))
}

// listedModel has each server's names for the same few facts.
type listedModel struct {
	ID          string     `json:"id"`
	Name        wire.Loose `json:"name"`
	DisplayName wire.Loose `json:"display_name"`
	OwnedBy     wire.Loose `json:"owned_by"`

	MaxInputTokens      number `json:"max_input_tokens"`      // Anthropic
	MaxTokens           number `json:"max_tokens"`            // Anthropic
	ContextWindow       number `json:"context_window"`        // Groq
	MaxCompletionTokens number `json:"max_completion_tokens"` // Groq
	MaxContextLength    number `json:"max_context_length"`    // Mistral
	MaxModelLen         number `json:"max_model_len"`         // vLLM
	ContextLength       number `json:"context_length"`        // OpenRouter, like the rest
	TopProvider         struct {
		MaxCompletionTokens number `json:"max_completion_tokens"`
	} `json:"top_provider"`
	Pricing jsontext.Value `json:"pricing"`
}

// number is a JSON number or a string of one. Anything else leaves it as it was.
type number float64

func (n *number) UnmarshalJSON(data []byte) error {
	if f, err := strconv.ParseFloat(strings.Trim(string(data), `"`), 64); err == nil && math.Abs(f) < math.MaxInt32 {
		*n = number(f)
	}
	return nil
}

func (m listedModel) info() model.Info {
	return model.Info{
		ID:              m.ID,
		Name:            string(cmp.Or(m.DisplayName, m.Name)),
		ContextWindow:   max(0, int(cmp.Or(m.MaxInputTokens, m.ContextWindow, m.MaxContextLength, m.MaxModelLen, m.ContextLength))),
		MaxOutputTokens: max(0, int(cmp.Or(m.MaxTokens, m.MaxCompletionTokens, m.TopProvider.MaxCompletionTokens))),
		Price:           m.price(),
	}
}

// price reads OpenRouter's dollars per token. It gives -1 where the price varies.
func (m listedModel) price() *model.Price {
	var p struct {
		Prompt     number `json:"prompt"`
		Completion number `json:"completion"`
		CacheRead  number `json:"input_cache_read"`
		CacheWrite number `json:"input_cache_write"`
	}
	// What is missing, or is no number, must not read as free.
	p.Prompt, p.Completion = -1, -1
	const dearest = 0.005 // above this, the server must be using another unit
	if !wire.Present(m.Pricing) || wire.Unmarshal(m.Pricing, &p) != nil ||
		min(p.Prompt, p.Completion, p.CacheRead) < 0 || max(p.Prompt, p.Completion) > dearest {
		return nil
	}
	perMillion := func(n number) float64 { return math.Round(float64(n)*1e12) / 1e6 }
	return &model.Price{
		Input:      perMillion(p.Prompt),
		Cached:     perMillion(cmp.Or(p.CacheRead, p.Prompt)),
		CacheWrite: perMillion(max(p.CacheWrite, p.Prompt)),
		Output:     perMillion(p.Completion),
	}
}
