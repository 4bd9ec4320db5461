package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keel/internal/api"
	"keel/internal/boundary"
	"keel/internal/client"
	"keel/internal/kernel"
	"keel/internal/ledger"
	"keel/internal/model/scripted"
	"keel/internal/readmodel"
	"keel/internal/workspace"
)

// setupFlags say where a session works, and with which model.
type setupFlags struct {
	Workspace  string `placeholder:"NAME" help:"A workspace's name or id (default: the one that holds the current folder)."`
	Connection string `placeholder:"NAME" help:"A model connection's name or id (default: the one last used)."`
	Model      string `placeholder:"ID" help:"The model (default: the connection's last used)."`
	Mode       string `placeholder:"MODE" predictor:"mode" help:"explore, ask, auto or bypass (default: auto)."`
}

func (s setupFlags) mode() boundary.Mode { return normalised[boundary.Mode](s.Mode) }

// update applies the flags that were given to an existing session.
func (s setupFlags) update(ctx context.Context, server *client.Remote, sessionID string) error {
	var change kernel.Update
	if s.Connection != "" {
		choice, err := s.chooseModel(ctx, server, "")
		if err != nil {
			return err
		}
		change.ConnectionID, change.Model = &choice.ConnectionID, &choice.Model
	} else if s.Model != "" {
		change.Model = &s.Model
	}
	if s.Mode != "" {
		change.Mode = new(s.mode())
	}
	if change == (kernel.Update{}) {
		_, err := latestPage(ctx, server, sessionID) // A server that is down from the start is not waited for.
		return err
	}
	return server.Call(ctx, "session.update", api.UpdateSessionParams{SessionRef: api.SessionRef{SessionID: sessionID}, Update: change}, nil)
}

// create makes a session, and says where the current folder lies in its workspace if that was found by it.
func (s setupFlags) create(ctx context.Context, server *client.Remote, local bool, say func(string, ...any)) (sessionID, subfolder string, err error) {
	var w workspace.Workspace
	if local && s.Workspace == "" {
		w, subfolder, err = workspaceHere(ctx, server)
	} else {
		w, err = namedWorkspace(ctx, server, s.Workspace)
	}
	if err != nil {
		return "", "", err
	}
	choice, err := s.chooseModel(ctx, server, w.ID)
	if err != nil {
		return "", "", err
	}
	var created api.Created
	if w.ID == "" {
		if err := server.Call(ctx, "workspace.create", api.CreateWorkspaceParams{Name: w.Name, Path: w.Path}, &created); err != nil {
			return "", "", err
		}
		w.ID = created.ID
		say("Made this folder a workspace.")
	}
	say("Working in %s with %s.", w.Path, choice.Model)
	err = server.Call(ctx, "session.create", api.CreateSessionParams{WorkspaceID: w.ID, ModelChoice: choice, Mode: s.mode()}, &created)
	return created.ID, subfolder, err
}

func namedWorkspace(ctx context.Context, server *client.Remote, typed string) (workspace.Workspace, error) {
	list, err := call[api.WorkspaceList](ctx, server, "workspace.list", nil)
	if err != nil {
		return workspace.Workspace{}, err
	}
	found, err := pick("workspace", typed, list.Workspaces, func(w api.WorkspaceEntry) (string, string) { return w.ID, w.Name })
	return found.Workspace, err
}

// workspaceHere returns the innermost workspace around the current folder, or one without an id that is yet to be made.
func workspaceHere(ctx context.Context, server *client.Remote) (found workspace.Workspace, subfolder string, err error) {
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	if err != nil {
		return found, "", fmt.Errorf("find the current folder: %w", err)
	}
	list, err := call[api.WorkspaceList](ctx, server, "workspace.list", nil)
	for _, w := range list.Workspaces {
		if boundary.Within(here, w.Path) && len(w.Path) > len(found.Path) {
			found = w.Workspace
		}
	}
	if err != nil || found.ID != "" {
		return found, strings.TrimPrefix(here[len(found.Path):], "/"), err
	}
	if home, err := filepath.EvalSymlinks(os.Getenv("HOME")); err == nil && boundary.Within(home, here) {
		return found, "", misuse("an agent in %s could read and change your whole home directory; run this in a project's folder", here)
	}
	return workspace.Workspace{Name: filepath.Base(here), Path: here}, "", nil
}

// chooseModel goes by the flags, then by what was last used. Between several models it never guesses.
func (s setupFlags) chooseModel(ctx context.Context, server *client.Remote, workspaceID string) (choice ledger.ModelChoice, err error) {
	recent, err := recentSessions(ctx, server, workspaceID)
	if err != nil {
		return choice, err
	}
	connection, err := s.chooseConnection(ctx, server, recent, workspaceID)
	if err != nil {
		return choice, err
	}
	if s.Model != "" {
		return ledger.ModelChoice{ConnectionID: connection.ID, Model: strings.TrimSpace(s.Model)}, nil
	}
	if i := slices.IndexFunc(recent, func(s readmodel.Session) bool { return s.ConnectionID == connection.ID }); i >= 0 {
		return recent[i].ModelChoice, nil
	}
	model, err := defaultModel(ctx, server, connection)
	return ledger.ModelChoice{ConnectionID: connection.ID, Model: model}, err
}

// recentSessions lists the workspace's before the others.
func recentSessions(ctx context.Context, server *client.Remote, workspaceID string) ([]readmodel.Session, error) {
	anywhere, err := call[kernel.SessionPage](ctx, server, "session.list", nil)
	if err != nil || workspaceID == "" {
		return anywhere.Sessions, err
	}
	here, err := call[kernel.SessionPage](ctx, server, "session.list", params{"workspaceId": workspaceID})
	return append(here.Sessions, anywhere.Sessions...), err
}

func (s setupFlags) chooseConnection(ctx context.Context, server *client.Remote, recent []readmodel.Session, workspaceID string) (api.ConnectionEntry, error) {
	list, err := call[api.ConnectionList](ctx, server, "connection.list", nil)
	if err != nil {
		return api.ConnectionEntry{}, err
	}
	usable := list.Connections
	if s.Connection == "" {
		// The demo's model plays one script, whatever it is asked.
		usable = slices.DeleteFunc(usable, func(c api.ConnectionEntry) bool { return c.BaseURL == scripted.DemoBaseURL && workspaceID != c.ID })
		for _, session := range recent {
			if i := slices.IndexFunc(usable, func(c api.ConnectionEntry) bool { return c.ID == session.ConnectionID }); i >= 0 {
				return usable[i], nil
			}
		}
		switch len(usable) {
		case 0:
			return api.ConnectionEntry{}, errors.New("the server has no model connection yet; an admin adds one in its settings, " +
				"at " + origin(server) + " (`keel signin-link` prints a way in)")
		case 1:
			return usable[0], nil
		}
	}
	return pick("connection", s.Connection, usable, func(c api.ConnectionEntry) (string, string) { return c.ID, c.Name })
}

// defaultModel is the one that the server suggests, or else the connection's only one.
func defaultModel(ctx context.Context, server *client.Remote, connection api.ConnectionEntry) (string, error) {
	list, err := call[api.ModelList](ctx, server, "connection.models", params{"connectionId": connection.ID})
	if err != nil {
		return "", fmt.Errorf("name a model with --model; those of %q cannot be listed: %w", connection.Name, err)
	}
	if list.DefaultModel != "" {
		return list.DefaultModel, nil
	}
	var ids []string
	for _, model := range list.Models {
		ids = append(ids, model.ID)
	}
	if len(ids) != 1 {
		return "", misuse("name a model with --model, once. %q has: %s", connection.Name, listed(ids))
	}
	return ids[0], nil
}
