package cli

import (
	"context"
	"errors"
	"io"

	"github.com/dustin/go-humanize"

	"keel/internal/api"
	"keel/internal/kernel"
	"keel/internal/readmodel"
)

type sessionsCommand struct {
	Workspace string `placeholder:"NAME" help:"Only those of this workspace, by its name or id."`
	Archived  bool   `help:"List the archived sessions instead."`
	Limit     int    `default:"20" help:"How many to list."`
	JSON      bool   `help:"Write one JSON object a line."`
	Target    target `embed:""`
}

func (c *sessionsCommand) Run(ctx context.Context, out io.Writer) error {
	sessions, err := c.list(ctx)
	if err != nil {
		return err
	}
	if c.JSON {
		for _, s := range sessions {
			err = errors.Join(err, writeJSON(out, s))
		}
		return err
	}
	list, err := call[api.WorkspaceList](ctx, c.Target.remote(), "workspace.list", nil)
	if err != nil {
		return err
	}
	names := map[string]string{}
	for _, w := range list.Workspaces {
		names[w.ID] = w.Name
	}
	rows := [][]string{{"ID", "STATUS", "UPDATED", "WORKSPACE", "TITLE"}}
	for _, s := range sessions {
		rows = append(rows, []string{s.ID, string(s.Status), humanize.Time(s.UpdatedAt), names[s.WorkspaceID], s.Title})
	}
	return writeTable(out, rows)
}

func (c *sessionsCommand) list(ctx context.Context) (sessions []readmodel.Session, err error) {
	const pageSize = 100
	if c.Limit < 1 {
		return nil, misuse("--limit must be at least 1")
	}
	server, query := c.Target.remote(), params{"archived": c.Archived}
	if c.Workspace != "" {
		w, err := namedWorkspace(ctx, server, c.Workspace)
		if err != nil {
			return nil, err
		}
		query["workspaceId"] = w.ID
	}
	for {
		query["limit"] = min(c.Limit-len(sessions), pageSize)
		page, err := call[kernel.SessionPage](ctx, server, "session.list", query)
		if sessions = append(sessions, page.Sessions...); err != nil || page.Before == nil || len(sessions) >= c.Limit {
			return sessions, err
		}
		query["before"] = *page.Before
	}
}
