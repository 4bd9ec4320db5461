package audit

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"keel/internal/ledger"
	"keel/internal/readmodel"
)

// Trail is the audit of a stretch of one session's events.
type Trail struct {
	Facts []Fact
	Texts []Text
}

// Fact is an entry derived from the event at Seq.
type Fact struct {
	Action string
	Seq    int64
	Time   time.Time
	// UserID is who did it or, for the agent's doings, who asked.
	UserID, AskedBy, ApprovedBy string
	TurnID, Subject             string
	Details                     Details
	// These name the events whose [Text] belongs to the fact, or are 0.
	InputSeq, JustificationSeq, NoteSeq int64
}

// Text is the free text of the event at Seq, kept once and apart so that it can be erased.
type Text struct {
	Seq  int64
	Text string
}

// The actions that the agent or Keel takes, on behalf of whoever asked.
const (
	promptRaise = "prompt.raise"
	promptClose = "prompt.close"
	toolStart   = "tool.start"
	toolEnd     = "tool.end"
	autoResume  = "turn.autoResume"
)

// Add notes what an event did, given the state before it.
func (t *Trail) Add(before *readmodel.State, e ledger.Event) {
	switch p := e.Payload.(type) {
	case *ledger.SessionCreated:
		details := Details{"mode": p.Mode, "model": p.Model}
		if p.Parent.SessionID != "" {
			details["parentId"] = p.Parent.SessionID
		}
		t.add(e, Fact{Action: "session.create", Details: details})
	case *ledger.Origin:
		t.add(e, Fact{Action: "session.create", Details: Details{
			"mode": p.Mode, "model": p.Model, "origin": p.Kind, "sourceId": p.Source.SessionID, "grantIds": p.Grants,
		}})
	case *ledger.ModeSet:
		t.add(e, Fact{Action: "session.setMode", Details: Details{"from": before.Session.Mode, "to": p.Mode}})
	case *ledger.GrantRevoked:
		t.add(e, Fact{Action: "grant.revoke", Subject: p.GrantID})
	case *ledger.Erased:
		t.add(e, Fact{Action: "session.erase", Details: Details{"events": len(p.Events)}})
	case *ledger.UserMessage:
		if before.Session.Parent.SessionID == "" { // a subagent's message is its parent's words, not a person's
			t.add(e, Fact{Action: "turn.send", Details: Details{"mode": before.Session.Mode, "model": before.Session.Model}})
		}
	case *ledger.RunStarted:
		f := Fact{Action: "turn.resume", Details: Details{"mode": before.Session.Mode, "model": p.Model}}
		if p.Automatic {
			f.Action, f.AskedBy = autoResume, e.UserID
		}
		if before.Turn.RunID != "" {
			t.add(e, f)
		}
	case *ledger.StopRequested:
		t.add(e, Fact{Action: "turn.stop", AskedBy: before.Run.UserID})
	case *ledger.ToolCall:
		t.keep(e, p.Arguments)
	case *ledger.ToolStarted:
		t.add(e, started(before, p.CallID, p.Terms))
	case *ledger.ChildStarted:
		f := started(before, p.CallID, p.Terms)
		f.Details["childId"] = p.SessionID
		t.add(e, f)
	case *ledger.ToolResult:
		t.add(e, ended(before, p))
	default:
	}
}

// Raised notes that an event put a prompt to people.
func (t *Trail) Raised(before *readmodel.State, e ledger.Event, p readmodel.Prompt) {
	f := ofPrompt(promptRaise, before, p)
	t.keep(e, p.Justification)
	t.add(e, f)
}

// Settled notes that an event settled a prompt.
func (t *Trail) Settled(before *readmodel.State, e ledger.Event, p readmodel.Prompt) {
	f := ofPrompt("prompt.answer", before, p)
	f.Details["status"] = p.Status
	switch p.Status {
	case ledger.PromptClosed:
		f.Action, f.Details["closureReason"] = promptClose, p.ClosureReason
	case ledger.PromptApproved:
		f.ApprovedBy = p.DecidedBy
	default:
	}
	if !p.Granted.Empty() {
		f.Details["granted"], f.Details["lifetime"] = p.Granted, p.Lifetime
	}
	if said := strings.TrimSpace(strings.Join(p.Answers, "\n") + "\n" + p.Note); said != "" {
		f.NoteSeq = e.Seq
		t.keep(e, said)
	}
	t.add(e, f)
}

func (t *Trail) add(e ledger.Event, f Fact) {
	f.Seq, f.Time, f.TurnID, f.UserID = e.Seq, e.Time, e.TurnID, e.UserID
	if f.UserID == "" {
		f.UserID = f.AskedBy
	}
	t.Facts = append(t.Facts, f)
}

func (t *Trail) keep(e ledger.Event, text string) {
	if text != "" {
		t.Texts = append(t.Texts, Text{e.Seq, text})
	}
}

func ofCall(action string, state *readmodel.State, callID string) Fact {
	f := Fact{Action: action, Subject: callID, AskedBy: state.Run.UserID, Details: Details{}}
	for i := range state.Calls {
		if call := &state.Calls[i]; call.ID() == callID {
			f.InputSeq, f.Details["tool"] = call.Row.Seq, call.Row.Name
			if call.Prompt.ID != "" {
				f.Details["promptId"] = call.Prompt.ID
			}
			if call.Prompt.Status == ledger.PromptApproved {
				f.ApprovedBy = call.Prompt.DecidedBy
			}
		}
	}
	return f
}

func started(state *readmodel.State, callID string, terms ledger.Terms) Fact {
	f := ofCall(toolStart, state, callID)
	f.Details["mode"] = cmp.Or(terms.Mode, state.Session.Mode)
	held := slices.Clip(terms.GrantIDs)
	for _, grant := range state.Boundary.Grants {
		if (grant.ToolCallID == "" || grant.ToolCallID == callID) && !slices.Contains(terms.GrantIDs, grant.ID) {
			held = append(held, grant.ID)
		}
	}
	if held != nil {
		f.Details["grantIds"] = held
	}
	return f
}

func ended(state *readmodel.State, p *ledger.ToolResult) Fact {
	f := ofCall(toolEnd, state, p.CallID)
	f.Details["status"] = p.Status
	if p.ExitCode != nil {
		f.Details["exitCode"] = *p.ExitCode
	}
	return f
}

func ofPrompt(action string, state *readmodel.State, p readmodel.Prompt) Fact {
	f := ofCall(action, state, p.ToolCallID)
	// An earlier prompt of the same call says nothing about this one.
	delete(f.Details, "promptId")
	f.Subject, f.ApprovedBy, f.JustificationSeq = p.ID, "", ledger.SeqOf(p.ID)
	f.Details["kind"], f.Details["toolCallId"] = p.Kind, p.ToolCallID
	if !p.Expansion.Empty() {
		f.Details["expansion"] = p.Expansion
	}
	if p.SwitchesTo != "" {
		f.Details["switchesTo"] = p.SwitchesTo
	}
	if p.Unconfined {
		f.Details["unconfined"] = true
	}
	return f
}

// ByAgent reports whether an action is taken for a person and not by one.
func ByAgent(action string) bool {
	return action == promptRaise || action == promptClose || action == toolStart || action == toolEnd || action == autoResume
}
