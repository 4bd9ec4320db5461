package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"keel/internal/backup"
	"keel/internal/secret"
	"keel/internal/store/postgres"
	"keel/internal/store/postgres/embedded"
	"keel/internal/terminal"
)

type backupCommand struct {
	Database database `embed:""`
	File     string   `arg:"" type:"path" help:"The file to make, such as keel.tar.gz."`
}

func (c *backupCommand) Run(ctx context.Context, out io.Writer) error {
	config := c.Database.Installation.config()
	key, err := secret.Encoded(config.SecretKey, config.DataDir)
	if err != nil {
		return fmt.Errorf("%w; run this as the server's user, with the --data-dir and any KEEL_SECRET_KEY that `keel serve` has", err)
	}
	binDir, err := c.Database.clientDir(ctx)
	if err != nil {
		return err
	}
	err = backup.Write(ctx, c.File, backup.Source{
		DataDir: config.DataDir, SecretKey: key,
		Dump: func(to io.Writer) error {
			return c.Database.reach(ctx, func(url string) error { return postgres.Dump(ctx, binDir, url, to) })
		},
		Skipped: func(name string) { fmt.Fprintf(out, "Left out %s, which cannot be read.\n", terminal.Line(name)) },
	})
	if err == nil {
		_, err = fmt.Fprintf(out, "Wrote %s. It holds the secret key and every conversation: keep it as safe as the server.\n", c.File)
	}
	return err
}

type restoreCommand struct {
	Database  database `embed:""`
	File      string   `arg:"" type:"path" help:"A file that keel backup made."`
	SharedDir string   `placeholder:"DIR" help:"Where checkpoints and worktrees go (default: the data directory)."`
}

func (c *restoreCommand) Run(ctx context.Context, out io.Writer) error {
	dataDir := c.Database.Installation.config().DataDir
	binDir, err := c.Database.clientDir(ctx)
	if err != nil {
		return err
	}
	sharedDir := dataDir
	if c.SharedDir != "" {
		if sharedDir, err = filepath.Abs(c.SharedDir); err != nil {
			return err
		}
	}
	err = backup.Restore(ctx, c.File, dataDir, sharedDir, func(dump io.Reader) error {
		if url := strings.TrimSpace(c.Database.DatabaseURL); url != "" {
			return postgres.Restore(ctx, binDir, url, dump)
		}
		own, err := embedded.Start(ctx, embedded.Config{DataDir: dataDir, BinDir: c.Database.PostgresBinDir})
		if err != nil {
			return err
		}
		if err = errors.Join(postgres.Restore(ctx, binDir, own.URL(), dump), own.Stop()); err != nil {
			// The cluster is the one just made: a restore begins only where there is none.
			err = errors.Join(err, os.RemoveAll(filepath.Join(dataDir, "postgres")))
		}
		return err
	})
	if err == nil {
		_, err = fmt.Fprintf(out, "Restored into %s. Start the server with `keel serve`.\n", dataDir)
	}
	return err
}
