package worktree

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"keel/internal/ledger"
)

// A blocking flock could not be given up on.
const retryLockEvery = 20 * time.Millisecond

// Hold waits until nobody else, on any node, holds a worktree, and has it until release or the end of this process.
// For a session without a worktree there is nothing to hold.
func (s *Store) Hold(ctx context.Context, w ledger.Worktree) (release func(), err error) {
	return s.lock(ctx, w, syscall.LOCK_EX)
}

// Await returns once nobody holds a worktree.
func (s *Store) Await(ctx context.Context, w ledger.Worktree) error {
	release, err := s.lock(ctx, w, syscall.LOCK_SH)
	if err == nil {
		release()
	}
	return err
}

// lock uses a file outside the worktree, which no agent can reach.
func (s *Store) lock(ctx context.Context, w ledger.Worktree, how int) (release func(), err error) {
	if w.ID == "" {
		return func() {}, nil
	}
	file, err := os.OpenFile(s.path("holds", w.ID), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		switch err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB); {
		case err == nil:
			return func() { _ = file.Close() }, nil
		case !errors.Is(err, syscall.EWOULDBLOCK):
			return nil, errors.Join(os.NewSyscallError("flock", err), file.Close())
		}
		select {
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), file.Close())
		case <-time.After(retryLockEvery):
		}
	}
}
