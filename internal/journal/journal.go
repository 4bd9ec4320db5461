// Package journal keeps open sessions in step with their ledgers.
//
// Every change goes one way: decide on the folded state, fold the new events,
// commit them with a compare-and-swap on the head, and only then publish. A
// writer that loses the swap folds what it missed and decides again, so any
// number of nodes may write to a session. An event that the projector would not
// claim is never written.
//
// A session stays in memory only while something holds it open: a call, a viewer
// or a run. Opening one costs the same however long its ledger is.
package journal

import (
	"context"
	"maps"
	"slices"
	"sync"

	"keel/internal/ledger"
	"keel/internal/readmodel"
	"keel/internal/store"
)

// Store is the database as the journal uses it.
type Store interface {
	Create(ctx context.Context, n *store.NewLedger) (term int64, err error)
	Append(ctx context.Context, a *store.Append) (term int64, err error)
	Reindex(ctx context.Context, sessionID string, seq int64, lease store.Lease, index store.Index) error
	Delete(ctx context.Context, sessionID string) error
	Family(ctx context.Context, f store.Family) ([]string, error)
	Erase(ctx context.Context, e *store.Erasure) error

	Node() int32
	Claim(ctx context.Context, sessionID string, head store.Head) (term int64, err error)
	Release(ctx context.Context, sessionID string, term int64) error

	Head(ctx context.Context, sessionID string) (store.Head, error)
	Latest(ctx context.Context, sessionID string) (store.Head, store.SavedState, error)
	Seqs(ctx context.Context, sessionIDs []string) (map[string]int64, error)
	Records(ctx context.Context, sessionID string, after, upTo int64, each func(*ledger.Record) error) error
	TurnStart(ctx context.Context, sessionID, turnID string) (int64, error)
	StateAt(ctx context.Context, sessionID string, seq int64) (store.SavedState, error)
	StateFrom(ctx context.Context, sessionID string, seq int64, turnEnd bool) (store.SavedState, error)
	PageStart(ctx context.Context, sessionID string, end int64, turns int, fromByte int64) (store.SavedState, error)

	Summary(ctx context.Context, sessionID string) (store.Summary, error)
	SavedStates(ctx context.Context, sessionID string, before int64) ([]store.SavedState, error)
	Runs(ctx context.Context, sessionID string, after, before int64, limit int) ([]readmodel.Run, error)
	ClientIDs(ctx context.Context, sessionID string) ([]store.ClientID, error)
	Overseen(ctx context.Context, sessionID string) (waiting []string, audited []int64, err error)

	SaveDrafts(ctx context.Context, chunks []store.DraftChunk) error
	Draft(ctx context.Context, sessionID, step string) ([]readmodel.Delta, error)
}

// Feed carries changes to viewers. Calls about one session come in order, and must not block.
type Feed interface {
	Patch(readmodel.Patch)
	Delta(readmodel.Delta)
	Retry(readmodel.Retry)
	Listed(readmodel.Session)
	Removed(sessionID, workspaceID string)
}

// Observer hears each time that an open session advances, with the events if
// this node wrote them. It must not block or call back into the session.
type Observer func(after *readmodel.State, written []ledger.Event)

// Journal holds this node's open sessions.
type Journal struct {
	store   Store
	feed    Feed
	peers   Peers
	observe Observer

	mu   sync.Mutex
	open map[string]*Session
}

// New returns a journal with no session open.
func New(s Store, feed Feed, peers Peers, observe Observer) *Journal {
	return &Journal{store: s, feed: feed, peers: peers, observe: observe, open: map[string]*Session{}}
}

// Offline returns a journal that tells nobody of its changes.
func Offline(s Store) *Journal {
	return New(s, silence{}, alone{}, func(*readmodel.State, []ledger.Event) {})
}

type silence struct{}

func (silence) Patch(readmodel.Patch)    {}
func (silence) Delta(readmodel.Delta)    {}
func (silence) Retry(readmodel.Retry)    {}
func (silence) Listed(readmodel.Session) {}
func (silence) Removed(_, _ string)      {}

// Open returns a session as of its latest commit. The caller must close it.
func (j *Journal) Open(ctx context.Context, id string) (*Session, error) {
	s := j.hold(id)
	if err := s.Refresh(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// OpenToCommit is [Journal.Open] without a look at the ledger if the session is open
// already. That is enough for a commit, which finds out for itself if it is behind.
func (j *Journal) OpenToCommit(ctx context.Context, id string) (s *Session, err error) {
	if j.ifOpen(id, func(open *Session) { s = open.Hold() }) {
		return s, nil
	}
	return j.Open(ctx, id)
}

func (j *Journal) hold(id string) *Session {
	j.mu.Lock()
	defer j.mu.Unlock()
	s := j.open[id]
	if s == nil {
		s = &Session{j: j, id: id, writer: make(chan struct{}, 1), changed: make(chan struct{})}
		j.open[id] = s
	}
	s.holders++
	return s
}

// Hold keeps an open session open until one more Close.
func (s *Session) Hold() *Session { return s.j.hold(s.id) }

// Close lets go of the session.
func (s *Session) Close() {
	s.j.mu.Lock()
	defer s.j.mu.Unlock()
	if s.holders--; s.holders == 0 {
		delete(s.j.open, s.id)
	}
}

func (j *Journal) openSessions() []*Session {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Collect(maps.Values(j.open))
}

// ifOpen calls fn with a session that is open here, and keeps it open meanwhile.
// One that was let go must publish nothing: its successor's viewers would hear it.
func (j *Journal) ifOpen(id string, fn func(*Session)) (wasOpen bool) {
	j.mu.Lock()
	s := j.open[id]
	if s != nil {
		s.holders++
	}
	j.mu.Unlock()
	if s == nil {
		return false
	}
	defer s.Close()
	if wasOpen = s.seq() > 0; wasOpen {
		fn(s)
	}
	return wasOpen
}

// Poll brings the open sessions up to date with what other nodes have written.
func (j *Journal) Poll(ctx context.Context) error {
	sessions := slices.DeleteFunc(j.openSessions(), func(s *Session) bool { return s.seq() == 0 })
	if len(sessions) == 0 {
		return nil
	}
	ids := make([]string, len(sessions))
	for i, s := range sessions {
		ids[i] = s.id
	}
	seqs, err := j.store.Seqs(ctx, ids)
	if err != nil {
		return err
	}
	for _, id := range ids {
		j.ifOpen(id, func(s *Session) {
			// A session whose writer is busy is about to catch up by itself.
			if seq, exists := seqs[id]; (!exists || seq > s.seq()) && s.tryLock() {
				_, _ = s.catchUp(ctx) // the next poll tries again
				s.unlock()
			}
		})
	}
	return nil
}
