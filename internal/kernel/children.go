package kernel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"keel/internal/fault"
	"keel/internal/journal"
	"keel/internal/ledger"
	"keel/internal/readmodel"
	"keel/internal/tool"
)

// How many subagents one run may have at once, and in all.
const (
	maxChildrenAtOnce = 8
	maxChildrenPerRun = 24
)

// maxAnswer leaves room for the notes that follow a subagent's answer.
const maxAnswer = tool.MaxOutput - 1<<10

const parentStopped = "parent"

// delegate hands calls to child sessions and, with that commit, parks the run.
func (r *run) delegate(j *judge, calls []verdict) error {
	return r.record(func(tx *journal.Tx) {
		if outcome(tx.State()) != nil {
			return
		}
		for _, v := range calls {
			if tx.State().Progress.Children < maxChildrenPerRun {
				tx.Add(&ledger.ChildStarted{CallID: v.call.ID(), SessionID: newSessionID(), Delegation: *v.plan.Delegates, Terms: j.terms(tx.State())})
			} else {
				tx.Add(failedCall(v.call, tool.Errorf(tool.Blocked, "A run starts at most %d subagents. Do this yourself.", maxChildrenPerRun)))
			}
		}
	})
}

// stopChildren is all that a run has to do if it is awake while it has children: it was stopped.
func (r *run) stopChildren(state *readmodel.State) error {
	by := Actor{UserID: cmp.Or(state.Run.AbortedBy, state.Run.UserID), Admin: true}
	for _, call := range state.Calls {
		if call.Delegated() {
			if err := r.k.Stop(r.k.life, by, call.Row.ChildSessionID, anyTurn, parentStopped); err != nil && !fault.Is(err, fault.NotFound) {
				return err
			}
		}
	}
	return r.record(func(tx *journal.Tx) {
		for _, call := range tx.State().Calls {
			if call.Delegated() {
				tx.Add(&ledger.ToolResult{CallID: call.ID(), Status: ledger.CallAborted, Output: "The subagent was stopped with this turn."})
			}
		}
	})
}

// tellRelatives passes a change in a session on to its relatives, without waiting for
// the sweep, which does it if this fails.
func (k *Kernel) tellRelatives(ctx context.Context, s *journal.Session) {
	ctx, cancel := detach(ctx)
	defer cancel()
	err := k.attend(ctx, s)
	if parent := s.State().Session.Parent; err == nil && parent.SessionID != "" {
		err = k.do(ctx, parent.SessionID, func(parent *journal.Session) error {
			k.tellRelatives(ctx, parent)
			return nil
		})
	}
	if err != nil && !fault.Is(err, fault.NotFound) {
		k.Log.WarnContext(ctx, "cannot attend to subagents", "session", s.ID(), "error", err)
	}
}

// attend brings a parked parent in line with its children: it makes those that do
// not exist yet, records what each waits on and the result of each that has ended,
// and wakes the parent after the last. Any node may do it, any number of times.
func (k *Kernel) attend(ctx context.Context, s *journal.Session) error {
	state := s.State()
	if !state.Delegating() || !state.Parked() {
		return nil
	}
	news := map[string]ledger.Payload{}
	for _, call := range state.Calls {
		if call.Delegated() {
			fact, err := k.childNews(ctx, &state, call)
			if err != nil {
				return err
			}
			news[call.Row.ChildSessionID] = fact
		}
	}
	err := s.Commit(ctx, func(tx *journal.Tx) error {
		for _, call := range tx.State().Calls {
			fact := news[call.Row.ChildSessionID]
			waiting, open := fact.(*ledger.ChildWaiting)
			if fact != nil && !tx.State().Stopping() && (!open || !slices.Equal(waiting.Prompts, call.Row.ChildPrompts)) {
				tx.Add(fact)
			}
		}
		return nil
	})
	return cmp.Or(err, k.wake(ctx, s))
}

func (k *Kernel) childNews(ctx context.Context, parent *readmodel.State, call readmodel.Call) (ledger.Payload, error) {
	fact, err := within(ctx, k, call.Row.ChildSessionID, func(child *journal.Session) (ledger.Payload, error) {
		if state := child.State(); state.Open() {
			return &ledger.ChildWaiting{CallID: call.ID(), Prompts: state.Awaited()}, nil
		}
		view, err := child.Page(ctx, journal.PageQuery{Turns: 1, Degraded: true})
		return childResult(call, view), err
	})
	if fault.Is(err, fault.NotFound) {
		return nil, k.createChild(ctx, parent, call)
	}
	return fact, err
}

func childResult(call readmodel.Call, view readmodel.View) *ledger.ToolResult {
	result := &ledger.ToolResult{CallID: call.ID(), Status: ledger.CallCompleted, Output: lastAnswer(view.Rows)}
	if whole := result.Output; len(whole) > maxAnswer {
		kept := strings.ToValidUTF8(whole[:maxAnswer], "")
		result.Output = appendLine(kept, fmt.Sprintf("[The subagent's answer was cut: %d more bytes are left out.]", len(whole)-len(kept)))
	}
	for _, turn := range view.Turns {
		result.DurationMs = turn.EndedAt.Sub(turn.StartedAt).Milliseconds()
		if turn.Status != readmodel.TurnCompleted {
			result.Status, result.FailureClass = ledger.CallFailed, cmp.Or(turn.FailureClass, string(turn.Status))
			result.Output = appendLine(result.Output, "[The subagent did not finish ("+result.FailureClass+"). It may have changed files.]")
		}
	}
	return result
}

// lastAnswer joins the last texts that no call or message comes between: a response may have several.
func lastAnswer(rows []readmodel.Row) string {
	var parts []string
	for _, row := range slices.Backward(rows) {
		if row.Kind == readmodel.RowAssistant && row.Text != "" {
			parts = append(parts, row.Text)
		} else if parts != nil && (row.Kind == readmodel.RowTool || row.Kind == readmodel.RowUser) {
			break
		}
	}
	slices.Reverse(parts)
	return strings.Join(parts, "\n\n")
}

var errChildExists = errors.New("the child session exists")

// createChild starts a child in the name of whoever runs its parent, so it uses their key and budget.
func (k *Kernel) createChild(ctx context.Context, parent *readmodel.State, call readmodel.Call) error {
	userID, work := parent.Run.UserID, call.Delegation
	_, err := created(k.journal.Create(ctx, call.Row.ChildSessionID, func(child *journal.Session, tx *journal.Tx) error {
		if child.State().Seq > 0 {
			return errChildExists
		}
		tx.AddBy(userID, &ledger.SessionCreated{Setup: ledger.Setup{
			WorkspaceID: parent.Session.WorkspaceID, Title: work.Title, Mode: work.Mode, ModelChoice: parent.Run.ModelChoice,
			Worktree: parent.Session.Worktree,
			Parent:   ledger.Parent{SessionID: parent.Session.ID, ToolCallID: call.ID(), Depth: parent.Session.Parent.Depth + 1},
		}})
		tx.OpenTurn(userID, &ledger.UserMessage{Text: work.Prompt})
		k.startRun(ctx, child, tx, userID)
		return nil
	}))
	if errors.Is(err, errChildExists) {
		return nil
	}
	return err
}

// findPrompt looks in a session and then in its subagents', whose prompts are answered through it too.
func (k *Kernel) findPrompt(ctx context.Context, s *journal.Session, id string) (readmodel.Prompt, error) {
	p, missing := s.Prompt(ctx, id)
	if !fault.Is(missing, fault.NotFound) {
		return p, missing
	}
	children, err := k.Store.Children(ctx, s.ID())
	for _, childID := range children {
		p, err := within(ctx, k, childID, func(child *journal.Session) (readmodel.Prompt, error) { return k.findPrompt(ctx, child, id) })
		// A pending one was not this session's to answer yet, so it is not too late for it.
		if !fault.Is(err, fault.NotFound) && p.Status != ledger.PromptPending {
			return p, err
		}
	}
	return p, cmp.Or(err, missing)
}
