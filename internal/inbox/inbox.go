// Package inbox describes the prompts that wait for people, across sessions.
package inbox

import (
	"time"

	"keel/internal/boundary"
	"keel/internal/readmodel"
)

// Waiting is a pending prompt with what a person needs to answer it.
type Waiting struct {
	Prompt readmodel.Prompt `json:"prompt"`
	// Call is the row of the tool call that raised the prompt.
	Call readmodel.Row `json:"call"`
	// SenderID is who sent the turn.
	SenderID string `json:"senderId"`
}

// Of returns one of a session's pending prompts as the inbox holds it.
func Of(state *readmodel.State, p readmodel.Prompt) Waiting {
	w := Waiting{Prompt: p, SenderID: state.Turn.UserID}
	for i := range state.Calls {
		if state.Calls[i].ID() == p.ToolCallID {
			w.Call = state.Calls[i].Row
		}
	}
	return w
}

// Item is a waiting prompt in its session.
type Item struct {
	Waiting
	Session    readmodel.Session `json:"session"`
	SenderName string            `json:"senderName"`
}

// Group counts the prompts that are alike in all that decides who can answer
// them, so that the rule is asked once however many wait.
type Group struct {
	WorkspaceID string
	Kind        readmodel.PromptKind
	// Mode is the session's, or bypass if an ancestor has that.
	Mode  boundary.Mode
	Count int
}

// Query selects a page of the prompts of some groups, latest first.
type Query struct {
	Groups []Group
	// SessionID, if set, keeps to one session.
	SessionID string
	// BeforeTime and BeforeID are those of the previous page's last prompt.
	BeforeTime time.Time
	BeforeID   string
	Limit      int
}
