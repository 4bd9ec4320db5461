package journal

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"keel/internal/fault"
	"keel/internal/ledger"
	"keel/internal/readmodel"
	"keel/internal/store"
)

// Session is an open session. It is safe for concurrent use.
type Session struct {
	j       *Journal
	id      string
	holders int // guarded by j.mu

	// writer is a lock that can be given up on. It is held across commits and guards head.
	writer chan struct{}
	head   store.Head

	// mu is never held across I/O. Holding it while publishing is what keeps a
	// new viewer's opening and the feed free of gaps and overlaps.
	mu sync.Mutex
	// state is written with both locks held, so either suffices to read it.
	state   readmodel.State
	changed chan struct{}
	removed bool
	viewers int
	live    []*liveRow
	stream  *Stream
}

// ID returns the session's id.
func (s *Session) ID() string { return s.id }

// State returns the session's state as this node last saw it.
func (s *Session) State() readmodel.State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

func (s *Session) seq() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.Seq
}

// Await blocks until the state is as wanted or the session is deleted.
func (s *Session) Await(ctx context.Context, wanted func(*readmodel.State) bool) error {
	for {
		s.mu.Lock()
		done, changed := s.removed || wanted(&s.state), s.changed
		s.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Session) lock(ctx context.Context) error {
	select {
	case s.writer <- struct{}{}:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("wait for session %s: %w", s.id, ctx.Err())
	}
}

func (s *Session) tryLock() bool {
	select {
	case s.writer <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s *Session) unlock() { <-s.writer }

// Refresh catches up with the ledger. Unless there is something to catch up
// with, it never makes a writer wait.
func (s *Session) Refresh(ctx context.Context) error {
	if seq := s.seq(); seq > 0 {
		if head, err := s.j.store.Head(ctx, s.id); err != nil || head.Seq <= s.seq() {
			return err
		}
	}
	if err := s.lock(ctx); err != nil {
		return err
	}
	defer s.unlock()
	_, err := s.catchUp(ctx)
	return err
}

// catchUp reads the head and folds what lies before it. The writer lock is held.
func (s *Session) catchUp(ctx context.Context) (moved bool, err error) {
	if s.state.Seq == 0 {
		return true, s.load(ctx)
	}
	head, err := s.j.store.Head(ctx, s.id)
	switch {
	case fault.Is(err, fault.NotFound):
		s.publishRemoval()
		return false, err
	case err != nil:
		return false, err
	case head.Seq <= s.state.Seq:
		s.head.Owner, s.head.Term = head.Owner, head.Term
		return false, nil
	}
	var changes readmodel.Changes
	state, err := s.foldTail(ctx, head.Seq, &changes)
	if err != nil {
		return false, err
	}
	s.head = head
	s.publish(state, &changes, nil)
	return true, nil
}

// load folds from the latest saved state. If that or the head's status does not
// fit the ledger, it rebuilds the indexes instead.
func (s *Session) load(ctx context.Context) error {
	head, saved, err := s.j.store.Latest(ctx, s.id)
	if err != nil {
		return err
	}
	start, err := s.restore(saved)
	if err != nil {
		return s.reindex(ctx)
	}
	x := indexer{state: start, skipSave: start.Seq}
	if err := s.Events(ctx, start.Seq, head.Seq, x.skim); err != nil {
		return err
	}
	if len(x.index.States) > 0 || x.state.Session.Status != head.Status {
		return s.reindex(ctx)
	}
	s.head = head
	s.replace(x.state)
	return nil
}

// Events passes on the events after one seq and up to another. Events that are
// missing at the end show as one without a type, so that no loss goes unnoticed.
func (s *Session) Events(ctx context.Context, after, upTo int64, each func(ledger.Event)) error {
	err := s.j.store.Records(ctx, s.id, after, upTo, func(r *ledger.Record) error {
		after = r.Seq
		each(ledger.Decode(*r))
		return nil
	})
	if err == nil && after < upTo {
		each(ledger.Event{Envelope: ledger.Envelope{Seq: upTo, Boundary: true}})
	}
	return err
}

func (s *Session) fold(ctx context.Context, state readmodel.State, upTo int64, out *readmodel.Changes) (readmodel.State, error) {
	err := s.Events(ctx, state.Seq, upTo, func(e ledger.Event) { state = readmodel.Step(state, e, out) })
	return state, err
}

// publish makes a committed state current and tells everyone. The writer lock is held.
func (s *Session) publish(state readmodel.State, changes *readmodel.Changes, written []ledger.Event) {
	s.mu.Lock()
	patch := changes.Patch(s.state.Seq, &state)
	s.state = state
	s.endLive(&patch)
	s.j.feed.Patch(patch)
	listed := listing(&patch, &state)
	if listed != nil {
		s.j.feed.Listed(*listed)
	}
	if len(written) > 0 {
		s.j.peers.Advanced(s.id, state.Seq, listed)
	}
	s.wake()
	s.mu.Unlock()
	s.j.observe(&state, written)
}

// listing is set if lists and inboxes have to look at the session again.
func listing(patch *readmodel.Patch, state *readmodel.State) *readmodel.Session {
	if patch.Session == nil && len(patch.Prompts) == 0 {
		return nil
	}
	return new(state.Session)
}

// replace swaps the state for another reading of the same events.
func (s *Session) replace(state readmodel.State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = state
	s.wake()
}

func (s *Session) wake() {
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *Session) publishRemoval() {
	s.mu.Lock()
	if s.removed || s.state.Seq == 0 {
		s.mu.Unlock()
		return
	}
	s.removed = true
	s.j.feed.Removed(s.id, s.state.Session.WorkspaceID)
	s.wake()
	s.mu.Unlock()
	s.j.observe(new(readmodel.New(s.id)), nil)
}

// Delete removes the session with its ledger. A run that is still open is fenced out.
func (s *Session) Delete(ctx context.Context) error {
	if err := s.lock(ctx); err != nil {
		return err
	}
	defer s.unlock()
	if err := s.j.store.Delete(ctx, s.id); err != nil {
		return err
	}
	s.publishRemoval()
	s.j.peers.Removed(s.id, s.state.Session.WorkspaceID)
	return nil
}

// Damaged is the refusal of anything that builds on a hard diagnostic.
func Damaged(d *readmodel.Diagnostic) error {
	return fault.New(fault.ProjectionIncomplete,
		"Event %d of this session cannot be read (%s). Open the session as degraded, and branch before the damaged turn to go on.",
		d.Seq, d.Code).With("diagnostic", *d)
}

func refused(err error) bool { return errors.Is(err, store.ErrRefused) }
