package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"keel/internal/client"
	"keel/internal/ledger"
	"keel/internal/readmodel"
)

type eventType string

const (
	sessionEvent eventType = "session"
	deltaEvent   eventType = "delta"
	rowEvent     eventType = "row"
	promptEvent  eventType = "prompt"
	noticeEvent  eventType = "notice"
	resultEvent  eventType = "result"
)

// event is one thing to show, and one line of --json.
type event struct {
	Type      eventType         `json:"type"`
	SessionID string            `json:"sessionId,omitempty"`
	URL       string            `json:"url,omitempty"`
	RowID     string            `json:"rowId,omitempty"`
	Kind      readmodel.RowKind `json:"kind,omitempty"`
	Offset    *int              `json:"offset,omitzero"`
	Text      string            `json:"text,omitempty"`
	Row       *readmodel.Row    `json:"row,omitzero"`
	Prompt    *readmodel.Prompt `json:"prompt,omitzero"`
	Turn      *readmodel.Turn   `json:"turn,omitzero"`
	Answer    *string           `json:"answer,omitzero"`
}

// tracker turns successive copies of a session into the events of one turn, each
// once, however many patches or reconnects lie between two copies.
type tracker struct {
	turnID string

	// What the latest copy said. The turn has no id while it is not in the copy.
	seq    int64
	turn   readmodel.Turn
	queued bool
	// onHold is set while the message is queued behind no run.
	onHold  bool
	pending []ledger.PromptRef

	// answer holds the model's text since its last tool call.
	answer         []string
	outcomeUnknown bool

	// floor is the seq below which every row is final and shown.
	floor    int64
	shown    map[string]ledger.CallStatus
	streamed map[string][]byte
	retries  int
}

func newTracker(turnID string) *tracker {
	return &tracker{turnID: turnID, shown: map[string]ledger.CallStatus{}, streamed: map[string][]byte{}}
}

func (t *tracker) news(c *client.Copy) (events []event) {
	if c.Seq != t.seq {
		t.seq, t.retries = c.Seq, 0
		events = t.readPatch(c)
	}
	for t.retries = min(t.retries, len(c.Retries)); t.retries < len(c.Retries); t.retries++ {
		retry := c.Retries[t.retries]
		events = append(events, event{Type: noticeEvent, Text: fmt.Sprintf("Trying the model again in %.1f s: %s", float64(retry.WaitMs)/1000, retry.Message)})
	}
	for _, live := range c.Live {
		if live.TurnID == t.turnID {
			events = append(events, t.extend(live.RowID, live.Kind, live.Text)...)
		}
	}
	return events
}

func (t *tracker) readPatch(c *client.Copy) (events []event) {
	if i := slices.IndexFunc(c.Turns, func(turn readmodel.Turn) bool { return turn.ID == t.turnID }); i >= 0 {
		t.turn = c.Turns[i]
	}
	queued := slices.ContainsFunc(c.Queue, func(q readmodel.Queued) bool { return q.ID == t.turnID })
	onHold := queued && c.Session.Status == readmodel.SessionIdle
	if onHold && !t.onHold {
		events = append(events, event{Type: noticeEvent, Text: "The queue is on hold, and waits for a person. Send the task from the session's page."})
	} else if queued && !t.queued {
		events = append(events, event{Type: noticeEvent, Text: "Queued behind the session's open turn."})
	}
	t.queued, t.onHold, t.pending = queued, onHold, pendingIn(&c.View)

	from, _ := slices.BinarySearchFunc(c.Rows, t.floor, func(row readmodel.Row, seq int64) int { return cmp.Compare(row.Seq, seq) })
	t.floor = c.Seq
	for _, row := range c.Rows[from:] {
		if open(row) {
			t.floor = min(t.floor, row.Seq)
		}
		if status, shown := t.shown[row.ID]; row.TurnID == t.turnID && (!shown || status != row.Status) {
			events = append(events, t.readRow(row)...)
		}
	}
	return events
}

func (t *tracker) readRow(row readmodel.Row) (events []event) {
	if _, shown := t.shown[row.ID]; !shown && row.Kind == readmodel.RowTool {
		t.answer = nil
	}
	if row.Kind == readmodel.RowAssistant {
		if events = t.extend(row.ID, row.Kind, []byte(row.Text)); !row.Interrupted {
			t.answer = append(t.answer, row.Text)
		}
	}
	if !open(row) {
		delete(t.streamed, row.ID)
	}
	t.shown[row.ID] = row.Status
	t.outcomeUnknown = t.outcomeUnknown || row.Status == ledger.CallUnknown
	return append(events, event{Type: rowEvent, Row: &row})
}

// extend returns what text adds to a row, or all of it if the row has begun anew.
func (t *tracker) extend(rowID string, kind readmodel.RowKind, text []byte) []event {
	before := t.streamed[rowID]
	if bytes.HasPrefix(before, text) {
		return nil
	}
	if !bytes.HasPrefix(text, before) {
		before = nil
	}
	added := text[len(before):]
	t.streamed[rowID] = append(before, added...)
	return []event{{Type: deltaEvent, RowID: rowID, Kind: kind, Offset: new(len(before)), Text: string(added)}}
}

// withdrawn holds once the session is past the message, and has it neither in its queue nor as a turn.
func (t *tracker) withdrawn() bool {
	return t.seq >= max(ledger.SeqOf(t.turnID), 1) && t.turn.ID == "" && !t.queued
}

func (t *tracker) ended() bool {
	return slices.Contains([]readmodel.TurnStatus{readmodel.TurnCompleted, readmodel.TurnFailed, readmodel.TurnAborted}, t.turn.Status)
}

func (t *tracker) result(sessionID string) event {
	return event{Type: resultEvent, SessionID: sessionID, Turn: &t.turn, Answer: new(strings.Join(t.answer, "\n\n"))}
}

func open(row readmodel.Row) bool {
	return row.Status == ledger.CallPending || row.Status == ledger.CallRunning
}

// pendingIn lists the prompts that a session waits on: its own, and its subagents'.
func pendingIn(view *readmodel.View) (refs []ledger.PromptRef) {
	if view.Session.Status == readmodel.SessionIdle {
		return nil
	}
	for _, prompt := range view.Prompts {
		if prompt.Status == ledger.PromptPending {
			refs = append(refs, ledger.PromptRef{SessionID: view.Session.ID, PromptID: prompt.ID})
		}
	}
	for i := range view.Rows {
		refs = append(refs, view.Rows[i].ChildPrompts...)
	}
	return refs
}
