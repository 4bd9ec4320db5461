package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"keel/internal/client"
	"keel/internal/fault"
	"keel/internal/kernel"
	"keel/internal/ledger"
	"keel/internal/readmodel"
	"keel/internal/terminal"
)

// maxResumes keeps a turn that itself brings the server down from doing so for ever.
const maxResumes = 3

// follower shows one turn until it ends, and puts the session's prompts to the person at the terminal.
type follower struct {
	server      *client.Remote
	targetFlags string
	sessionID   string
	interactive bool
	resumesLeft int
	// replacedRun is the run that was resumed; its end is not the turn's.
	replacedRun string

	mirror  *client.Mirror
	tracker *tracker
	// announced holds the prompts that were shown as pending, and not yet as settled.
	announced []ledger.PromptRef

	showing sync.Mutex
	screen  func(event) error
	// unwritten is the first failure to write standard output. The turn goes on all the same.
	unwritten error
}

func newFollower(flags followFlags, out io.Writer) *follower {
	f := &follower{server: flags.Target.remote(), targetFlags: flags.Target.flags(), interactive: !flags.NoInput && !flags.JSON}
	if f.screen = newProgress(out, f.targetFlags).show; flags.JSON {
		f.screen = func(e event) error { return writeJSON(out, e) }
	}
	return f
}

func (f *follower) show(events ...event) {
	f.showing.Lock()
	defer f.showing.Unlock()
	for _, e := range events {
		f.unwritten = cmp.Or(f.unwritten, f.screen(e))
	}
}

func (f *follower) say(format string, args ...any) {
	f.show(event{Type: noticeEvent, Text: fmt.Sprintf(format, args...)})
}

// follow returns nil if the turn completes.
func (f *follower) follow(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var connection sync.WaitGroup
	defer connection.Wait()
	defer cancel(nil)
	connection.Go(func() { cancel(f.server.Follow(ctx, f.mirror, f.sayOnline)) })

	for {
		if err := f.advance(ctx); err != nil {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return err
		}
		switch t := f.tracker; {
		case t.withdrawn():
			return exit{exitStopped, "the message was withdrawn from the queue"}
		case !t.ended() || t.turn.RunID == f.replacedRun:
		case t.turn.FailureClass == kernel.AppRestarted && !t.outcomeUnknown && f.resumesLeft > 0:
			f.resumesLeft--
			f.say("The server restarted during the turn. Resuming it.")
			if err := f.resume(ctx, t.turn); err != nil {
				return err
			}
		default:
			f.show(t.result(f.sessionID))
			return f.outcome(t.turn)
		}
	}
}

func (f *follower) sayOnline(online bool) {
	if online {
		f.say("Connected again.")
	} else {
		f.say("Lost the server. Reconnecting.")
	}
}

// advance waits for news and shows it. Nothing is written while the mirror is locked, so a slow reader holds up no socket.
func (f *follower) advance(ctx context.Context) error {
	var events []event
	seq := f.tracker.seq
	err := f.mirror.Await(ctx, func(c *client.Copy) bool {
		events = f.tracker.news(c)
		return len(events) > 0 || c.Seq != seq || f.unannounced() >= 0
	})
	if err == nil {
		err = f.showSettled(ctx)
	}
	f.show(events...)
	if i := f.unannounced(); err == nil && i >= 0 {
		return f.raise(ctx, f.tracker.pending[i])
	}
	return err
}

func (f *follower) unannounced() int {
	return slices.IndexFunc(f.tracker.pending, func(ref ledger.PromptRef) bool { return !slices.Contains(f.announced, ref) })
}

func (f *follower) showSettled(ctx context.Context) error {
	var waiting []ledger.PromptRef
	for _, ref := range f.announced {
		if slices.Contains(f.tracker.pending, ref) {
			waiting = append(waiting, ref)
			continue
		}
		settled, err := findPrompt(ctx, f.server, ref)
		if err != nil {
			return err
		}
		f.show(settled.event(f.server))
	}
	f.announced = waiting
	return nil
}

// raise asks at the terminal, or else shows where to answer.
func (f *follower) raise(ctx context.Context, ref ledger.PromptRef) error {
	f.announced = append(f.announced, ref)
	r, err := findPrompt(ctx, f.server, ref)
	if err != nil || r.prompt.Status != ledger.PromptPending {
		return err
	}
	if f.interactive {
		if tty, err := terminal.Open(); err == nil {
			defer tty.Close()
			return f.ask(ctx, tty, r)
		}
	}
	f.show(r.event(f.server))
	return nil
}

// ask returns once the prompt is settled, here or elsewhere, or is left to others.
func (f *follower) ask(ctx context.Context, tty *terminal.TTY, r request) error {
	asking, stopAsking := context.WithCancel(ctx)
	var watch sync.WaitGroup
	defer watch.Wait()
	defer stopAsking()
	watch.Go(func() {
		_ = f.mirror.Await(asking, func(c *client.Copy) bool { return !slices.Contains(pendingIn(&c.View), r.ref) }) // The next wait meets any error.
		stopAsking()
	})

	fmt.Fprintf(tty, "\n%s  %s\n", r.describe(r.ref.SessionID != f.sessionID), terminal.Line(link(f.server, r.ref)))
	for {
		answer, err := askAbout(asking, tty, r.prompt)
		if err == nil {
			_, err = r.settle(ctx, f.server, answer)
		}
		refusal, refused := errors.AsType[*fault.Error](err)
		switch {
		case err == nil || ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, context.Canceled), fault.Is(err, fault.AlreadySettled):
			fmt.Fprintln(tty, "This was settled elsewhere.")
			return nil
		case errors.Is(err, io.EOF):
			f.say("Waiting for an answer from elsewhere.")
			return nil
		case !refused || errors.Is(err, client.ErrUnreachable):
			return err
		}
		fmt.Fprintf(tty, "Refused: %s\nAnswer again, or pass the link on and wait.\n", terminal.Line(refusal.Message))
	}
}

func (f *follower) resume(ctx context.Context, turn readmodel.Turn) error {
	f.replacedRun = turn.RunID
	return f.server.Repeat(ctx, "turn.resume", params{"sessionId": f.sessionID, "turnId": turn.ID}, nil)
}

func (f *follower) outcome(turn readmodel.Turn) error {
	again := "; `keel attach --resume" + f.targetFlags + " " + f.sessionID + "` goes on with it"
	switch turn.Status {
	case readmodel.TurnCompleted:
		f.showing.Lock()
		defer f.showing.Unlock()
		return f.unwritten
	case readmodel.TurnAborted:
		return exit{exitStopped, "the turn was stopped" + again}
	default:
		return exit{exitFailed, fmt.Sprintf("%s\nThe turn failed (%s)%s", terminal.Line(turn.FailureMessage), turn.FailureClass, again)}
	}
}
