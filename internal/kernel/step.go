package kernel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"keel/internal/history"
	"keel/internal/journal"
	"keel/internal/ledger"
	"keel/internal/model"
	"keel/internal/readmodel"
	"keel/internal/trace"
)

const (
	// maxCallsPerStep bounds a session's state, which holds the open calls.
	maxCallsPerStep = 256
	// One compaction may prune, and the next summarise.
	maxCompactionsPerStep = 2
)

// askModel streams one response and records it.
func (r *run) askModel(state *readmodel.State) error {
	req, err := r.request(state)
	if err != nil {
		return err
	}
	if changed, err := r.announce(req.conversation); changed || err != nil {
		return err
	}
	if r.compactions < maxCompactionsPerStep {
		r.compactions++
		if changed, err := r.makeRoom(state, req, false); changed || err != nil {
			return err
		}
	}

	sink := &sink{run: r, stream: r.session.Stream(r.lease)}
	r.note(trace.Entry{Kind: trace.StreamStarted, Model: req.Model.ID})
	began := time.Now()
	resp, err := r.backend.adapter.Stream(r.ctx, &req.Request, sink)
	partial, took := sink.stream.End(), time.Since(began).Milliseconds()
	usage := spent(resp, partial, func() model.Usage { return req.input(state) })

	if err == nil && countCalls(resp) > maxCallsPerStep {
		err = &model.Error{Class: model.InvalidRequest, Message: fmt.Sprintf(
			"The model made more than %d tool calls in one step, so none was run. Resume the turn to try again.", maxCallsPerStep)}
	}
	if err != nil {
		end := r.streamFailure(err)
		r.note(trace.Entry{Kind: trace.StreamFailed, FailureClass: end.FailureClass, DurationMs: took})
		if end.FailureClass == string(model.ContextOverflow) && !r.overflowed && len(partial) == 0 {
			r.overflowed = true
			if changed, err := r.makeRoom(state, req, true); changed || err != nil {
				return err
			}
		}
		return r.record(func(tx *journal.Tx) {
			keepInterrupted(tx, partial)
			if usage != (model.Usage{}) {
				tx.Add(r.backend.sideUsage(usage))
			}
			endRun(tx, end)
		})
	}
	r.note(trace.Entry{Kind: trace.StreamCompleted, Status: string(resp.Finish), DurationMs: took})
	r.compactions, r.overflowed = 0, false
	return r.record(func(tx *journal.Tx) { addResponse(tx, sink.stream, req, resp, usage) })
}

func countCalls(resp *model.Response) (n int) {
	for _, part := range resp.Parts {
		if part.Kind == model.ToolCall {
			n++
		}
	}
	return n
}

func (r *run) streamFailure(err error) *ledger.RunEnded {
	switch cause := context.Cause(r.ctx); {
	case errors.Is(cause, errStopped):
		if state := r.session.State(); state.Damage != nil {
			return recovered(&state)
		}
		return &ledger.RunEnded{Status: ledger.RunCancelled}
	case cause != nil:
		return failed(AppRestarted, restartMessage)
	}
	if e, ok := errors.AsType[*model.Error](err); ok {
		return failed(string(e.Class), e.Message)
	}
	return failed(Internal, err.Error())
}

func addResponse(tx *journal.Tx, stream *journal.Stream, req *request, resp *model.Response, usage model.Usage) {
	taken := func(id string) bool {
		return slices.ContainsFunc(tx.State().Calls, func(c readmodel.Call) bool { return c.ID() == id })
	}
	for i, part := range resp.Parts {
		switch kind := rowKind(part.Kind); {
		case part.Kind == model.ToolCall && resp.Finish == model.Complete:
			id := consult(req.conversation, func(h *history.History) string { return h.UnusedCallID(part.CallID, taken) })
			tx.Add(&ledger.ToolCall{CallID: id, Name: part.Name, Arguments: part.Text, Replay: part.Replay})
		case part.Kind != model.ToolCall && (part.Text != "" || part.Replay != ""):
			tx.Add(prose(kind, ledger.Prose{RowID: stream.RowID(i, kind), Text: part.Text, Replay: part.Replay}))
		}
	}
	tx.Add(usageOf(usage, req.Model))

	switch resp.Finish {
	case model.CutOff:
		tx.Add(&ledger.Notice{Code: ledger.NoticeCutOff, Text: "The reply was cut off at the model's output limit. Any tool call in it was not run."})
		endRun(tx, failed(OutputLimit, "Resume the turn to go on, or raise the model's output limit in its connection."))
	case model.Refused:
		tx.Add(&ledger.Notice{Code: ledger.NoticeRefused, Text: "The model or its provider refused to answer."})
		endRun(tx, failed(Refusal, "Edit the message, or try another model."))
	case model.Complete:
	}
}

func rowKind(kind model.PartKind) readmodel.RowKind {
	if kind == model.Thinking {
		return readmodel.RowThinking
	}
	return readmodel.RowAssistant
}

// sink passes a response on to viewers as it arrives.
type sink struct {
	run    *run
	stream *journal.Stream
	// The row of the latest delta, which nearly every next one extends.
	part  int
	kind  model.PartKind
	rowID string
}

func (s *sink) Delta(part int, kind model.PartKind, text string) {
	if part != s.part || kind != s.kind {
		s.part, s.kind, s.rowID = part, kind, s.stream.RowID(part, rowKind(kind))
	}
	s.stream.Write(s.rowID, rowKind(kind), text)
}

func (s *sink) Retry(attempt int, wait time.Duration, cause *model.Error) {
	s.run.note(trace.Entry{Kind: trace.StreamFailed, Status: "retrying", FailureClass: string(cause.Class)})
	s.stream.Retry(readmodel.Retry{
		Attempt: attempt, WaitMs: wait.Milliseconds(), FailureClass: string(cause.Class), Message: cause.Cause,
	})
}
