package postgres

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"keel/internal/fault"
	"keel/internal/store"
)

// Ledger is one node's access to the sessions. It owns a few connections and a
// goroutine for each: the committers write the appends of all sessions in groups,
// and one more keeps the node alive.
type Ledger struct {
	pool *pgxpool.Pool
	log  *slog.Logger
	node int32
	away atomic.Bool
	full atomic.Bool

	appends chan *pendingAppend
	// stopped is closed once no further append will be taken.
	stopped <-chan struct{}
	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Join registers a new node. Close it before the DB.
func (db *DB) Join(ctx context.Context, log *slog.Logger) (*Ledger, error) {
	l := &Ledger{pool: db.pool, log: log, appends: make(chan *pendingAppend)}
	const register = `
		WITH gone AS (DELETE FROM nodes WHERE expires_at < now() - interval '1 day')
		INSERT INTO nodes (expires_at) VALUES (now() + $1) RETURNING id`
	if err := db.pool.QueryRow(ctx, register, leaseTime).Scan(&l.node); err != nil {
		return nil, fmt.Errorf("register this node: %w", err)
	}
	presence, err := l.announce(ctx)
	if err != nil {
		return nil, fmt.Errorf("announce this node: %w", err)
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	l.stopped, l.stop = life.Done(), stop
	l.workers.Go(func() { l.stayAlive(life, presence) })
	for range committers {
		l.workers.Go(func() { l.commitGroups(life) })
	}
	return l, nil
}

// Close gives up the node's leases at once.
func (l *Ledger) Close() {
	l.stop()
	l.workers.Wait()
}

// Node identifies this node among those that share the database.
func (l *Ledger) Node() int32 { return l.node }

// connect opens a connection outside the pool, which busy readers cannot starve.
func (l *Ledger) connect(ctx context.Context, setUp string, args ...any) (*pgx.Conn, error) {
	pooled, err := l.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	conn := pooled.Hijack()
	if _, err := conn.Exec(ctx, setUp, args...); err != nil {
		disconnect(ctx, conn)
		return nil, err
	}
	return conn, nil
}

func disconnect(ctx context.Context, conn *pgx.Conn) {
	if conn != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = conn.Close(ctx) // the socket is closed whatever the error
	}
}

// Claim takes the lease of a session that is unowned, or whose owner is dead or
// is this node, provided that its head is still as given and that no other node
// has its background commands. It returns the new term.
func (l *Ledger) Claim(ctx context.Context, sessionID string, head store.Head) (int64, error) {
	var term int64
	err := l.pool.QueryRow(ctx, `
		UPDATE sessions SET owner = $1, term = term + 1
		WHERE id = $2 AND seq = $3 AND term = $4 AND coalesce(owner, 0) = $5
			AND (owner IS NULL OR owner = $1 OR is_lost(owner, $1))
			AND NOT EXISTS (SELECT FROM jobs WHERE session_id = $2 AND node <> $1 AND NOT is_lost(node, $1))
		RETURNING term`, l.node, sessionID, head.Seq, head.Term, head.Owner).Scan(&term)
	if errors.Is(err, pgx.ErrNoRows) {
		return 0, store.ErrRefused
	}
	return term, wrap(err, "claim session")
}

// Release leaves a session's open run for any node to go on with.
func (l *Ledger) Release(ctx context.Context, sessionID string, term int64) error {
	_, err := l.pool.Exec(ctx, `UPDATE sessions SET owner = NULL WHERE id = $1 AND term = $2`, sessionID, term)
	return wrap(err, "release session")
}

// Alive reports whether a node holds its leases.
func (l *Ledger) Alive(ctx context.Context, node int32) (alive bool, err error) {
	err = l.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM live_nodes WHERE id = $1)`, node).Scan(&alive)
	return alive, wrap(err, "look up node")
}

// Due lists the sessions that need attention by now and that no other live node owns.
// Unless it is thorough, it leaves out parents that wait with a subagent for a person.
func (l *Ledger) Due(ctx context.Context, now time.Time, thorough bool) ([]string, error) {
	return l.sessionIDs(ctx, `
		SELECT id FROM sessions s
		WHERE due <= $1 AND (owner IS NULL OR owner = $2 OR owner IN (
			SELECT other FROM (SELECT DISTINCT owner AS other FROM sessions WHERE due <= $1 OFFSET 0) owners WHERE is_lost(other, $2)))
			AND ($3 OR status <> 'waiting_for_user' OR NOT EXISTS (SELECT FROM sessions WHERE parent_id = s.id AND status = s.status))
		ORDER BY due`, now, l.node, thorough)
}

// Inconsistent lists the sessions whose status disagrees with their run headers.
func (l *Ledger) Inconsistent(ctx context.Context) ([]string, error) {
	return l.sessionIDs(ctx, `
		SELECT id FROM sessions s
		WHERE (status <> 'idle') <> (due IS NOT NULL)
			OR (status <> 'idle') <> EXISTS (SELECT FROM runs WHERE session_id = s.id AND NOT ended)`)
}

// SessionIDs lists every session.
func (l *Ledger) SessionIDs(ctx context.Context) ([]string, error) {
	return l.sessionIDs(ctx, `SELECT id FROM sessions ORDER BY id`)
}

// Children lists the sessions of a session's subagents.
func (l *Ledger) Children(ctx context.Context, sessionID string) ([]string, error) {
	return l.sessionIDs(ctx, `SELECT id FROM sessions WHERE parent_id = $1`, sessionID)
}

// namedOrAll keeps to the sessions in $1, if there are any.
const namedOrAll = `(coalesce(cardinality($1::text[]), 0) = 0 OR session_id = ANY ($1))`

// Headless lists those of the sessions, or of all if none is named, that have events but no head.
func (l *Ledger) Headless(ctx context.Context, sessionIDs []string) ([]string, error) {
	return l.sessionIDs(ctx, `
		SELECT session_id FROM events
		WHERE seq = 1 AND `+namedOrAll+` AND NOT EXISTS (SELECT FROM sessions WHERE id = session_id)`, sessionIDs)
}

func (l *Ledger) sessionIDs(ctx context.Context, sql string, args ...any) ([]string, error) {
	rows, _ := l.pool.Query(ctx, sql, args...)
	ids, err := pgx.CollectRows(rows, pgx.RowTo[string])
	return ids, wrap(err, "list sessions")
}

func wrap(err error, doing string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, err)
}

func sessionError(err error, doing string) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return fault.New(fault.NotFound, "There is no such session.")
	}
	return wrap(err, doing)
}
