// Package catalog knows the limits, prices and traits of published models, from
// the data that charm.land/catwalk embeds. It makes no request.
package catalog

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"

	"keel/internal/model"
	"keel/internal/model/wire"
)

// Entry is what the catalogue says of one model.
type Entry struct {
	Info   model.Info
	Traits wire.Traits
}

// makers are the hosts that catwalk leaves to the environment. Their models
// cannot be self-hosted, so such an id on any other host is the same model behind a gateway.
var makers = map[catwalk.InferenceProvider]string{
	catwalk.InferenceProviderAnthropic: "api.anthropic.com",
	catwalk.InferenceProviderOpenAI:    "api.openai.com",
	catwalk.InferenceProviderGemini:    "generativelanguage.googleapis.com",
}

// plan is what one endpoint serves. A host may have several, with their own limits and prices for the same model.
type plan struct {
	path   []string
	models map[string]Entry
}

type catalogue struct {
	byHost map[string][]plan
	// anywhere holds the makers' models.
	anywhere map[string]Entry
	// recommended holds the id of a model, by provider.
	recommended map[string]string
}

var load = sync.OnceValue(func() catalogue {
	c := catalogue{byHost: map[string][]plan{}, anywhere: map[string]Entry{}, recommended: map[string]string{}}
	for _, p := range embedded.GetAll() {
		models := entriesOf(p.Models)
		c.recommended[string(p.ID)] = p.DefaultLargeModelID
		if host, ok := makers[p.ID]; ok {
			c.byHost[host] = append(c.byHost[host], plan{models: models})
			maps.Copy(c.anywhere, models)
		} else if u, err := url.Parse(p.APIEndpoint); err == nil && u.Host != "" {
			c.byHost[hostOf(u)] = append(c.byHost[hostOf(u)], plan{pathOf(u), models})
		}
	}
	return c
})

func hostOf(u *url.URL) string { return strings.ToLower(u.Hostname()) }

func pathOf(u *url.URL) []string { return strings.Split(strings.Trim(u.Path, "/"), "/") }

// planAt returns the host's plan whose path begins most like base's, since each API that a plan
// speaks has a base URL of its own. Of two that are as like, the shorter is the general one.
func planAt(base *url.URL) (nearest plan) {
	path, most := pathOf(base), -1
	for _, p := range load().byHost[hostOf(base)] {
		n := 0
		for n < min(len(path), len(p.path)) && path[n] == p.path[n] {
			n++
		}
		if n > most || n == most && len(p.path) < len(nearest.path) {
			nearest, most = p, n
		}
	}
	return nearest
}

var dateSuffix = regexp.MustCompile(`-(\d{8}|\d{4}-\d\d-\d\d|latest)$`)

func undated(id string) string { return dateSuffix.ReplaceAllString(id, "") }

// Knows reports whether a base URL is a published provider's.
func Knows(base *url.URL) bool { return planAt(base).models != nil }

// Recommended returns the catalogue's choice among the models of a provider, such as "anthropic".
func Recommended(provider string) string { return load().recommended[provider] }

// Lookup finds a model as it is served at a base URL.
func Lookup(base *url.URL, id string) (Entry, bool) {
	for _, models := range []map[string]Entry{planAt(base).models, load().anywhere} {
		for _, name := range []string{id, undated(id)} {
			if entry, ok := models[name]; ok {
				entry.Info.ID = id
				return entry, true
			}
		}
	}
	return Entry{Info: model.Info{ID: id}}, false
}

// entriesOf also lists each model without its date, unless another has that id.
func entriesOf(models []catwalk.Model) map[string]Entry {
	entries := map[string]Entry{}
	for _, m := range models {
		entries[m.ID] = entryOf(m)
		if _, ok := entries[undated(m.ID)]; !ok {
			entries[undated(m.ID)] = entries[m.ID]
		}
	}
	return entries
}

func entryOf(m catwalk.Model) Entry {
	traits := wire.Traits{Reasoning: wire.ReasoningBudget, NoImages: !m.SupportsImages}
	if !m.CanReason {
		traits.Reasoning = wire.ReasoningNone
	} else if slices.Contains(m.ReasoningLevels, "max") { // Claude gained this level together with adaptive thinking
		traits.Reasoning = wire.ReasoningAdaptive
	}
	info := model.Info{Name: m.Name, ContextWindow: int(m.ContextWindow), MaxOutputTokens: int(m.DefaultMaxTokens), Price: priceOf(m)}
	return Entry{info, traits}
}

// priceOf tells the two cache prices apart by size, because catwalk's providers
// disagree on which field is which: a read costs less than fresh input, a write more.
func priceOf(m catwalk.Model) *model.Price {
	if m.CostPer1MIn <= 0 && m.CostPer1MOut <= 0 {
		return nil // a subscription or a gap in the data, not a gift
	}
	in, a, b := m.CostPer1MIn, m.CostPer1MInCached, m.CostPer1MOutCached
	return &model.Price{Input: in, Output: m.CostPer1MOut, Cached: min(in, cmp.Or(a, in), cmp.Or(b, in)), CacheWrite: max(in, a, b)}
}
