package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"

	"keel/internal/boundary"
	"keel/internal/client"
	"keel/internal/fault"
	"keel/internal/kernel"
	"keel/internal/ledger"
)

// stopPatience is how long Ctrl-C waits for the turn to end. A second one does not wait.
const stopPatience = 20 * time.Second

type runCommand struct {
	Task    []string    `arg:"" optional:"" help:"What to do. Text on standard input is added to it, or is the task."`
	Session string      `placeholder:"ID" help:"Go on in this session (default: a new one)."`
	Setup   setupFlags  `embed:""`
	Follow  followFlags `embed:""`
}

// followFlags are those of a command that follows a turn.
type followFlags struct {
	JSON    bool   `help:"Write one JSON object a line, and ask nothing."`
	NoInput bool   `help:"Ask nothing at the terminal: print the link of a prompt, and wait."`
	Target  target `embed:""`
}

func (c *runCommand) Run(ctx context.Context, out io.Writer) error {
	if err := checkChoice("mode", c.Setup.Mode, boundary.Modes); err != nil {
		return err
	}
	f := newFollower(c.Follow, out)
	task, err := readTask(ctx, c.Task, f.say)
	if err != nil {
		return err
	}
	if c.Session != "" {
		f.sessionID, _ = parseRef(c.Session)
		err = c.Setup.update(ctx, f.server, f.sessionID)
	} else {
		var subfolder string
		if f.sessionID, subfolder, err = c.Setup.create(ctx, f.server, c.Follow.Target.Server == "", f.say); subfolder != "" {
			task += fmt.Sprintf("\n\n(Asked in the workspace's folder %q.)", subfolder)
		}
	}
	if err != nil {
		return err
	}

	// Ctrl-C must not lose the id of a turn that may have begun.
	var sent kernel.Sent
	message := params{"sessionId": f.sessionID, "text": task, "clientId": rand.Text()}
	if err := f.server.Repeat(context.WithoutCancel(ctx), "turn.send", message, &sent); err != nil {
		if c.Session == "" && !errors.Is(err, client.ErrUnreachable) {
			_ = f.server.Call(ctx, "session.delete", params{"sessionId": f.sessionID}, nil) // At worst an empty session is left.
		}
		return err
	}
	return f.own(ctx, sent.TurnID)
}

type attachCommand struct {
	Session string      `arg:"" help:"The session's id or link."`
	Resume  bool        `help:"Start the latest turn again if it failed or was stopped. Ctrl-C then stops it."`
	Follow  followFlags `embed:""`
}

func (c *attachCommand) Run(ctx context.Context, out io.Writer) error {
	f := newFollower(c.Follow, out)
	f.sessionID, _ = parseRef(c.Session)
	view, err := latestPage(ctx, f.server, f.sessionID)
	if err != nil {
		return err
	}
	if len(view.Turns) == 0 {
		return errors.New("this session has no turn yet")
	}
	turn := view.Turns[len(view.Turns)-1]
	if !c.Resume {
		f.begin(turn.ID)
		return f.follow(ctx)
	}
	if err := f.resume(ctx, turn); err != nil {
		return err
	}
	return f.own(ctx, turn.ID)
}

// own follows a turn that this command started: it resumes it after a restart, and stops it on Ctrl-C.
func (f *follower) own(ctx context.Context, turnID string) error {
	f.begin(turnID)
	f.resumesLeft = maxResumes
	err := f.follow(ctx)
	if ctx.Err() == nil || !errors.Is(err, context.Canceled) {
		return err
	}
	f.say("Stopping the turn.")
	f.resumesLeft, f.interactive = 0, false
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopPatience)
	defer cancel()
	if err := f.stop(ctx, turnID); err != nil {
		return exit{exitInterrupted, fmt.Sprintf("the turn may still be running: %v", err)}
	}
	if err = f.follow(ctx); err != nil {
		return exit{exitInterrupted, err.Error()}
	}
	return nil
}

// stop withdraws a message that is still queued, so that the turn ahead of it goes on.
func (f *follower) stop(ctx context.Context, turnID string) error {
	err := f.server.Repeat(ctx, "queue.withdraw", params{"sessionId": f.sessionID, "id": turnID}, nil)
	if !fault.Is(err, fault.NotFound) {
		return err
	}
	return f.server.Repeat(ctx, "turn.stop", params{"sessionId": f.sessionID, "turnId": turnID, "source": "cli.interrupt"}, nil)
}

func (f *follower) begin(turnID string) {
	f.mirror, f.tracker = client.NewMirror(f.sessionID), newTracker(turnID)
	f.show(event{Type: sessionEvent, SessionID: f.sessionID, URL: link(f.server, ledger.PromptRef{SessionID: f.sessionID})})
}
