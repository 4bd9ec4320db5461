package cli

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"keel/internal/store/postgres"
	"keel/internal/store/postgres/embedded"
)

// postgresFlags say which Postgres an installation has.
type postgresFlags struct {
	DatabaseURL    string `placeholder:"URL" help:"The Postgres that Keel uses (default: its own, in the data directory)."`
	PostgresBinDir string `placeholder:"DIR" help:"The folder with initdb and postgres for Keel's own database (default: look for them)."`
}

// database holds the flags of a command that opens the database itself. The server may be running.
type database struct {
	Installation installation `embed:""`
	postgresFlags
}

func (d database) reach(ctx context.Context, job func(url string) error) (err error) {
	url := strings.TrimSpace(d.DatabaseURL)
	if url == "" {
		var release func() error
		url, release, err = embedded.Borrow(ctx, embedded.Config{DataDir: d.Installation.config().DataDir, BinDir: d.PostgresBinDir})
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, release()) }()
	}
	return job(url)
}

func (d database) use(ctx context.Context, job func(*postgres.DB) error) error {
	return d.reach(ctx, func(url string) error {
		db, err := postgres.Open(ctx, url)
		if err != nil {
			return err
		}
		defer db.Close()
		return job(db)
	})
}

func (d database) join(ctx context.Context, job func(*postgres.Ledger) error) error {
	return d.use(ctx, func(db *postgres.DB) error {
		ledger, err := db.Join(ctx, slog.Default())
		if err != nil {
			return err
		}
		defer ledger.Close()
		return job(ledger)
	})
}

func (d database) clientDir(ctx context.Context) (string, error) {
	config := embedded.Config{BinDir: d.PostgresBinDir}
	if strings.TrimSpace(d.DatabaseURL) == "" {
		config.DataDir = d.Installation.config().DataDir
	}
	return embedded.ClientDir(ctx, config)
}
