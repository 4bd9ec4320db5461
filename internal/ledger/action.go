package ledger

import (
	"time"

	"keel/internal/boundary"
)

// SessionCreated is the first event of every ledger.
type SessionCreated struct{ Setup }

// Setup is how a session begins.
type Setup struct {
	WorkspaceID string        `json:"workspaceId"`
	Title       string        `json:"title,omitempty"`
	Mode        boundary.Mode `json:"mode"`
	ModelChoice
	Worktree Worktree `json:"worktree,omitzero"`
	Parent   Parent   `json:"parent,omitzero"`
}

// ModelChoice is the model that a session's next run will use.
type ModelChoice struct {
	ConnectionID string `json:"connectionId"`
	Model        string `json:"model"`
	Effort       string `json:"effort,omitempty"`
}

// OriginKind says how a session came by the events before its origin.
type OriginKind string

// The kinds of origin.
const (
	OriginBranch   OriginKind = "branch"
	OriginRevision OriginKind = "revision"
	OriginImport   OriginKind = "import"
)

// Origin ends the copied part of a ledger and sets the new session up. What
// precedes it counts for no usage or audit again.
type Origin struct {
	Kind   OriginKind `json:"kind"`
	Source TurnRef    `json:"source,omitzero"`
	// RootID is the session that the source itself descends from, or the source.
	RootID string `json:"rootId,omitempty"`
	// Grants are the ids of the copied grants that go on holding.
	Grants []string `json:"grants,omitempty"`
	Setup
}

// TitleSet renames a session.
type TitleSet struct {
	Title string `json:"title"`
}

// ModeSet changes a session's mode.
type ModeSet struct {
	Mode boundary.Mode `json:"mode"`
}

// ModelSet changes the model of later runs.
type ModelSet struct{ ModelChoice }

// ArchivedSet hides a session from the usual list, or brings it back.
type ArchivedSet struct {
	Archived bool `json:"archived"`
}

// RunStarted begins an attempt at a turn, and locks the endpoint and model for it.
// The endpoint is empty if the session's connection is gone.
type RunStarted struct {
	ModelChoice
	ConnectionName string `json:"connectionName,omitempty"`
	API            string `json:"api,omitempty"`
	BaseURL        string `json:"baseUrl,omitempty"`
	// Automatic marks a run that resumes an interrupted one without being asked to.
	Automatic bool `json:"automatic,omitzero"`
}

// Tokens counts what a model read and wrote. Input includes Cached and
// CacheWrite; Output includes Reasoning.
type Tokens struct {
	Input      int64 `json:"inputTokens"`
	Cached     int64 `json:"cachedTokens,omitzero"`
	CacheWrite int64 `json:"cacheWriteTokens,omitzero"`
	Output     int64 `json:"outputTokens"`
	Reasoning  int64 `json:"reasoningTokens,omitzero"`
}

// Usage closes a step: one finished response of the model.
type Usage struct {
	Tokens
	// CostUSD is nil if the model has no known price.
	CostUSD *float64 `json:"costUsd,omitzero"`
	// Window is the model's context window, if known.
	Window int `json:"window,omitzero"`
}

// ToolStarted is committed before a call has any effect.
type ToolStarted struct {
	CallID string `json:"callId"`
	Terms  Terms  `json:"terms,omitzero"`
}

// Terms are what governs a call that its session's own events do not show. They are there for the audit, and grant nothing.
type Terms struct {
	// Mode is the call's, if that is not the session's: the workspace or an ancestor may allow less.
	Mode boundary.Mode `json:"mode,omitempty"`
	// GrantIDs name the grants that it has from the workspace and from ancestors.
	GrantIDs []string `json:"grantIds,omitempty"`
}

// Request is what every kind of prompt holds.
type Request struct {
	PromptID      string    `json:"promptId"`
	CallID        string    `json:"callId"`
	Justification string    `json:"justification"`
	ExpiresAt     time.Time `json:"expiresAt"`
}

// BoundaryRequested asks people to widen the boundary for an open call.
type BoundaryRequested struct {
	Request
	Expansion boundary.Expansion `json:"expansion"`
	// ForLater marks a call that only asks. A grant for one call then passes to the next.
	ForLater bool `json:"forLater,omitzero"`
}

// PermissionRequested asks people whether an open call may run.
type PermissionRequested struct {
	Request
	// Unconfined marks a command that would run without a sandbox.
	Unconfined bool `json:"unconfined,omitzero"`
	// SwitchesTo marks a plan, whose approval gives the session this mode.
	SwitchesTo boundary.Mode `json:"switchesTo,omitempty"`
}

// Decision is a person's answer to a prompt.
type Decision string

// The decisions.
const (
	Allow Decision = "allow"
	Deny  Decision = "deny"
)

// PromptStatus says whether and how a prompt was settled.
type PromptStatus string

// The statuses of a prompt.
const (
	PromptPending  PromptStatus = "pending"
	PromptApproved PromptStatus = "approved"
	PromptDenied   PromptStatus = "denied"
	PromptAnswered PromptStatus = "answered"
	// PromptConflict is an allow that the boundary of that moment could not take.
	PromptConflict PromptStatus = "conflict"
	// PromptClosed is a prompt that nobody answered.
	PromptClosed PromptStatus = "closed"
)

// ClosureReason says why a prompt closed without an answer.
type ClosureReason string

// The reasons for a closure.
const (
	TurnStopped ClosureReason = "turn_stopped"
	TimedOut    ClosureReason = "timed_out"
	// RunLost is a prompt whose run failed, or was imported, while it waited.
	RunLost ClosureReason = "run_lost"
)

// Settlement is how any kind of prompt ends: by a person's decision, or for a closure reason.
type Settlement struct {
	PromptID      string        `json:"promptId"`
	CallID        string        `json:"callId"`
	Status        PromptStatus  `json:"status"`
	Decision      Decision      `json:"decision,omitempty"`
	ClosureReason ClosureReason `json:"closureReason,omitempty"`
	Note          string        `json:"note,omitempty"`
}

// BoundaryDecided settles a [BoundaryRequested].
type BoundaryDecided struct {
	Settlement
	// Revision is the boundary's revision after this decision.
	Revision int `json:"revision"`
	// Granted and Lifetime are set on an approval. Granted is the request, or less.
	Granted  boundary.Expansion `json:"granted,omitzero"`
	Lifetime boundary.Lifetime  `json:"lifetime,omitempty"`
}

// PermissionDecided settles a [PermissionRequested].
type PermissionDecided struct{ Settlement }

// GrantRevoked takes one grant back.
type GrantRevoked struct {
	GrantID  string `json:"grantId"`
	Revision int    `json:"revision"`
}

// StopRequested asks whoever owns the run to end it.
type StopRequested struct {
	// Source says which control was used, such as "renderer.stop_button".
	Source string `json:"source"`
}

// RunStatus is how far a run has come.
type RunStatus string

// The statuses of a run. A run ends with one of the last three.
const (
	// RunCreated is a run that has recorded nothing but its start.
	RunCreated   RunStatus = "created"
	RunRunning   RunStatus = "running"
	RunWaiting   RunStatus = "waiting_for_user"
	RunCompleted RunStatus = "completed"
	RunFailed    RunStatus = "failed"
	RunCancelled RunStatus = "cancelled"
)

// Ended reports whether s is terminal.
func (s RunStatus) Ended() bool { return s == RunCompleted || s == RunFailed || s == RunCancelled }

// RecoveryReason names the row of the recovery table that ended a run.
type RecoveryReason string

// The reasons that recovery gives.
const (
	TerminalFact         RecoveryReason = "terminal_fact"
	EventCorrupt         RecoveryReason = "event_corrupt"
	ToolInterrupted      RecoveryReason = "tool_interrupted"
	ModelStreamCompleted RecoveryReason = "model_stream_completed"
	RunInterrupted       RecoveryReason = "run_interrupted"
)

// Recovery says how a run ended without its owner. It holds reason codes only.
type Recovery struct {
	Recovered     bool           `json:"recovered"`
	FailureClass  string         `json:"failureClass,omitempty"`
	Reason        RecoveryReason `json:"recoveryReason"`
	LastEventType Type           `json:"lastEventType"`
	EventCorrupt  bool           `json:"eventCorrupt,omitzero"`
}

// RunEnded is the one terminal fact of a run.
type RunEnded struct {
	Status       RunStatus `json:"status"`
	FailureClass string    `json:"failureClass,omitempty"`
	// Message names the cause of a failure and says what to do.
	Message  string   `json:"message,omitempty"`
	Recovery Recovery `json:"recovery,omitzero"`
}
