package api

import (
	"cmp"
	"context"
	"errors"
	"mime"
	"net/http"
	"strings"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"keel/internal/audit"
	"keel/internal/auth"
	"keel/internal/kernel"
	"keel/internal/workspace"
	"keel/internal/worktree"
)

// Remotes keeps the workspaces' git remotes, with their credentials sealed.
type Remotes interface {
	CreateClonedWorkspace(ctx context.Context, w workspace.Workspace, r worktree.Remote) error
	SetRemote(ctx context.Context, workspaceID string, r worktree.Remote) error
}

func (a *API) worktreeMethods() []*method {
	return []*method{
		define("workspace.clone", adminOnly, a.cloneWorkspace,
			"Makes a workspace from a git URL, and returns once it is fetched. Its sessions get worktrees by default."),
		define("workspace.setRemote", adminOnly, a.setRemote,
			"Replaces the remote that a workspace's worktrees push to, and its credential, once they are seen to work."),
		define("worktree.status", inSession(auth.Viewer), a.worktreeStatus, "Says what a session's worktree holds that is not committed or not pushed."),
		define("worktree.commit", inSession(auth.Member), a.commit,
			"Commits every change in a session's worktree in the caller's name. It is refused during a run."),
		define("worktree.push", inSession(auth.Member), a.push, "Pushes a worktree's HEAD to the session's branch on the remote."),
	}
}

// CloneWorkspaceParams describes a workspace to make from a remote.
type CloneWorkspaceParams struct {
	Name string `json:"name"`
	worktree.Remote
}

func (a *API) cloneWorkspace(ctx context.Context, c *Call, p CloneWorkspaceParams) (Created, error) {
	name, nameErr := cleanName("name", p.Name)
	remote, err := p.Clean()
	if err := cmp.Or(nameErr, err); err != nil {
		return Created{}, err
	}
	w := workspace.Workspace{ID: uuid.NewString(), Name: name}
	if w.Path, err = a.Worktrees.Clone(ctx, w.ID, remote); err != nil {
		return Created{}, err
	}
	if err := a.Remotes.CreateClonedWorkspace(context.WithoutCancel(ctx), w, remote); err != nil {
		return Created{}, errors.Join(err, a.Worktrees.RemoveClone(w.ID))
	}
	a.recordRemote(ctx, c, "workspace.clone", w.ID, remote)
	return Created{w.ID}, nil
}

// SetRemoteParams holds a workspace's new remote. The old credential is dropped.
type SetRemoteParams struct {
	WorkspaceRef
	worktree.Remote
}

func (a *API) setRemote(ctx context.Context, c *Call, p SetRemoteParams) (Empty, error) {
	_, missing := a.Accounts.Workspace(ctx, p.WorkspaceID)
	remote, err := p.Clean()
	if err = cmp.Or(missing, err); err == nil {
		err = a.Worktrees.Check(ctx, remote)
	}
	if err == nil {
		err = a.Remotes.SetRemote(ctx, p.WorkspaceID, remote)
	}
	if err == nil {
		a.recordRemote(ctx, c, "workspace.setRemote", p.WorkspaceID, remote)
	}
	return Empty{}, err
}

func (a *API) recordRemote(ctx context.Context, c *Call, action, workspaceID string, r worktree.Remote) {
	a.record(ctx, audit.Change{Action: action, UserID: c.User.ID, WorkspaceID: workspaceID, Subject: workspaceID, Details: audit.Details{"url": r.URL}})
}

func (a *API) worktreeStatus(ctx context.Context, c *Call, p SessionRef) (worktree.WorktreeStatus, error) {
	return a.Kernel.WorktreeStatus(ctx, c.actor(), p.SessionID)
}

// CommitParams holds a commit's message.
type CommitParams struct {
	SessionRef
	Message string `json:"message"`
}

func (a *API) commit(ctx context.Context, c *Call, p CommitParams) (worktree.WorktreeStatus, error) {
	status, err := a.Kernel.CommitWorktree(ctx, c.actor(), p.SessionID, p.Message)
	return status, a.recordIfDone(ctx, c, err, c.inItsSession("worktree.commit", audit.Details{"commit": status.Head}))
}

// PushParams says what to push.
type PushParams struct {
	SessionRef
	// Commit, if given, is the head that the person saw. Nothing is pushed if HEAD has moved since.
	Commit string `json:"commit,omitempty"`
}

func (a *API) push(ctx context.Context, c *Call, p PushParams) (kernel.Pushed, error) {
	pushed, err := a.Kernel.PushWorktree(ctx, c.actor(), p.SessionID, p.Commit)
	return pushed, a.recordIfDone(ctx, c, err, c.inItsSession("worktree.push", audit.Details{"branch": pushed.Branch, "commit": pushed.Commit}))
}

func (a *API) servePatch(e echo.Context, c *Call) error {
	response := e.Response()
	asDownload(response, "text/x-diff", c.Session.ID+".patch")
	if err := a.Kernel.WorktreePatch(e.Request().Context(), c.actor(), c.Session.ID, response); err != nil || response.Committed {
		return err
	}
	return e.NoContent(http.StatusOK)
}

// asDownload has a response saved as a file, unless it turns out to be an error.
func asDownload(response *echo.Response, mediaType, filename string) {
	response.Before(func() {
		if response.Status == http.StatusOK {
			response.Header().Set(echo.HeaderContentType, mediaType)
			response.Header().Set(echo.HeaderContentDisposition, mime.FormatMediaType("attachment", map[string]string{"filename": filename}))
		}
	})
}

const maxCommandBytes = 16 << 10

// cleanCommand gives a script the line ends that bash needs.
func cleanCommand(field string, command *string) error {
	if *command = trim(strings.ReplaceAll(*command, "\r\n", "\n")); len(*command) > maxCommandBytes || strings.ContainsRune(*command, 0) {
		return invalid(field, "must have at most %d bytes and no NUL", maxCommandBytes)
	}
	return nil
}

// wantsWorktree applies the workspace's default where the caller made no choice.
func (a *API) wantsWorktree(ctx context.Context, p CreateSessionParams) (bool, error) {
	if p.Worktree != nil {
		return *p.Worktree, nil
	}
	w, err := a.Accounts.Workspace(ctx, p.WorkspaceID)
	return w.Cloned, err
}
