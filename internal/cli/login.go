package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"keel/internal/api"
	"keel/internal/client"
	"keel/internal/terminal"
)

var errNoServerNamed = misuse("name a server with --server; the local one needs no login")

type loginCommand struct {
	Target target `embed:""`
}

func (c *loginCommand) Run(ctx context.Context, out io.Writer) error {
	if c.Target.Server == "" {
		return errNoServerNamed
	}
	origin, err := serverOrigin(c.Target.Server)
	if err != nil {
		return err
	}
	if strings.HasPrefix(origin, "http://") && !onThisMachine(origin) {
		fmt.Fprintln(os.Stderr, "Warning: with http:// the token crosses the network unencrypted.")
	}
	login := client.Endpoint{URL: origin, Token: c.Target.Token}
	if login.Token == "" {
		if login.Token, err = readToken(ctx, origin); err != nil {
			return err
		}
	}
	if login.Token = strings.TrimSpace(login.Token); len(strings.Fields(login.Token)) != 1 {
		return misuse("a token is one word; make one at %s/settings/tokens", origin)
	}
	me, err := call[api.Me](ctx, remoteAt(func() (client.Endpoint, error) { return login, nil }), "me.get", nil)
	if err != nil {
		return err
	}
	path := c.Target.loginFile(origin)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := login.Save(path); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "Signed in as %s. Give --server, or set KEEL_SERVER=%s.\n", terminal.Line(me.User.Email), origin)
	return err
}

func readToken(ctx context.Context, origin string) (string, error) {
	stdin := int(os.Stdin.Fd())
	echoing, err := term.GetState(stdin)
	if err != nil {
		return readInput(ctx) // It is no terminal.
	}
	fmt.Fprintf(os.Stderr, "Make a token at %s/settings/tokens and paste it here: ", origin)
	token, err := unlessInterrupted(ctx, func() ([]byte, error) { return term.ReadPassword(stdin) })
	fmt.Fprintln(os.Stderr)
	return string(token), errors.Join(err, term.Restore(stdin, echoing))
}

type logoutCommand struct {
	Target target `embed:""`
}

func (c *logoutCommand) Run(out io.Writer) error {
	if c.Target.Server == "" {
		return errNoServerNamed
	}
	origin, err := serverOrigin(c.Target.Server)
	if err != nil {
		return err
	}
	if err := os.Remove(c.Target.loginFile(origin)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_, err = fmt.Fprintf(out, "No token is kept for %s. To revoke it, see %[1]s/settings/tokens.\n", origin)
	return err
}
