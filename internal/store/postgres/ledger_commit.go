package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"keel/internal/store"
)

// With two, one group is encoded or synced while Postgres executes the other.
const committers = 2

// A group takes whatever is waiting, up to these bounds; it never waits for more.
const (
	maxGroupAppends = 512
	maxGroupBytes   = 8 << 20
)

const (
	reconnectEvery = 200 * time.Millisecond
	// The wait for a locked head begins at about one commit, and doubles.
	minBusyWait, maxBusyWait = 500 * time.Microsecond, 50 * time.Millisecond
)

// The plan is made once, for a group of ten and tables that may still be tiny. A scan would then
// look cheapest, and so would a nested loop, whose cost is the square of a group's size.
const committerSettings = `SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_nestloop = off; SET enable_mergejoin = off`

var (
	errClosed = errors.New("the ledger is closed")
	errBusy   = errors.New("the session's head is locked")
)

type pendingAppend struct {
	*store.Append
	// abandoned is closed once the caller has stopped waiting.
	abandoned <-chan struct{}
	done      chan appendResult
	// inDoubt is set once an attempt may have committed without our hearing of it.
	inDoubt bool
}

type appendResult struct {
	term int64
	err  error
}

// Append blocks until the records are durable, and returns the lease's term. It
// waits out a locked head, a lost connection or a full disk, and never writes an append
// twice. After [store.ErrRefused] nothing was written; after ctx's error it is not known.
func (l *Ledger) Append(ctx context.Context, a *store.Append) (int64, error) {
	p := &pendingAppend{Append: a, abandoned: ctx.Done(), done: make(chan appendResult, 1)}
	for wait := minBusyWait; ; wait = min(2*wait, maxBusyWait) {
		if term, err := l.submit(ctx, p); !errors.Is(err, errBusy) {
			return term, err
		}
		time.Sleep(wait)
	}
}

func (l *Ledger) submit(ctx context.Context, p *pendingAppend) (int64, error) {
	for queue := l.appends; ; queue = nil {
		select {
		case queue <- p:
		case result := <-p.done:
			return result.term, result.err
		case <-ctx.Done():
			return 0, fmt.Errorf("append: %w", ctx.Err())
		case <-l.stopped:
			return 0, errClosed
		}
	}
}

func (l *Ledger) commitGroups(ctx context.Context) {
	c := committer{Ledger: l}
	defer func() { disconnect(ctx, c.conn) }()
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-l.appends:
			c.commit(ctx, l.gather(first))
		}
	}
}

func (l *Ledger) gather(first *pendingAppend) []*pendingAppend {
	group, size := []*pendingAppend{first}, first.size()
	for len(group) < maxGroupAppends && size < maxGroupBytes {
		select {
		case p := <-l.appends:
			group, size = append(group, p), size+p.size()
		default:
			return group
		}
	}
	return group
}

func (p *pendingAppend) size() (n int) {
	for i := range p.Records {
		n += len(p.Records[i].Body)
	}
	for _, b := range p.Blobs {
		n += len(b.Data)
	}
	return n
}

func (p *pendingAppend) isAbandoned() bool {
	select {
	case <-p.abandoned:
		return true
	default:
		return false
	}
}

// committer is the state of a goroutine that writes groups.
type committer struct {
	*Ledger
	conn *pgx.Conn
}

// commit answers every append of a group that is still waited for.
func (c *committer) commit(ctx context.Context, group []*pendingAppend) {
	defer c.full.Store(false)
	for attempt := 0; ctx.Err() == nil; attempt++ {
		if group = slices.DeleteFunc(group, (*pendingAppend).isAbandoned); len(group) == 0 {
			return
		}
		results, err := c.attempt(ctx, group)
		switch {
		case err == nil:
			for i, p := range group {
				p.done <- results[i]
			}
			return
		case c.conn == nil || c.conn.IsClosed():
			for _, p := range group {
				p.inDoubt = true
			}
			if attempt == 1 {
				c.log.WarnContext(ctx, "appends are waiting for Postgres", "error", err)
			}
			if attempt > 0 {
				time.Sleep(reconnectEvery)
			}
		case IsDiskFull(err):
			c.full.Store(true)
			time.Sleep(retryFullEvery)
		case len(group) == 1:
			group[0].done <- appendResult{err: fmt.Errorf("append: %w", err)}
			return
		default:
			// Postgres rejected the statement; only the append at fault should fail.
			for _, p := range group {
				c.commit(ctx, []*pendingAppend{p})
			}
			return
		}
	}
}

func (c *committer) attempt(ctx context.Context, group []*pendingAppend) (_ []appendResult, err error) {
	if c.conn == nil || c.conn.IsClosed() {
		if c.conn, err = c.connect(ctx, committerSettings); err != nil {
			return nil, err
		}
	}
	appends := make([]*store.Append, len(group))
	for i, p := range group {
		appends[i] = p.Append
	}
	outcomes, err := writeAppends(ctx, c.conn, c.node, appends...)
	if err != nil {
		return nil, err
	}
	results := make([]appendResult, len(group))
	for i, o := range outcomes {
		if o.busy {
			results[i].err = errBusy
			continue
		}
		if !o.won && group[i].inDoubt {
			if o, err = c.lookBack(ctx, appends[i]); err != nil {
				return nil, err
			}
		}
		results[i].term = o.term
		if !o.won {
			results[i].err = store.ErrRefused
		}
	}
	return results, nil
}

// lookBack finds out whether an append lost to its own earlier attempt. Salts
// are random, so no other writer can have stored the same hash.
func (c *committer) lookBack(ctx context.Context, a *store.Append) (o outcome, err error) {
	seq, hash := headAfter(a)
	var stored []byte
	err = c.conn.QueryRow(ctx, `
		SELECT e.hash, CASE s.owner WHEN $3 THEN s.term ELSE -1 END
		FROM events e JOIN sessions s ON s.id = e.session_id
		WHERE e.session_id = $1 AND e.seq = $2`, a.SessionID, seq, c.node).Scan(&stored, &o.term)
	if errors.Is(err, pgx.ErrNoRows) {
		return outcome{}, nil
	}
	o.won = bytes.Equal(stored, hash)
	return o, err
}
