package kernel

import (
	"context"
	"errors"
	"slices"
	"sync"

	"keel/internal/boundary"
	"keel/internal/fault"
	"keel/internal/journal"
	"keel/internal/ledger"
	"keel/internal/readmodel"
	"keel/internal/tool"
	"keel/internal/workspace"
)

// environment reads what a session's tools may reach right now.
func (k *Kernel) environment(ctx context.Context, state *readmodel.State) (workspace.Workspace, tool.Env, error) {
	ancestors, err := k.ancestors(ctx, state)
	if err != nil {
		return workspace.Workspace{}, tool.Env{}, err
	}
	return k.environmentUnder(ctx, ancestors, state)
}

// environmentUnder gives a subagent what its ancestors have now, and never a looser mode.
func (k *Kernel) environmentUnder(ctx context.Context, ancestors []readmodel.State, state *readmodel.State) (workspace.Workspace, tool.Env, error) {
	ws, err := k.Directory.Workspace(ctx, state.Session.WorkspaceID)
	if err != nil {
		return ws, tool.Env{}, err
	}
	mode, reach := ws.Settings.MaxMode, ws.Reach()
	for _, s := range append(ancestors, *state) {
		mode, reach = s.Session.Mode.AtMost(mode), reach.Union(boundary.Lasting(s.Boundary.Grants))
	}
	paths, err := k.Directory.WorkspacePaths(ctx)
	sessionID, folder := state.Session.ID, k.folder(ws, state.Session)
	return ws, tool.Env{
		SessionID:       sessionID,
		Workspace:       folder,
		OtherWorkspaces: slices.DeleteFunc(paths, func(path string) bool { return path == folder }),
		Mode:            mode,
		Reach:           reach,
		Depth:           state.Session.Parent.Depth,
		Vars:            ws.Settings.Env,
		Seen:            func(string) string { return "" },
		Output: func(ctx context.Context, id string) ([]byte, error) {
			blob, err := k.Blob(ctx, sessionID, id)
			return blob.Data, err
		},
	}, err
}

// person is nobody in particular for the sender of an imported turn.
func (k *Kernel) person(ctx context.Context, userID string) (tool.Person, error) {
	person, err := k.Directory.Person(ctx, userID)
	if fault.Is(err, fault.NotFound) {
		return tool.Person{}, nil
	}
	return person, err
}

// Revoke takes one grant back, at once: from running calls and background commands too.
func (k *Kernel) Revoke(ctx context.Context, by Actor, sessionID, grantID string) error {
	return k.do(ctx, sessionID, func(s *journal.Session) error {
		err := act(ctx, s, by, func(tx *journal.Tx) error {
			held := tx.State().Boundary
			if !slices.ContainsFunc(held.Grants, func(g boundary.Grant) bool { return g.ID == grantID }) {
				return fault.New(fault.NotFound, "This session holds no such grant.")
			}
			tx.AddBy(by.UserID, &ledger.GrantRevoked{GrantID: grantID, Revision: held.Revision + 1})
			return nil
		})
		if err == nil {
			k.narrow(ctx, s)
		}
		return err
	})
}

// WorkspaceChanged applies a workspace's new settings and grants to all that runs in it.
func (k *Kernel) WorkspaceChanged(ctx context.Context, workspaceID string) {
	ctx, cancel := detach(ctx)
	defer cancel()
	k.narrowAll(ctx, k.busySessions(func(id string) bool { return id == workspaceID }))
}

// busySessions lists the sessions, of the chosen workspaces, that have a call, a background command or a server running here.
func (k *Kernel) busySessions(chosen func(workspaceID string) bool) (ids []string) {
	busy := k.lingering()
	k.runs.each(func(r *run) {
		if r.flight.Load() != nil {
			busy[r.session.ID()] = r.session.State().Session.WorkspaceID
		}
	})
	for id, workspaceID := range busy {
		if chosen(workspaceID) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (k *Kernel) narrowAll(ctx context.Context, sessionIDs []string) {
	k.forEach(ctx, sessionIDs, "narrow", func(s *journal.Session) error {
		k.narrow(ctx, s)
		return nil
	})
}

// narrow brings what a session has running in line with its boundary, and leaves
// a notice of each background command that this ends.
func (k *Kernel) narrow(ctx context.Context, s *journal.Session) {
	ctx, cancel := detach(ctx)
	defer cancel()
	state := s.State()
	_, env, err := k.environment(ctx, &state)
	if _, orphaned := errors.AsType[*runFailure](err); orphaned {
		var ws workspace.Workspace
		ws, err = k.Directory.Workspace(ctx, state.Session.WorkspaceID)
		env = tool.Env{SessionID: s.ID(), Workspace: ws.Path, Mode: boundary.Explore}
	}
	if err != nil {
		k.narrowingOwed.Store(true)
		return
	}
	if r := k.runs.of(s.ID()); r != nil {
		if f := r.flight.Load(); f != nil && (!env.Reach.Covers(f.reach) || f.mode.AtMost(env.Mode) != f.mode) {
			f.abort(errNarrowed)
		}
	}
	for _, call := range state.Calls {
		if call.Delegated() {
			k.narrowAll(ctx, []string{call.Row.ChildSessionID})
		}
	}
	if k.forgetErasedJobs(ctx, s) != nil {
		k.narrowingOwed.Store(true)
	}
	notices := k.ToolServers.Narrow(env)
	ended := k.Tools.Narrow(env)
	if len(ended)+len(notices) == 0 {
		return
	}
	if err := notify(ctx, s, append(notices, endedByNarrowing(ended)...)...); err != nil {
		k.Log.WarnContext(ctx, "cannot record that background commands ended", "session", s.ID(), "error", err)
	}
}

func (k *Kernel) lazyEnv(ctx context.Context, state *readmodel.State) func() (tool.Env, error) {
	return sync.OnceValues(func() (tool.Env, error) {
		_, env, err := k.environment(ctx, state)
		return env, err
	})
}

// InScratchSession calls use with the boundary that a new session of a workspace
// would have, and then removes all that it left there.
func (k *Kernel) InScratchSession(ctx context.Context, workspaceID string, use func(tool.Env) error) error {
	scratch := readmodel.State{Session: readmodel.Session{ID: newSessionID(), WorkspaceID: workspaceID, Mode: boundary.Auto}}
	_, env, err := k.environment(ctx, &scratch)
	if err != nil {
		return err
	}
	return errors.Join(use(env), k.Tools.Forget(env.SessionID))
}
