package kernel

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"keel/internal/boundary"
	"keel/internal/checkpoint"
	"keel/internal/fault"
	"keel/internal/journal"
	"keel/internal/ledger"
	"keel/internal/policy"
	"keel/internal/readmodel"
	"keel/internal/tool"
)

// Checkpoints records what calls do to a folder, and takes it back.
type Checkpoints interface {
	Begin(ctx context.Context, p checkpoint.Place, logID, file string) (*checkpoint.Call, error)
	Recover(ctx context.Context, p checkpoint.Place, logID string) error
	Totals(logID string, earlier ...string) (checkpoint.Totals, error)
	Changes(logIDs []string, offset int) (checkpoint.FileChanges, error)
	Revert(ctx context.Context, p checkpoint.Place, r checkpoint.Reversal) (checkpoint.Reverted, error)
}

// logID names the log of a run or a rewind. A branch has its source's ids, and so its logs, which
// are complete: a turn that is resumed in either has a new run. An imported ledger can name none of another workspace.
func logID(session readmodel.Session, id string) string { return session.WorkspaceID + "/" + id }

func logIDs(session readmodel.Session, ids []string) (logs []string) {
	for _, id := range ids {
		logs = append(logs, logID(session, id))
	}
	return logs
}

// latestLog names the log that the latest run writes to.
func latestLog(s *readmodel.State) string { return logID(s.Session, s.Run.ID) }

// earlierLogs names the logs that the run's changes add to: those of the turn's earlier runs in the root's session.
func (r *run) earlierLogs(root *readmodel.State) ([]string, error) {
	first := max(root.Turn.Seq, root.Session.Origin.Seq)
	if root.Run.Seq <= first+1 {
		return nil, nil // no other run fits between
	} else if known := r.earlier.Load(); known != nil {
		return *known, nil
	}
	return within(r.k.life, r.k, root.Session.ID, func(s *journal.Session) ([]string, error) {
		past, err := readFileHistory(r.k.life, s, first, root.Run.Seq)
		if err != nil {
			return nil, err
		}
		logs := logIDs(root.Session, past.shown)
		r.earlier.Store(&logs)
		return logs, nil
	})
}

func placeOf(env tool.Env) checkpoint.Place {
	return checkpoint.Place{Dir: env.Workspace, Hidden: env.OtherWorkspaces}
}

// root returns the state whose latest turn a run's changes belong to: for a subagent, that of the person's session.
func (r *run) root(state *readmodel.State) (*readmodel.State, error) {
	ancestors, err := r.k.ancestors(r.k.life, state)
	if len(ancestors) > 0 {
		return &ancestors[len(ancestors)-1], nil
	}
	return state, err
}

// checkpointed has a plan's changes recorded for its turn. A checkpoint that fails
// is reported on the turn, and the call runs all the same.
func (j *judge) checkpointed(plan tool.Plan) tool.Plan {
	elsewhere := plan.File != "" && !boundary.Within(plan.File, j.env.Workspace)
	if plan.Effect == policy.Reads || j.env.Mode == boundary.Explore || elsewhere {
		return plan
	}
	run := plan.Run
	plan.Run = func(ctx context.Context, live io.Writer) (tool.Result, error) {
		root, err := j.root(j.state)
		if err != nil {
			return tool.Result{}, err
		} else if root.Turn.Changes.Problem != "" {
			return run(ctx, live) // what failed once would only cost each step its time
		}
		switch call, err := j.k.Checkpoints.Begin(ctx, placeOf(j.env), latestLog(root), plan.File); {
		case err == nil:
			defer func() {
				if changed, err := call.End(j.k.life); changed || err != nil {
					j.sumUp(root, err)
				}
			}()
		case ctx.Err() != nil:
			return tool.Result{}, context.Cause(ctx)
		default:
			j.sumUp(root, err)
		}
		return run(ctx, live)
	}
	return plan
}

// recoverChanges finds out what the call did that was in flight when the run's owner was lost.
func (r *run) recoverChanges(ctx context.Context) {
	state := r.session.State()
	if !slices.ContainsFunc(state.Calls, readmodel.Call.Started) || state.Damage != nil {
		return
	}
	root, err := r.root(&state)
	if err != nil {
		return // the turn that they would belong to has ended
	}
	_, env, err := r.k.environment(ctx, &state)
	if err == nil {
		err = r.k.Checkpoints.Recover(ctx, placeOf(env), latestLog(root))
	}
	r.sumUp(root, err)
}

// sumUp reports a turn's totals: with the run's next commit or, for a subagent, with one in the root's session.
func (r *run) sumUp(root *readmodel.State, problem error) {
	if problem != nil {
		r.k.Log.Warn("a checkpoint failed", "session", r.session.ID(), "error", problem)
	}
	earlier, err := r.earlierLogs(root)
	problem = cmp.Or(problem, err)
	if root.Session.ID == r.session.ID() {
		r.changes.Store(r.k.totals(root, earlier, problem))
		return
	}
	err = r.k.do(r.k.life, root.Session.ID, func(s *journal.Session) error {
		return s.Commit(r.k.life, func(tx *journal.Tx) error {
			if changes := r.k.totals(root, earlier, problem); changes != nil && tx.State().Run.ID == root.Run.ID {
				tx.Add(changes)
			}
			return nil
		})
	})
	if err != nil {
		r.k.Log.Warn("cannot record a subagent's changes", "session", r.session.ID(), "error", err)
	}
}

// totals returns nil if no changing call has begun in the latest run.
func (k *Kernel) totals(state *readmodel.State, earlier []string, problem error) *ledger.FilesChanged {
	totals, err := k.Checkpoints.Totals(latestLog(state), earlier...)
	if problem == nil && errors.Is(err, checkpoint.ErrGone) {
		return nil
	}
	changes := &ledger.FilesChanged{Files: totals.Files, Added: totals.Added, Removed: totals.Removed}
	if problem = cmp.Or(problem, err); problem != nil {
		changes.Problem = "Not all changes were recorded: " + printableError(problem) + "."
	}
	return changes
}

func printableError(err error) string { return strings.ToValidUTF8(err.Error(), "\ufffd") }

var errCheckpointGone = fault.New(fault.NotFound, "The checkpoint has expired, or was made on another server.")

// Changes returns a page of the files that a turn changed, with their diffs.
func (k *Kernel) Changes(ctx context.Context, sessionID, turnID string, offset int) (checkpoint.FileChanges, error) {
	return within(ctx, k, sessionID, func(s *journal.Session) (page checkpoint.FileChanges, err error) {
		span, err := s.Turn(ctx, turnID)
		if err != nil {
			return page, err
		} else if offset < 0 {
			return page, fault.New(fault.Invalid, "offset must not be negative.")
		}
		past, err := readFileHistory(ctx, s, span.First, span.Last)
		if err != nil {
			return page, err
		}
		page, err = k.Checkpoints.Changes(logIDs(s.State().Session, past.shown), offset)
		if errors.Is(err, checkpoint.ErrGone) {
			return page, errCheckpointGone
		} else if err != nil {
			return page, err
		}
		// A log does not say which call wrote what, so one erased call takes out all diffs.
		erased, err := k.holdsErasedCall(ctx, s, past)
		for i := 0; erased && i < len(page.Files); i++ {
			page.Files[i].Diff, page.Files[i].Erased = "", true
		}
		return page, err
	})
}

// holdsErasedCall looks at a stretch of a ledger, and through the subagents that it started.
func (k *Kernel) holdsErasedCall(ctx context.Context, s *journal.Session, past fileHistory) (erased bool, err error) {
	erased = past.erased
	for _, started := range past.children {
		if erased || err != nil {
			break
		}
		p, _ := started.Payload.(*ledger.ChildStarted)
		err = k.do(ctx, p.SessionID, func(child *journal.Session) error {
			// An imported file can name any session as a child.
			state := child.State()
			if state.Session.Parent.Depth <= s.State().Session.Parent.Depth {
				return nil
			}
			itsPast, err := readFileHistory(ctx, child, 1, state.Seq)
			if err == nil {
				erased, err = k.holdsErasedCall(ctx, child, itsPast)
			}
			return err
		})
		if fault.Is(err, fault.NotFound) {
			// A branch's subagents go with its source, and with them the record of what was erased.
			erased, err = started.Seq < s.State().Session.Origin.Seq, nil
		}
	}
	return erased, err
}
