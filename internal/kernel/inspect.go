package kernel

import (
	"context"
	"slices"
	"strconv"

	"keel/internal/fault"
	"keel/internal/journal"
	"keel/internal/ledger"
	"keel/internal/paging"
	"keel/internal/readmodel"
	"keel/internal/trace"
)

// RunPage is a page of a session's runs, latest first.
type RunPage struct {
	Runs []readmodel.Run `json:"runs"`
	// Before is the cursor of the next page, or null on the last.
	Before *string `json:"before"`
}

// Runs lists the runs of a session, or of one of its turns.
func (k *Kernel) Runs(ctx context.Context, sessionID, turnID, before string, limit int) (RunPage, error) {
	return within(ctx, k, sessionID, func(s *journal.Session) (page RunPage, err error) {
		if limit, err = paging.Limit(limit); err != nil {
			return page, err
		}
		from, to := int64(0), int64(journal.Everything)
		if turnID != "" {
			span, err := s.Turn(ctx, turnID)
			if err != nil {
				return page, err
			}
			from, to = span.First, span.Last+1
		}
		if before != "" {
			cursor, err := strconv.ParseInt(before, 10, 64)
			if err != nil {
				return page, paging.BadCursor()
			}
			to = min(to, cursor)
		}
		if page.Runs, err = s.Runs(ctx, from, to, limit+1); len(page.Runs) > limit {
			page.Runs, page.Before = page.Runs[:limit], new(strconv.FormatInt(page.Runs[limit-1].Seq, 10))
		}
		return page, err
	})
}

// Inspection says what happened to a run, and what it is doing now.
type Inspection struct {
	Run           readmodel.Run `json:"run"`
	StreamStarted bool          `json:"streamStarted"`
	UsageRecorded bool          `json:"usageRecorded"`
	// WaitingOn holds the ids of the run's pending prompts.
	WaitingOn    []string      `json:"waitingOn"`
	RunningTools []RunningTool `json:"runningTools"`
	Owner        Owner         `json:"owner"`
	Trace        []trace.Entry `json:"trace"`
	// TraceUnavailable is set when the trace could not be read; the rest comes from the ledger.
	TraceUnavailable bool `json:"traceUnavailable,omitzero"`
}

// RunningTool is a call that has started and has no result.
type RunningTool struct {
	ToolCallID string `json:"toolCallId"`
	Name       string `json:"name"`
}

// Owner is the node that holds a run's lease. A run that waits or has ended has none.
type Owner struct {
	NodeID string `json:"nodeId,omitempty"`
	Alive  bool   `json:"alive"`
}

// Inspect reports on one run.
func (k *Kernel) Inspect(ctx context.Context, sessionID, runID string) (Inspection, error) {
	return within(ctx, k, sessionID, func(s *journal.Session) (in Inspection, err error) {
		if in.Run, err = findRun(ctx, s, runID); err != nil {
			return in, err
		}
		if state := s.State(); state.Open() && state.Run.ID == runID {
			if err := k.inspectOpen(ctx, &state, &in); err != nil {
				return in, err
			}
		}
		in.Trace, err = k.trace.Read(ctx, sessionID, runID)
		in.TraceUnavailable = err != nil
		in.UsageRecorded = in.Run.Steps > 0
		in.StreamStarted = in.UsageRecorded || slices.ContainsFunc(in.Trace, func(e trace.Entry) bool { return e.Kind == trace.StreamStarted })
		return in, nil
	})
}

func findRun(ctx context.Context, s *journal.Session, id string) (readmodel.Run, error) {
	if seq := ledger.SeqOf(id); 0 < seq && seq <= s.State().Seq {
		runs, err := s.Runs(ctx, seq-1, seq+1, 1)
		if err != nil {
			return readmodel.Run{}, err
		}
		if len(runs) == 1 && runs[0].ID == id {
			return runs[0], nil
		}
	}
	return readmodel.Run{}, fault.New(fault.NotFound, "This session has no such run.")
}

func (k *Kernel) inspectOpen(ctx context.Context, state *readmodel.State, in *Inspection) error {
	in.Run = state.Run
	for _, call := range state.Calls {
		switch {
		case call.Waiting():
			in.WaitingOn = append(in.WaitingOn, call.Prompt.ID)
		case call.Started():
			in.RunningTools = append(in.RunningTools, RunningTool{ToolCallID: call.ID(), Name: call.Row.Name})
		}
	}
	head, err := k.Store.Head(ctx, state.Session.ID)
	if err != nil || head.Owner == 0 {
		return err
	}
	in.Owner.NodeID = strconv.Itoa(int(head.Owner))
	in.Owner.Alive, err = k.Store.Alive(ctx, head.Owner)
	return err
}
