package cli

import (
	"bytes"
	"context"
	"io"
	"net/url"

	"keel/internal/terminal"
)

type exportCommand struct {
	Session string `arg:"" help:"The session's id or link."`
	Format  string `default:"markdown" enum:"markdown,jsonl" help:"markdown to read, or jsonl to import elsewhere."`
	Target  target `embed:""`
}

// Run keeps the exact bytes, which an import checks, unless they would go to a terminal.
func (c *exportCommand) Run(ctx context.Context, out io.Writer) error {
	sessionID, _ := parseRef(c.Session)
	route := "/sessions/" + url.PathEscape(sessionID) + "/export?format=" + c.Format
	if !isTerminal(out) {
		return c.Target.remote().Download(ctx, route, out)
	}
	var whole bytes.Buffer
	if err := c.Target.remote().Download(ctx, route, &whole); err != nil {
		return err
	}
	_, err := io.WriteString(out, terminal.Prose(whole.String()))
	return err
}
