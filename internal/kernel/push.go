package kernel

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"slices"
	"strings"

	"keel/internal/boundary"
	"keel/internal/fault"
	"keel/internal/journal"
	"keel/internal/model"
	"keel/internal/policy"
	"keel/internal/readmodel"
	"keel/internal/tool"
	"keel/internal/worktree"
)

// Pushed says which commit a branch on the remote now has.
type Pushed struct {
	Branch string `json:"branch"`
	Commit string `json:"commit"`
}

// PushWorktree sends a worktree's HEAD to its branch on the remote. If commit is given, HEAD must be that.
func (k *Kernel) PushWorktree(ctx context.Context, by Actor, sessionID, commit string) (Pushed, error) {
	if commit != "" && !worktree.IsCommitID(commit) {
		return Pushed{}, errNoCommitID
	}
	return inWorktree(ctx, k, by, sessionID, boundary.Explore, func(w worktree.Work, state *readmodel.State) (Pushed, error) {
		remote, err := k.remote(ctx, state.Session)
		if err != nil {
			return Pushed{}, err
		}
		head, err := w.Push(ctx, state.Session.WorkspaceID, remote, commit)
		return Pushed{Branch: w.Branch, Commit: head}, err
	})
}

var errNoCommitID = fault.New(fault.Invalid, "commit must be the 40 characters that git rev-parse HEAD prints.")

func (k *Kernel) remote(ctx context.Context, session readmodel.Session) (worktree.Remote, error) {
	remote, err := k.Repositories.Remote(ctx, session.WorkspaceID)
	if err == nil && remote.URL == "" {
		err = fault.New(fault.Conflict, "The workspace has no remote to push to. An admin can set one.")
	}
	return remote, err
}

//go:embed push.md
var pushDescription string

const pushName = "Push"

// specsFor offers the push tool only where there is a branch to push.
func (k *Kernel) specsFor(session readmodel.Session) []model.ToolSpec {
	if session.Worktree.ID == "" {
		return k.specs
	}
	return append(slices.Clip(k.specs), k.tools[pushName].Spec())
}

// pushInput names the commit, so that what a person approves cannot change while they decide.
type pushInput struct {
	Commit string `json:"commit" jsonschema:"The full id of HEAD."`
}

func (k *Kernel) planPush(ctx context.Context, env tool.Env, in pushInput) (tool.Plan, error) {
	commit := strings.ToLower(strings.TrimSpace(in.Commit))
	if !worktree.IsCommitID(commit) {
		return tool.Plan{}, tool.Errorf(tool.InvalidInput, "%v", errNoCommitID)
	}
	return within(ctx, k, env.SessionID, func(s *journal.Session) (tool.Plan, error) {
		session := s.State().Session
		if session.Worktree.ID == "" || env.Mode == boundary.Explore {
			return tool.Plan{}, tool.Errorf(tool.Blocked, "Only a session with a worktree can push, and not in explore mode.")
		}
		remote, err := k.remote(ctx, session)
		what := fmt.Sprintf("commit %s to the branch %s of %s", commit, session.Worktree.Branch, remote.URL)
		return tool.Plan{
			Effect: policy.Executes, AlwaysAsks: true, Summary: "Push " + what,
			Run: func(ctx context.Context, _ io.Writer) (tool.Result, error) {
				if _, err := k.work(session, env, boundary.Explore).Push(ctx, session.WorkspaceID, remote, commit); err != nil {
					return tool.Result{}, err
				}
				return tool.Result{Output: "Pushed " + what + "."}, nil
			},
		}, err
	})
}
