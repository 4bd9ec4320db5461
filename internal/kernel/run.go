package kernel

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"

	"keel/internal/headroom"
	"keel/internal/journal"
	"keel/internal/ledger"
	"keel/internal/model"
	"keel/internal/readmodel"
	"keel/internal/tool"
	"keel/internal/trace"
)

// Why a run's work in flight is cut short.
var (
	errStopped  = errors.New("the turn was stopped")
	errShutdown = errors.New("the server shut down")
	errNarrowed = errors.New("access that the call had was taken away")
)

// run is this node's work on one run, from taking its lease to letting go of it.
type run struct {
	k       *Kernel
	session *journal.Session
	lease   journal.Lease

	// ctx covers model requests and tools, but not the commits that record how they ended.
	ctx       context.Context
	interrupt context.CancelCauseFunc
	flight    atomic.Pointer[flight]
	// changes are the turn's totals, left for the next commit.
	changes atomic.Pointer[ledger.FilesChanged]
	// earlier keeps what earlierLogs has read.
	earlier atomic.Pointer[[]string]

	// The rest belongs to the run's goroutine.
	letGo      bool
	connection *model.Connection
	backend    *backend
	sender     *tool.Person
	kit        *kit
	// connectionStep is the step that the connection was read for.
	connectionStep int
	// compactions and overflowed are about the step to come.
	compactions int
	overflowed  bool
}

// enlist registers the run of a lease that was just taken. It returns nil on a
// draining node, which hands the run over instead.
func (k *Kernel) enlist(s *journal.Session, lease journal.Lease) *run {
	r := &run{k: k, session: s, lease: lease}
	r.ctx, r.interrupt = context.WithCancelCause(k.life)
	if !k.runs.add(r) {
		r.interrupt(errShutdown)
		_ = s.Release(k.life, lease) // failing that, the run is recovered
		return nil
	}
	s.Hold()
	return r
}

// drive is the run's goroutine.
func (r *run) drive() {
	defer r.k.runs.remove(r)
	defer r.session.Close()
	defer r.interrupt(nil)
	headroom.Stack()

	if state := r.session.State(); !r.letGo && !state.Stopping() {
		ctx, cancel := context.WithCancel(r.ctx)
		stop := context.AfterFunc(r.k.runs.draining, cancel)
		defer r.k.admission.enter(ctx, state.Run.UserID)()
		r.awaitWorktree(ctx, state.Session)
		stop()
		cancel()
	}
	var err error
	for err == nil && !r.letGo {
		err = r.k.retry(r.k.life, func() error { return guarded(r.advance) })
	}
	if err == nil || errors.Is(err, journal.ErrFenced) || r.k.life.Err() != nil {
		return
	}
	r.k.Log.Error("a run failed", "session", r.session.ID(), "run", r.lease.RunID, "error", err)
	// If this fails too, the sweep finds the run without a goroutine and recovers it.
	_ = r.fail(Internal, "Keel met an internal error; the server's log has the cause. Resume the turn to try again.")
}

// advance does the next thing. That comes from the ledger, so it can be tried again after any error.
func (r *run) advance() (err error) {
	switch state := r.session.State(); {
	case state.Run.ID != r.lease.RunID || !state.Open() || errors.Is(context.Cause(r.ctx), journal.ErrFenced):
		return journal.ErrFenced
	case outcome(&state) != nil:
		err = r.record(func(*journal.Tx) {})
	case r.k.runs.isDraining():
		err = r.session.Release(r.k.life, r.lease)
		r.letGo = err == nil
	case state.Delegating():
		err = r.stopChildren(&state)
	case len(state.Calls) > 0:
		err = r.runTools(&state)
	case len(r.k.steering(r.k.life, &state)) > 0: // sent while the run was parked, or waited its turn
		err = r.record(func(*journal.Tx) {})
	case state.Session.Worktree.SetUp == ledger.SetUpPending:
		err = r.setUpWorktree(&state)
	default:
		err = r.askModel(&state)
	}
	if end, ok := errors.AsType[*runFailure](err); ok {
		return r.fail(end.class, end.message)
	}
	return err
}

// record commits the run's own events. The same commit takes in steering messages
// and, if nothing is left to do, ends the run and starts the next queued turn.
func (r *run) record(add func(*journal.Tx)) error {
	var after readmodel.State
	before, changes := r.session.State(), r.changes.Swap(nil)
	err := r.session.CommitAs(r.k.life, r.lease, func(tx *journal.Tx) error {
		if changes != nil {
			tx.Add(changes)
		}
		add(tx)
		for _, q := range r.k.steering(r.k.life, tx.State()) {
			tx.AddBy(q.UserID, delivered(q))
		}
		if end := outcome(tx.State()); end != nil {
			endRun(tx, end)
		}
		r.k.autoResume(r.k.life, r.session, tx, before.Progress.LastTime)
		r.k.startNext(r.k.life, r.session, tx)
		after = *tx.State()
		return nil
	})
	if err != nil {
		return err
	}
	ended := !after.Open() || after.Run.ID != r.lease.RunID
	if r.letGo = ended || after.Parked(); r.letGo {
		defer r.k.tellRelatives(r.k.life, r.session)
	}
	if !after.Open() && after.Session.Parent.SessionID != "" {
		r.k.endLeftovers(r.session.ID())
	}
	if ended && len(after.Boundary.Grants) < len(before.Boundary.Grants) {
		r.k.narrow(r.k.life, r.session) // the turn's grants have lapsed
	}
	return nil
}

func (r *run) fail(class, message string) error {
	return r.record(func(tx *journal.Tx) { endRun(tx, failed(class, message)) })
}

// observe hears of every change to the session, on the goroutine that made it.
func (r *run) observe(state *readmodel.State) {
	switch {
	case state.Run.ID != r.lease.RunID || !state.Open():
		r.interrupt(journal.ErrFenced)
	case state.Stopping() || state.Damage != nil:
		r.interrupt(errStopped)
	}
	if f := r.flight.Load(); f != nil && f.narrowedBy(state) {
		f.abort(errNarrowed)
	}
}

func (r *run) note(e trace.Entry) { r.k.trace.Record(r.session.ID(), r.lease.RunID, e) }

// guarded turns a panic into an error, so that one run cannot take the others with it.
func guarded(fn func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("panic: %v\n%s", v, debug.Stack())
		}
	}()
	return fn()
}
