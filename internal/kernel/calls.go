package kernel

import (
	"context"
	"fmt"
	"strings"
	"time"

	"keel/internal/boundary"
	"keel/internal/journal"
	"keel/internal/ledger"
	"keel/internal/readmodel"
	"keel/internal/tool"
	"keel/internal/trace"
)

const (
	maxParallelCalls = 16
	keptOutputType   = "text/plain; charset=utf-8"
)

// runTools takes the open calls one stage further, in the model's order. The
// first call decides what that is: a result without running, a run together
// with the read-only calls that follow it, or a wait for people.
func (r *run) runTools(state *readmodel.State) error {
	j, err := r.newJudge(state)
	if err != nil {
		return err
	}
	switch first, rest := j.judge(state.Calls[0]), state.Calls[1:]; {
	case r.ctx.Err() != nil:
		return nil // the planning was cut short, so its verdict means nothing
	case first.result != nil:
		return r.record(func(tx *journal.Tx) { tx.Add(first.result) })
	case first.asks != "":
		return r.ask(j, j.withLaterPrompts(first, rest))
	case first.plan.Delegates != nil:
		return r.delegate(j, j.withParallelCalls(first, rest))
	default:
		return r.execute(j, j.withParallelCalls(first, rest))
	}
}

// ask raises the prompts and, with that commit, parks the run.
func (r *run) ask(j *judge, verdicts []verdict) error {
	return r.record(func(tx *journal.Tx) {
		if outcome(tx.State()) != nil {
			return
		}
		for _, v := range verdicts {
			tx.Add(v.prompt(tx.NextID("prompt"), tx.Now.Add(j.workspace.Settings.PromptTimeout()).UTC()))
		}
	})
}

// flight is a set of calls that are starting or running, with what they were planned under.
type flight struct {
	mode     boundary.Mode
	revision int
	reach    boundary.Expansion
	abort    context.CancelCauseFunc
}

// narrowedBy reports whether the calls may reach more than the state allows. No
// approval is made while a call is in flight, so a new revision is a revocation.
func (f *flight) narrowedBy(s *readmodel.State) bool {
	return s.Boundary.Revision != f.revision || s.Progress.Unclaimed || f.mode.AtMost(s.Session.Mode) != f.mode
}

type finishedCall struct {
	result *ledger.ToolResult
	tool.Result
}

// execute commits that the calls have started, and only then runs them.
func (r *run) execute(j *judge, calls []verdict) error {
	ctx, abort := context.WithCancelCause(r.ctx)
	defer abort(nil)
	f := &flight{mode: j.env.Mode, revision: j.state.Boundary.Revision, reach: j.env.Reach, abort: abort}
	r.flight.Store(f)
	defer r.flight.Store(nil)

	var started bool
	err := r.record(func(tx *journal.Tx) {
		if started = outcome(tx.State()) == nil && !f.narrowedBy(tx.State()); started {
			for _, v := range calls {
				tx.Add(&ledger.ToolStarted{CallID: v.call.ID(), Terms: j.terms(tx.State())})
			}
		}
	})
	if err != nil || !started {
		return err
	}

	finished := make(chan finishedCall)
	for _, v := range calls {
		r.note(trace.Entry{Kind: trace.ToolStarted, ToolCallID: v.call.ID(), Name: v.call.Row.Name})
		v.plan = j.checkpointed(v.plan)
		go func() { finished <- r.runCall(ctx, v) }()
	}
	for range calls {
		if call := <-finished; err == nil {
			// Before the result, after which another node might take the run. The next round retries a failure.
			_ = r.k.trackJobs(r.k.life, r.session.ID(), j.workspace.ID)
			call.Facts = append(call.Facts, j.guidance(call.Files)...)
			if err = r.record(call.addTo); err != nil {
				abort(err)
			}
		}
	}
	return err
}

func (r *run) runCall(ctx context.Context, v verdict) finishedCall {
	var out tool.Result
	began := time.Now()
	err := guarded(func() (err error) {
		out, err = v.plan.Run(ctx, r.session.Output(r.lease, v.call.Row.ID))
		return err
	})
	result := &ledger.ToolResult{CallID: v.call.ID(), Status: ledger.CallCompleted, Output: out.Output, ExitCode: out.ExitCode}
	switch {
	case ctx.Err() != nil && (err != nil || out.Failure != ""):
		result.Status = ledger.CallAborted
		result.Output = appendLine(out.Output, fmt.Sprintf("[Aborted: %v.]", context.Cause(ctx)))
	case err != nil:
		result = failedCall(v.call, err)
		result.Output = appendLine(out.Output, result.Output)
	case out.Failure != "":
		result.Status, result.FailureClass = ledger.CallFailed, string(out.Failure)
	}
	result.DurationMs = time.Since(began).Milliseconds()
	for _, file := range out.Files {
		result.Files = append(result.Files, ledger.File(file))
	}
	return finishedCall{result: result, Result: out}
}

func (c finishedCall) addTo(tx *journal.Tx) {
	result := *c.result
	if len(c.Full) > 0 {
		result.OutputID = tx.Attach(keptOutputType, c.Full)
		result.Output = appendLine(result.Output, fmt.Sprintf("[The output was cut. ReadOutput pages through what was kept, with id %q.]", result.OutputID))
	}
	for _, image := range c.Images {
		result.Images = append(result.Images, ledger.Image{BlobID: tx.Attach(image.MediaType, image.Data), MediaType: image.MediaType})
	}
	tx.Add(&result)
	for _, fact := range c.Facts {
		tx.Add(fact)
	}
}

func appendLine(text, line string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + line
}
