package kernel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"keel/internal/boundary"
	"keel/internal/fault"
	"keel/internal/journal"
	"keel/internal/ledger"
	"keel/internal/readmodel"
	"keel/internal/tool"
	"keel/internal/workspace"
	"keel/internal/worktree"
)

// Repositories knows what the database holds about git.
type Repositories interface {
	// Remote has the workspace's credential. Its URL is empty if there is no remote.
	Remote(ctx context.Context, workspaceID string) (worktree.Remote, error)
	// WorktreeShared reports whether any session but this one works in its worktree.
	WorktreeShared(ctx context.Context, session readmodel.Session) (bool, error)
	// WorktreeBusy reports whether any of those has an open run.
	WorktreeBusy(ctx context.Context, session readmodel.Session) (bool, error)
}

// folder is where a session works.
func (k *Kernel) folder(ws workspace.Workspace, session readmodel.Session) string {
	if session.Worktree.ID != "" {
		return k.Worktrees.Dir(session.Worktree)
	}
	return ws.Path
}

// shell runs Keel's own scripts in a session's sandbox. They are confined even in bypass mode.
func (k *Kernel) shell(env tool.Env, mode boundary.Mode) worktree.Shell {
	env.Mode = mode
	return func(ctx context.Context, script string, output io.Writer) (int, error) {
		code, err := k.Tools.Exec(ctx, env, script, output)
		if refusal, ok := errors.AsType[*tool.Error](err); ok {
			err = fault.New(fault.Unavailable, "%s", refusal.Message)
		}
		return code, err
	}
}

func (k *Kernel) work(session readmodel.Session, env tool.Env, mode boundary.Mode) worktree.Work {
	return worktree.Work{Worktree: session.Worktree, Store: k.Worktrees, Shell: k.shell(env, mode)}
}

// CreateInWorktree is [Kernel.Create] for a session with a worktree of its own.
func (k *Kernel) CreateInWorktree(ctx context.Context, by Actor, setup ledger.Setup) (id string, err error) {
	if setup, err = k.checkSetup(ctx, by, setup); err != nil {
		return "", err
	}
	if setup.Worktree, err = k.newWorktree(ctx, setup.WorkspaceID); err != nil {
		return "", err
	}
	ctx, cancel := detach(ctx)
	defer cancel()
	if id, err = k.Create(ctx, by, setup); err != nil {
		err = errors.Join(err, k.Worktrees.Remove(setup.Worktree))
	}
	return id, err
}

func (k *Kernel) newWorktree(ctx context.Context, workspaceID string) (w ledger.Worktree, err error) {
	// The workspace's folder is read through the sandbox of a session that exists only for that.
	reader := readmodel.New(newSessionID())
	reader.Session.WorkspaceID = workspaceID
	ws, env, err := k.environment(ctx, &reader)
	if err != nil {
		return w, err
	}
	from := worktree.Source{WorkspaceID: workspaceID, Dir: ws.Path}
	if from.Remote, err = k.Repositories.Remote(ctx, workspaceID); err != nil {
		return w, err
	}
	if !ws.Cloned {
		from.Folder = k.shell(env, boundary.Explore)
		defer func() { _ = k.Tools.Forget(env.SessionID) }() // at worst two empty folders stay
	}
	if w, err = k.Worktrees.Create(ctx, from); ws.Settings.SetUpCommand != "" {
		w.SetUp = ledger.SetUpPending
	}
	return w, err
}

// setUpWorktree runs the workspace's set-up command before the model is first asked. If it
// is cut short it stays pending. The command is an owner's, so the session's mode has no say.
func (r *run) setUpWorktree(state *readmodel.State) error {
	ws, env, err := r.k.environment(r.k.life, state)
	if err != nil {
		return err
	}
	failure := r.k.work(state.Session, env, boundary.Auto).SetUp(r.ctx, ws.Settings.SetUpCommand)
	if r.ctx.Err() != nil {
		return nil
	}
	return r.record(func(tx *journal.Tx) {
		if failure == "" {
			tx.Add(&ledger.WorktreeSetUp{Status: ledger.SetUpCompleted})
			return
		}
		tx.Add(&ledger.WorktreeSetUp{Status: ledger.SetUpFailed})
		tx.Add(&ledger.Notice{Code: ledger.NoticeSetUpFailed, Text: "The workspace's set-up command failed: " + failure})
	})
}

// inWorktree calls fn with a session's worktree, which it can write to only in auto mode.
func inWorktree[T any](ctx context.Context, k *Kernel, by Actor, sessionID string, mode boundary.Mode,
	fn func(worktree.Work, *readmodel.State) (T, error),
) (T, error) {
	return within(ctx, k, sessionID, func(s *journal.Session) (none T, err error) {
		state := s.State()
		if state.Session.Worktree.ID == "" {
			return none, fault.New(fault.Conflict, "This session has no worktree: it works in the workspace's folder.")
		}
		_, env, err := k.environment(ctx, &state)
		if err != nil {
			return none, err
		}
		if env.Sender, err = k.person(ctx, by.UserID); err != nil {
			return none, err
		}
		return fn(k.work(state.Session, env, mode), &state)
	})
}

// WorktreeStatus says what a session's worktree holds that is not committed or not pushed.
func (k *Kernel) WorktreeStatus(ctx context.Context, by Actor, sessionID string) (worktree.WorktreeStatus, error) {
	return inWorktree(ctx, k, by, sessionID, boundary.Explore, func(w worktree.Work, _ *readmodel.State) (worktree.WorktreeStatus, error) {
		return w.Status(ctx)
	})
}

// whileHeld calls fn with a session, as it is once nothing else holds its worktree. A run that begins meanwhile
// waits in [run.awaitWorktree]. So each run is either open in what fn reads, or does nothing until fn has returned.
func whileHeld[T any](ctx context.Context, k *Kernel, sessionID string, fn func(*journal.Session) (T, error)) (T, error) {
	return within(ctx, k, sessionID, func(s *journal.Session) (none T, err error) {
		release, err := k.Worktrees.Hold(ctx, s.State().Session.Worktree)
		if err != nil {
			return none, err
		}
		defer release()
		return within(ctx, k, sessionID, fn)
	})
}

// awaitWorktree lets a commit, a rewind or a deletion finish first. Where the lock does not work, none of them can begin.
func (r *run) awaitWorktree(ctx context.Context, session readmodel.Session) {
	if err := r.k.Worktrees.Await(ctx, session.Worktree); err != nil && ctx.Err() == nil {
		r.k.Log.WarnContext(ctx, "cannot lock a worktree", "session", session.ID, "error", err)
	}
}

// CommitWorktree commits all of a worktree's changes in a person's name.
func (k *Kernel) CommitWorktree(ctx context.Context, by Actor, sessionID, message string) (worktree.WorktreeStatus, error) {
	return whileHeld(ctx, k, sessionID, func(*journal.Session) (worktree.WorktreeStatus, error) {
		return k.commitIfIdle(context.WithoutCancel(ctx), by, sessionID, message) // a git that is killed leaves its lock behind
	})
}

func (k *Kernel) commitIfIdle(ctx context.Context, by Actor, sessionID, message string) (worktree.WorktreeStatus, error) {
	return inWorktree(ctx, k, by, sessionID, boundary.Auto, func(w worktree.Work, state *readmodel.State) (none worktree.WorktreeStatus, err error) {
		if err := checkIdle(state); err != nil {
			return none, err
		}
		if busy, err := k.Repositories.WorktreeBusy(ctx, state.Session); err != nil {
			return none, err
		} else if busy {
			return none, fault.New(fault.Conflict, "A turn is under way in a session that shares this worktree. Wait for it or stop it first.")
		}
		if err := w.Commit(ctx, message); err != nil {
			return none, err
		}
		return w.Status(ctx)
	})
}

// WorktreePatch writes all that a worktree has changed, committed or not.
func (k *Kernel) WorktreePatch(ctx context.Context, by Actor, sessionID string, to io.Writer) error {
	_, err := inWorktree(ctx, k, by, sessionID, boundary.Explore, func(w worktree.Work, _ *readmodel.State) (struct{}, error) {
		return struct{}{}, w.Patch(ctx, to)
	})
	return err
}

// checkDroppable refuses to let a session take work with it that is kept nowhere
// else. It reports whether the worktree is the session's to remove.
func (k *Kernel) checkDroppable(ctx context.Context, by Actor, session readmodel.Session, force bool) (last bool, err error) {
	if session.Worktree.ID == "" {
		return false, nil
	}
	if shared, err := k.Repositories.WorktreeShared(ctx, session); err != nil || shared || force {
		return !shared, err
	}
	status, err := k.WorktreeStatus(ctx, by, session.ID)
	var losses []string
	switch refusal, refused := errors.AsType[*fault.Error](err); {
	case refused:
		losses = []string{"work that cannot be checked (" + refusal.Message + ")"}
	case err != nil:
		return false, err
	default:
		losses = slices.Concat(counted(status.Uncommitted, "uncommitted file"), counted(status.Unpushed, "unpushed commit"))
	}
	if losses == nil {
		return true, nil
	}
	return false, fault.New(fault.Conflict, "The session's worktree holds %s. Push the work or download its patch, or delete with force.",
		strings.Join(losses, " and ")).With("uncommitted", status.Uncommitted).With("unpushed", status.Unpushed)
}

func counted(n int, thing string) []string {
	switch n {
	case 0:
		return nil
	case 1:
		return []string{"1 " + thing}
	}
	return []string{fmt.Sprintf("%d %ss", n, thing)}
}

// dropWorktree removes a deleted session's worktree, unless it was branched meanwhile.
func (k *Kernel) dropWorktree(ctx context.Context, session readmodel.Session) error {
	if shared, err := k.Repositories.WorktreeShared(ctx, session); err != nil || shared {
		return err
	}
	return k.Worktrees.Remove(session.Worktree)
}
