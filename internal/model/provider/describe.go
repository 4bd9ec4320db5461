package provider

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"keel/internal/model"
	"keel/internal/model/catalog"
	"keel/internal/model/wire"
)

const (
	// describeTimeout is the most that a question about a model may delay a run.
	describeTimeout = 2 * time.Second
	// maxOutputTokens is the most output to ask for unless an admin says otherwise:
	// providers reserve it from the context window, and some from the account.
	maxOutputTokens = 64_000
)

type server struct {
	api     model.API
	baseURL string
}

// listing is what one server has said of its models.
type listing struct {
	mu     sync.Mutex
	models map[string]model.Info
	ollama bool
	// askAfter holds, by model, when Describe may ask the server again.
	askAfter map[string]time.Time
}

func (p *Providers) listing(conn model.Connection, endpoint *wire.Endpoint) *listing {
	key := server{conn.API, conn.BaseURL}
	if l, ok := p.listings.Get(key); ok {
		return l
	}
	base := endpoint.Base()
	l := &listing{
		models:   map[string]model.Info{},
		askAfter: map[string]time.Time{},
		ollama:   base.Port() == "11434" || strings.HasPrefix(base.Hostname(), "ollama"),
	}
	if earlier, ok, _ := p.listings.PeekOrAdd(key, l); ok {
		return earlier
	}
	return l
}

// Describe merges an admin's edits, what the server has said, and the catalogue,
// in that order. It asks only Ollama, and published providers about a model that
// the catalogue lacks; of other servers it knows what [Providers.List] last heard.
func (p *Providers) Describe(ctx context.Context, conn model.Connection, modelID string) model.Info {
	endpoint, err := p.endpoint(conn)
	if err != nil {
		return merge(conn, model.Info{ID: modelID}, model.Info{})
	}
	base, l := endpoint.Base(), p.listing(conn, endpoint)
	entry, catalogued := catalog.Lookup(base, modelID)
	// A list also holds prices, so only Ollama's question is spared by an edited window.
	if mayList := !catalogued && catalog.Knows(base); mayList || cmp.Or(conn.Models[modelID].ContextWindow, conn.ContextWindow) == 0 {
		l.refresh(ctx, conn.API, endpoint, modelID, mayList)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return merge(conn, entry.Info, l.models[modelID])
}

// refresh asks the server about a model if that is due. Runs that start meanwhile go on with what is known.
func (l *listing) refresh(ctx context.Context, api model.API, endpoint *wire.Endpoint, id string, mayList bool) {
	l.mu.Lock()
	ollama := l.ollama
	due := (ollama || mayList) && time.Now().After(l.askAfter[id])
	if due {
		if len(l.askAfter) >= maxModels {
			clear(l.askAfter)
		}
		l.askAfter[id] = time.Now().Add(5 * time.Minute)
	}
	l.mu.Unlock()
	if !due {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	if !ollama {
		_, _ = l.fetch(ctx, api, endpoint) // the run itself will report a server that is down
		return
	}
	window, err := ollamaWindow(ctx, api, endpoint, id)
	l.mu.Lock()
	defer l.mu.Unlock()
	if window > 0 {
		l.models[id] = model.Info{ID: id, ContextWindow: window}
	} else if err == nil {
		delete(l.askAfter, id) // this run loads the model, and the next can ask for its window
	}
}

func merge(conn model.Connection, catalogued, said model.Info) model.Info {
	edit := conn.Models[catalogued.ID]
	info := model.Info{
		ID:            catalogued.ID,
		Name:          cmp.Or(edit.Name, said.Name, catalogued.Name),
		ContextWindow: cmp.Or(edit.ContextWindow, conn.ContextWindow, said.ContextWindow, catalogued.ContextWindow),
		Price:         cmp.Or(edit.Price, said.Price, catalogued.Price),
	}
	output := min(cmp.Or(said.MaxOutputTokens, catalogued.MaxOutputTokens), maxOutputTokens)
	if info.ContextWindow > 0 {
		output = min(output, info.ContextWindow/4)
	}
	info.MaxOutputTokens = cmp.Or(edit.MaxOutputTokens, output)
	if info.Price != nil {
		info.Price = new(*info.Price) // the caller may edit it
	}
	return info
}
