package worktree

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"keel/internal/ledger"
)

// endsWhen is a context that ends the first time it is asked while a condition holds.
type endsWhen struct {
	context.Context
	end   context.CancelFunc
	holds func() bool
}

func (c endsWhen) Err() error {
	if c.holds() {
		c.end()
	}
	return c.Context.Err()
}

func (c endsWhen) Done() <-chan struct{} {
	_ = c.Err()
	return c.Context.Done()
}

func TestEmptyingTheTrashStopsInsideAWorktreeAndGoesOnLater(t *testing.T) {
	s, err := Open(t.TempDir(), t.TempDir())
	require.NoError(t, err)
	w, outside := ledger.Worktree{ID: "large"}, filepath.Join(t.TempDir(), "kept")
	dir := filepath.Join(s.Dir(w), "modules")
	require.NoError(t, os.MkdirAll(dir, 0o700))
	require.NoError(t, os.WriteFile(outside, nil, 0o600))
	const links = 10
	for i := range links {
		require.NoError(t, os.Symlink(filepath.Dir(outside), filepath.Join(dir, fmt.Sprint(i))))
	}
	require.NoError(t, os.Chmod(dir, 0o500))
	require.NoError(t, s.Remove(w))

	left := func(dir string) int {
		entries, _ := os.ReadDir(s.path("trash", dir))
		return len(entries)
	}
	emptyUntil := func(holds func() bool) {
		ctx, end := context.WithCancel(t.Context())
		defer end()
		s.EmptyTrash(endsWhen{ctx, end, holds}, slog.New(slog.DiscardHandler))
	}
	emptyUntil(func() bool { return left("large/modules") < links })
	assert.Equal(t, links-1, left("large/modules"))
	emptyUntil(func() bool { return left("") == 0 })
	assert.FileExists(t, outside)
}
