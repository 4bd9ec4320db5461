package catalog_test

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"keel/internal/model"
	"keel/internal/model/catalog"
)

func TestCachePricesAreRightWhicheverFieldHoldsThem(t *testing.T) {
	for id, want := range map[string]model.Price{
		"claude-haiku-4-5":   {Input: 1, Cached: 0.1, CacheWrite: 1.25, Output: 5},
		"gpt-5.4-2026-03-05": {Input: 2.5, Cached: 0.25, CacheWrite: 2.5, Output: 15},
		"gpt-5.4-pro":        {Input: 30, Cached: 30, CacheWrite: 30, Output: 180},
	} {
		entry, _ := catalog.Lookup(at(t, "https://gateway.example.com"), id)
		assert.Equal(t, &want, entry.Info.Price, id)
		assert.Equal(t, id, entry.Info.ID)
	}
}

func TestAnOpenModelIsKnownOnlyAtItsHost(t *testing.T) {
	_, known := catalog.Lookup(at(t, "https://api.deepseek.com"), "deepseek-v4-pro")
	assert.True(t, known)
	for _, id := range []string{"deepseek-v4-pro", "gpt-oss-120b", "gpt-oss:20b", "gemma-3-27b-it"} {
		entry, known := catalog.Lookup(at(t, "https://models.example.com"), id)
		assert.False(t, known, id)
		assert.Equal(t, model.Info{ID: id}, entry.Info)
	}
}

func TestPlansOnOneHostKeepTheirOwnEntries(t *testing.T) {
	for base, want := range map[string]int{
		"https://opencode.ai/zen/v1":     512_000,
		"https://opencode.ai/zen":        512_000,
		"https://opencode.ai/zen/go/v1/": 1_000_000,
		"https://OpenCode.ai/zen/go":     1_000_000,
	} {
		entry, _ := catalog.Lookup(at(t, base), "minimax-m3")
		assert.Equal(t, want, entry.Info.ContextWindow, base)
	}
	metered, _ := catalog.Lookup(at(t, "https://open.bigmodel.cn/api/paas/v4"), "glm-5.3")
	assert.NotNil(t, metered.Info.Price)
	subscribed, _ := catalog.Lookup(at(t, "https://open.bigmodel.cn/api/coding/paas/v4"), "glm-5.3")
	assert.Nil(t, subscribed.Info.Price)
}

func at(t *testing.T, base string) *url.URL {
	t.Helper()
	u, err := url.Parse(base)
	require.NoError(t, err)
	return u
}
