package builtin

import (
	"context"
	"io"
	"maps"

	"keel/internal/model"
	"keel/internal/sandbox"
	"keel/internal/sandbox/egress"
	"keel/internal/tool"
)

// This file holds what a Box lends to the parts of Keel that live in other packages, such as MCP and worktrees.

// View returns a session's boundary as of now.
func (b *Box) View(env tool.Env) *sandbox.View { return b.sandbox.View(policyOf(env)) }

// Run runs a program as a session's commands are run, with cmd.Env laid over their variables.
func (b *Box) Run(ctx context.Context, env tool.Env, view *sandbox.View, cmd sandbox.Command) (sandbox.Exit, error) {
	vars := (&call{Box: b, env: env, view: view}).variables()
	maps.Copy(vars, cmd.Env)
	cmd.Env = vars
	return b.sandbox.Run(ctx, view, cmd)
}

// Exec implements [tool.Box].
func (b *Box) Exec(ctx context.Context, env tool.Env, script string, output io.Writer) (int, error) {
	view := b.View(env)
	if !view.Confined() {
		return 0, tool.Errorf(tool.Blocked, "This needs the sandbox, and none can start. %s", b.Status().Cause)
	}
	exit, err := b.Run(ctx, env, view, sandbox.Command{Args: sandbox.Shell(script), Output: output})
	switch {
	case err != nil:
		return 0, tool.Errorf(tool.Failed, "The command did not run: %v.", err)
	case exit.Ended != nil:
		return 0, tool.Errorf(tool.Failed, "The command was killed: %v.", exit.Ended)
	case exit.Code != 0:
		for _, note := range exit.Notes {
			_, _ = io.WriteString(output, "\n"+note) // the exit code says the rest
		}
	}
	return exit.Code, nil
}

// Dialer connects under the same address rules as the sandbox.
func (b *Box) Dialer() *egress.Dialer { return b.dialer }

// Excerpt makes a result of any text: safe to store and show, and within the limits.
func Excerpt(text string) tool.Result { return excerpt(plainOutput([]byte(text))) }

// AsImage returns content as a picture, if it is one that every provider takes.
func AsImage(content []byte) (model.Image, bool) {
	result, err := imageResult("", content)
	if err != nil {
		return model.Image{}, false
	}
	return result.Images[0], true
}
