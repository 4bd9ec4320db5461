package api

import (
	"context"

	"keel/internal/audit"
	"keel/internal/auth"
	"keel/internal/kernel"
	"keel/internal/ledger"
	"keel/internal/tool"
)

func (a *API) turnMethods() []*method {
	return []*method{
		define("turn.send", inSession(auth.Member), a.send, "Starts a turn, or queues the message if a run is open. Returns once the message is committed."),
		define("turn.stop", inSession(auth.Member), a.stop, "Stops the open run, if there is one, and returns once it has ended."),
		define("turn.resume", inSession(auth.Member), a.resume, "Starts a new run of the latest turn, if that failed or was stopped."),
		define("run.list", inSession(auth.Viewer), a.listRuns, "Lists the runs of a session or of one turn, latest first."),
		define("run.inspect", inSession(auth.Viewer), a.inspectRun, "Says what happened to a run and what it is doing now."),
		define("job.list", inSession(auth.Viewer), a.listJobs, "Lists a session's background commands."),
		define("job.stop", inSession(auth.Member), a.stopJob, "Ends a background command."),
	}
}

// SendParams is a message for a session.
type SendParams struct {
	SessionRef
	kernel.Message
}

func (a *API) send(ctx context.Context, c *Call, p SendParams) (kernel.Sent, error) {
	return a.Kernel.Send(ctx, c.actor(), p.SessionID, p.Message)
}

// StopParams names the session to stop.
type StopParams struct {
	SessionRef
	// TurnID, if given, leaves any other turn alone. A late or repeated stop then never hits the next one.
	TurnID string `json:"turnId,omitempty"`
	// Source says which control was used, such as "renderer.stop_button". It is "api" unless given.
	Source string `json:"source,omitempty"`
}

func (a *API) stop(ctx context.Context, c *Call, p StopParams) (Empty, error) {
	return Empty{}, a.Kernel.Stop(ctx, c.actor(), p.SessionID, p.TurnID, p.Source)
}

// Resumed names the new run.
type Resumed struct {
	RunID string `json:"runId"`
}

func (a *API) resume(ctx context.Context, c *Call, p ledger.TurnRef) (Resumed, error) {
	runID, err := a.Kernel.Resume(ctx, c.actor(), p.SessionID, p.TurnID)
	return Resumed{runID}, err
}

// ListRunsParams selects runs.
type ListRunsParams struct {
	SessionRef
	TurnID string `json:"turnId,omitempty"`
	Paging
}

func (a *API) listRuns(ctx context.Context, _ *Call, p ListRunsParams) (kernel.RunPage, error) {
	return a.Kernel.Runs(ctx, p.SessionID, p.TurnID, p.Before, p.Limit)
}

// RunRef names a run.
type RunRef struct {
	SessionRef
	RunID string `json:"runId"`
}

func (a *API) inspectRun(ctx context.Context, _ *Call, p RunRef) (kernel.Inspection, error) {
	return a.Kernel.Inspect(ctx, p.SessionID, p.RunID)
}

// JobList holds a session's background commands, oldest first.
type JobList struct {
	Jobs []tool.Job `json:"jobs"`
}

func (a *API) listJobs(ctx context.Context, _ *Call, p SessionRef) (JobList, error) {
	jobs, err := a.Kernel.Jobs(ctx, p.SessionID)
	return JobList{jobs}, err
}

// JobRef names a background command.
type JobRef struct {
	SessionRef
	JobID string `json:"jobId"`
}

func (a *API) stopJob(ctx context.Context, c *Call, p JobRef) (Empty, error) {
	err := a.Kernel.StopJob(ctx, c.actor(), p.SessionID, p.JobID)
	return Empty{}, a.recordIfDone(ctx, c, err, c.inItsSession("job.stop", audit.Details{"jobId": p.JobID}))
}
