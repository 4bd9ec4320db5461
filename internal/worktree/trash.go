package worktree

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"

	"keel/internal/ledger"
	"keel/internal/sandbox"
)

// Remove takes a worktree away at once, and leaves its files to [Store.EmptyTrash]. Its branch on the remote stays.
func (s *Store) Remove(w ledger.Worktree) error {
	if err := os.Rename(s.Dir(w), s.path("trash", w.ID)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	select {
	case s.trashed <- struct{}{}:
	default:
	}
	return errors.Join(os.RemoveAll(s.path("pushed", w.ID)), os.RemoveAll(s.path("holds", w.ID)))
}

// EmptyTrash deletes the files of removed worktrees until ctx ends, first those that a stop or a crash left.
func (s *Store) EmptyTrash(ctx context.Context, log *slog.Logger) {
	for {
		trees, err := os.ReadDir(s.path("trash", ""))
		for _, tree := range trees {
			err = errors.Join(err, sandbox.RemoveTree(ctx, s.path("trash", tree.Name())))
		}
		if err != nil && ctx.Err() == nil {
			log.WarnContext(ctx, "cannot delete a removed worktree; trying again with the next", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-s.trashed:
		}
	}
}
