// Package tool is the contract between the kernel and the tools that it runs.
//
// A call has two phases. Plan has no effect and says what the call needs; the
// kernel may then ask a person, perhaps for days and across restarts, and plans
// the call again before it runs it.
package tool

import (
	"context"
	"fmt"
	"io"

	"keel/internal/boundary"
	"keel/internal/ledger"
	"keel/internal/model"
	"keel/internal/policy"
)

// Tool is something that a model can call. It is safe for concurrent use.
type Tool interface {
	Spec() model.ToolSpec
	// Plan checks input against the tool's schema and has no effect. Its error is
	// shown to the model, so it says how to correct the call.
	Plan(ctx context.Context, env Env, input []byte) (Plan, error)
}

// Env is what a call may know of its session.
type Env struct {
	SessionID string
	// Workspace is the absolute path of the session's folder.
	Workspace string
	// OtherWorkspaces are out of reach, even under a granted parent.
	OtherWorkspaces []string
	Mode            boundary.Mode
	// Reach is what the workspace's settings and the session's lasting grants open.
	Reach boundary.Expansion
	// Once is what was granted for this call alone.
	Once boundary.Expansion
	// Depth is 0 in a person's session, 1 in its subagent's, and so on.
	Depth int
	// Vars are the workspace's environment variables.
	Vars map[string]string
	// Sender is the person who sent the turn.
	Sender Person
	Origin Origin
	// Seen returns the version of a file that the agent last read or wrote, or "".
	Seen func(path string) string
	// Output returns the kept output with the given id, if this session has one.
	Output func(ctx context.Context, id string) ([]byte, error)
}

// Origin is a call's position in the ledger, and the right by which it was made.
type Origin struct {
	Seq int64
	Right
}

// Right is that of the person whose run made a call. What the call leaves running ends with it.
type Right struct {
	UserID string
	// AsAdmin marks a call that is unconfined by that person's right as an admin.
	AsAdmin bool
}

// Person is who a commit is made for.
type Person struct{ Name, Email string }

// Plan is a call that is ready to run once its needs are met.
type Plan struct {
	Effect policy.Effect
	// Summary says in a line what the call would do, for a permission prompt.
	Summary string
	// Command is the shell command that the call would run, for the workspace's rules.
	Command string
	// File is the only file that the call would write, if that is known: absolute, with symlinks resolved.
	File string
	// AlwaysAsks marks a call that needs a person's permission in every mode.
	AlwaysAsks bool
	// Needs is what the call must reach beyond Env, valid and with symlinks
	// resolved. If it is not empty the kernel asks, and does not run this plan.
	Needs         boundary.Expansion
	Justification string
	// AsksOnly marks a call that exists to widen the boundary for later calls.
	// Once approved it is done: the kernel reports the grant to the model itself.
	AsksOnly bool
	// Unconfined marks a command for which no sandbox can start. Only an admin may approve it.
	Unconfined bool
	// A plan with one of the next three has no Run. Questions are put to people;
	// SwitchesTo is the mode that the session gets if a person approves; and
	// Delegates is work for a subagent.
	Questions  []ledger.Question
	SwitchesTo boundary.Mode
	Delegates  *ledger.Delegation
	// Run does the call. It returns soon after ctx is done, with what it has so
	// far. What it writes to live is shown to viewers meanwhile and must be valid UTF-8.
	Run func(ctx context.Context, live io.Writer) (Result, error)
}

// Result is what a call did. Its text is valid UTF-8.
type Result struct {
	// Output goes to the model and the transcript. It is at most MaxOutput bytes.
	Output string
	// Failure is empty if the call succeeded.
	Failure Failure
	// ExitCode is set when a command ran to its end.
	ExitCode *int
	// Full is set when Output is an excerpt: the output that was kept, at most
	// MaxKeptOutput bytes. The kernel stores it and tells the model its id.
	Full   []byte
	Images []model.Image
	Files  []File
	// Facts are committed with the result.
	Facts []ledger.Payload
}

// The limits of a [Result].
const (
	MaxOutput     = 64 << 10
	MaxKeptOutput = 8 << 20
)

// File is a file that a call read or wrote.
type File struct {
	// Path is absolute, with symlinks resolved.
	Path string
	// Version is what Env.Seen returns for the path from now on.
	Version string
	Written bool
	// Diff is a unified diff of a write, cut to MaxOutput bytes.
	Diff string
}

// Failure classes a call that did not succeed.
type Failure string

// The classes of failure that a tool reports.
const (
	InvalidInput Failure = "invalid_input"
	NotFound     Failure = "not_found"
	// Blocked is a call that no approval could permit.
	Blocked Failure = "blocked"
	// Stale is a write to a file that changed since the agent read it.
	Stale       Failure = "stale"
	NonZeroExit Failure = "non_zero_exit"
	TimedOut    Failure = "timeout"
	// Failed is any other failure, and the class of an error that is not an [*Error].
	Failed Failure = "failed"
)

// Error is a failure of Plan or Run with its class.
type Error struct {
	Failure Failure
	Message string
}

// Errorf returns an [*Error] with a formatted message.
func Errorf(failure Failure, format string, args ...any) error {
	return &Error{Failure: failure, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Job is a background command of a session.
type Job struct {
	ID       string `json:"id"`
	Command  string `json:"command"`
	Running  bool   `json:"running"`
	ExitCode *int   `json:"exitCode,omitzero"`
	Origin   Origin `json:"-"`
}

// Box holds the tools and whatever they keep between calls.
type Box interface {
	// Tools returns the same tools in the same order each time.
	Tools() []Tool
	// Resolve returns a valid expansion with its symlinks resolved as of now, or
	// an error that names a path or host which can never be granted.
	Resolve(env Env, e boundary.Expansion) (boundary.Expansion, error)
	// Narrow applies a smaller Env.Reach or a new mode at once to everything that the
	// session has running. It returns the background commands that it had to end.
	Narrow(env Env) []Job
	// Exec runs a script of Keel's own in the session's sandbox, never without one, and returns its exit code.
	Exec(ctx context.Context, env Env, script string, output io.Writer) (int, error)
	// Jobs lists the background commands of a session.
	Jobs(sessionID string) []Job
	// StopJob ends a background command and waits until it is gone.
	StopJob(sessionID, jobID string) error
	// ForgetJob also takes it off the list.
	ForgetJob(sessionID, jobID string)
	// Forget ends the processes of a deleted session and removes its home and /tmp.
	Forget(sessionID string) error
}
