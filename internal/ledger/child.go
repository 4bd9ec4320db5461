package ledger

import "keel/internal/boundary"

// Parent is the tool call that a subagent's session works for.
type Parent struct {
	SessionID  string `json:"sessionId"`
	ToolCallID string `json:"toolCallId"`
	// Depth is 1 for the child of a person's session.
	Depth int `json:"depth"`
}

// Delegation is the work that a call hands to a subagent.
type Delegation struct {
	Title  string        `json:"title"`
	Prompt string        `json:"prompt"`
	Mode   boundary.Mode `json:"mode"`
}

// ChildStarted starts a call by handing it to a child session. It is committed
// before that session is made, so whichever node looks next can make it.
type ChildStarted struct {
	CallID    string `json:"callId"`
	SessionID string `json:"sessionId"`
	Delegation
	Terms Terms `json:"terms,omitzero"`
}

// PromptRef names a prompt of some session.
type PromptRef struct {
	SessionID string `json:"sessionId"`
	PromptID  string `json:"promptId"`
}

// ChildWaiting lists the prompts that a call's child and its descendants now wait on.
type ChildWaiting struct {
	CallID  string      `json:"callId"`
	Prompts []PromptRef `json:"prompts"`
}

func (p *ChildStarted) check() error {
	return need(p.CallID != "" && p.SessionID != "" && p.Prompt != "" && p.Mode.Valid(), "a call id, a session id, a prompt and a mode")
}

func (p *ChildWaiting) check() error { return need(p.CallID != "", "a call id") }
