package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"keel/internal/kernel"
	"keel/internal/trace"
)

type inspectCommand struct {
	Session string `arg:"" help:"The session's id or link."`
	RunID   string `arg:"" optional:"" name:"run" help:"The run's id (default: the latest)."`
	JSON    bool   `help:"Write one JSON object."`
	Target  target `embed:""`
}

func (c *inspectCommand) Run(ctx context.Context, out io.Writer) error {
	server := c.Target.remote()
	sessionID, _ := parseRef(c.Session)
	if c.RunID == "" {
		page, err := call[kernel.RunPage](ctx, server, "run.list", params{"sessionId": sessionID, "limit": 1})
		if err != nil || len(page.Runs) == 0 {
			return cmp.Or(err, errors.New("this session has no run yet"))
		}
		c.RunID = page.Runs[0].ID
	}
	in, err := call[kernel.Inspection](ctx, server, "run.inspect", params{"sessionId": sessionID, "runId": c.RunID})
	if err != nil {
		return err
	}
	if c.JSON {
		return writeJSON(out, in)
	}
	return errors.Join(writeTable(out, summarise(in)), writeTable(out, timeline(in.Run.StartedAt, in.Trace)))
}

func summarise(in kernel.Inspection) [][]string {
	run := in.Run
	rows := [][]string{
		{"Run", run.ID},
		{"Status", words(string(run.Status), run.FailureClass, run.AbortSource)},
		{"Model", run.Model + " on " + run.ConnectionName},
		{"Started", run.StartedAt.Local().Format(time.DateTime)},
		{"Steps", fmt.Sprint(run.Steps)},
	}
	for _, id := range in.WaitingOn {
		rows = append(rows, []string{"Waits on", id})
	}
	for _, call := range in.RunningTools {
		rows = append(rows, []string{"Running", call.Name})
	}
	if in.Owner.NodeID != "" {
		rows = append(rows, []string{"Node", fmt.Sprintf("%s (alive: %t)", in.Owner.NodeID, in.Owner.Alive)})
	}
	if in.TraceUnavailable {
		rows = append(rows, []string{"Trace", "cannot be read"})
	}
	return append(rows, nil)
}

func timeline(start time.Time, entries []trace.Entry) (rows [][]string) {
	for _, e := range entries {
		at := fmt.Sprintf("%8.3fs", e.Time.Sub(start).Seconds())
		rows = append(rows, []string{at, string(e.Kind), words(e.Name, e.Model, e.PromptID, e.Status, e.FailureClass, e.Source)})
	}
	return rows
}

func words(all ...string) string { return strings.Join(strings.Fields(strings.Join(all, " ")), " ") }
