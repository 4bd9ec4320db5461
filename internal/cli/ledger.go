package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"keel/internal/fault"
	"keel/internal/journal"
	"keel/internal/search"
	"keel/internal/store/postgres"
)

type ledgerCommand struct {
	Verify  verifyCommand  `cmd:"" help:"Check each session's hash chain, and its indexes against its events."`
	Reindex reindexCommand `cmd:"" help:"Rebuild each session's indexes from its events."`
}

type ledgerFlags struct {
	Database database `embed:""`
	Sessions []string `arg:"" optional:"" name:"session" help:"The ids of the sessions (default: all)."`
}

// each returns how many sessions it visited.
func (f ledgerFlags) each(ctx context.Context, first func(*postgres.Ledger) error, visit func(*journal.Journal, string) error) (n int, err error) {
	err = f.Database.join(ctx, func(ledger *postgres.Ledger) (err error) {
		ids := f.Sessions
		if err = first(ledger); err == nil && len(ids) == 0 {
			ids, err = ledger.SessionIDs(ctx)
		}
		for j := journal.Offline(ledger); err == nil && n < len(ids); n++ {
			if err = visit(j, ids[n]); len(f.Sessions) == 0 && fault.Is(err, fault.NotFound) {
				err = nil // deleted meanwhile
			} else if err != nil {
				err = fmt.Errorf("%s: %w", ids[n], err)
			}
		}
		return err
	})
	return n, err
}

type verifyCommand struct {
	Flags ledgerFlags `embed:""`
}

func (c *verifyCommand) Run(ctx context.Context, out io.Writer) error {
	var repairable, damaged int
	report := func(id string, p journal.Problem) {
		fmt.Fprintf(out, "%s: %s\n", id, p.Text)
		if p.Repairable {
			repairable++
		} else {
			damaged++
		}
	}
	n, err := c.Flags.each(ctx, func(l *postgres.Ledger) error {
		ids, err := l.Headless(ctx, c.Flags.Sessions)
		for _, id := range ids {
			report(id, journal.Problem{Repairable: true, Text: "its events have no head"})
		}
		return err
	}, func(j *journal.Journal, id string) error {
		problems, err := j.Verify(ctx, id)
		for _, p := range problems {
			report(id, p)
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case damaged > 0:
		return errors.New("events are damaged; restore them from a backup, or branch before the damage")
	case repairable > 0:
		return errors.New("the events are whole, but indexes differ from them; run `keel ledger reindex`")
	}
	_, err = fmt.Fprintf(out, "Sessions checked: %d. Every chain and index is whole.\n", n)
	return err
}

type reindexCommand struct {
	Flags ledgerFlags `embed:""`
}

func (c *reindexCommand) Run(ctx context.Context, out io.Writer) error {
	restoreHeads := func(l *postgres.Ledger) error { return l.RestoreHeads(ctx, c.Flags.Sessions) }
	n, err := c.Flags.each(ctx, restoreHeads, func(j *journal.Journal, id string) error {
		s, err := j.Open(ctx, id)
		if err != nil {
			return err
		}
		defer s.Close()
		return s.Reindex(ctx)
	})
	if err == nil {
		err = c.Flags.Database.join(ctx, func(l *postgres.Ledger) error { return search.NewFollower(l).Rebuild(ctx, c.Flags.Sessions) })
	}
	if err == nil {
		_, err = fmt.Fprintf(out, "Sessions reindexed: %d.\n", n)
	}
	return err
}
