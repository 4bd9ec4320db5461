package embedded

import (
	"context"
	"strings"
	"time"

	"keel/internal/disk"
)

const reviveInterval = time.Second

// Keep starts Postgres again whenever it exits, at the same URL, and waits out a
// full disk or the last one's backends to do so. It returns nil once ctx is done,
// or why Postgres cannot start. No other method may be called until then, except
// for URL and SocketDir.
func (s *Server) Keep(ctx context.Context, exited func(error)) error {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-s.postgres.done:
		}
		exited(s.postgres.err)
		if err := s.revive(ctx); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

func (s *Server) revive(ctx context.Context) error {
	for began := time.Now(); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(reviveInterval):
		}
		wasFull := disk.Full(s.home.path)
		err := s.launch(ctx)
		if err == nil {
			return nil
		}
		if passing := wasFull || disk.Full(s.home.path) || backendsRemain(err) && time.Since(began) < postgresExitTimeout; !passing {
			return err
		}
	}
}

// backendsRemain recognises a refusal to start beside a backend that has yet to notice
// that its Postgres was killed. The folder's lock cannot tell: this process shares it.
func backendsRemain(launchErr error) bool {
	return strings.Contains(launchErr.Error(), "pre-existing shared memory block")
}
