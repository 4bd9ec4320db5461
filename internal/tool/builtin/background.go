package builtin

import (
	"context"
	_ "embed"
	"io"
	"time"

	"keel/internal/policy"
	"keel/internal/sandbox"
	"keel/internal/tool"
)

var (
	//go:embed read_job.md
	readJobDescription string
	//go:embed stop_job.md
	stopJobDescription string
)

type readJobInput struct {
	ID     string     `json:"id" jsonschema:"The id that Bash returned."`
	WaitMS tool.Count `json:"wait_ms,omitempty" jsonschema:"Wait up to this many milliseconds for the command to end. Default 0, at most 3600000."`
}

type stopJobInput struct {
	ID string `json:"id" jsonschema:"The id that Bash returned."`
}

func (c *call) startJob(command string) (tool.Result, error) {
	vars := c.variables()
	j, err := c.jobs.start(c.env.SessionID, command, c.env.Origin, func(ctx context.Context, j *job) sandbox.Exit {
		exit, err := c.sandbox.Run(ctx, c.view, sandbox.Command{Name: j.id, Args: sandbox.Shell(command), Env: vars, Output: &j.output})
		if err != nil {
			exit.Ended = err
		}
		return exit
	})
	if err != nil {
		return tool.Result{}, err
	}
	return tool.Result{Output: "Started " + j.id + " in the background. Use ReadJob for its output and StopJob to end it."}, nil
}

func planReadJob(c *call, in readJobInput) (tool.Plan, error) {
	j, err := c.jobs.find(c.env.SessionID, in.ID)
	if err != nil {
		return tool.Plan{}, err
	}
	return tool.Plan{Effect: policy.Reads, Summary: "Read the output of " + j.id,
		Run: func(ctx context.Context, _ io.Writer) (tool.Result, error) {
			select {
			case <-j.done:
			case <-ctx.Done():
			case <-time.After(min(time.Duration(in.WaitMS)*time.Millisecond, maxTimeout)):
			}
			return c.reportJob(j), nil
		},
	}, nil
}

func planStopJob(c *call, in stopJobInput) (tool.Plan, error) {
	j, err := c.jobs.find(c.env.SessionID, in.ID)
	if err != nil {
		return tool.Plan{}, err
	}
	return tool.Plan{Effect: policy.Executes, Summary: "Stop " + shorten(printable(j.command), 200),
		Run: func(context.Context, io.Writer) (tool.Result, error) {
			j.stop(errStopped)
			return c.reportJob(j), nil
		},
	}, nil
}

// reportJob returns the output that nobody has read yet, and the command's state.
// The call succeeds however the command ended.
func (c *call) reportJob(j *job) tool.Result {
	if j.running() {
		result := j.output.take(true)
		result.Output = withNotes(result.Output, c.sandbox.Notes(c.env.SessionID, j.id))
		result.Output = withNote(result.Output, "%s is still running.", j.id)
		return result
	}
	result := withExit(j.output.take(false), j.exit)
	result.Output, result.Failure = withNote(result.Output, "%s has ended.", j.id), ""
	return result
}
