package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"keel/internal/fault"
	"keel/internal/ledger"
	"keel/internal/store"
)

// Head returns the end of a session's ledger, with its lease.
func (l *Ledger) Head(ctx context.Context, sessionID string) (h store.Head, err error) {
	err = l.pool.QueryRow(ctx, `SELECT seq, hash, status, coalesce(owner, 0), term FROM sessions WHERE id = $1`, sessionID).
		Scan(&h.Seq, &h.Hash, (*string)(&h.Status), &h.Owner, &h.Term)
	return h, sessionError(err, "read head")
}

const selectLatest = `
	SELECT s.seq, s.hash, s.status, coalesce(s.owner, 0), s.term,
		coalesce(saved.seq, 0), coalesce(saved.opens_turn, false), coalesce(saved.bytes, 0), coalesce(saved.version, 0), saved.state
	FROM sessions s LEFT JOIN LATERAL (` + selectSavedState + `seq <= s.seq ORDER BY seq DESC LIMIT 1) saved ON true
	WHERE s.id = $1`

// Latest returns a session's head and the last state saved before it, or the zero state.
func (l *Ledger) Latest(ctx context.Context, sessionID string) (h store.Head, s store.SavedState, err error) {
	err = l.pool.QueryRow(ctx, selectLatest, sessionID).
		Scan(&h.Seq, &h.Hash, (*string)(&h.Status), &h.Owner, &h.Term, &s.Seq, &s.OpensTurn, &s.Bytes, &s.Version, &s.State)
	return h, s, sessionError(err, "read head")
}

// Seqs returns the latest seq of those of the sessions that exist.
func (l *Ledger) Seqs(ctx context.Context, sessionIDs []string) (map[string]int64, error) {
	seqs := make(map[string]int64, len(sessionIDs))
	var id string
	var seq int64
	rows, _ := l.pool.Query(ctx, `SELECT id, seq FROM sessions WHERE id = ANY ($1)`, sessionIDs)
	_, err := pgx.ForEachRow(rows, []any{&id, &seq}, func() error {
		seqs[id] = seq
		return nil
	})
	return seqs, wrap(err, "read heads")
}

const selectRecords = `
	SELECT seq, time, version, boundary, turn_id, run_id, role, author, user_id, type, class,
		salt, erased_digest, hash, body
	FROM events WHERE session_id = $1 AND seq > $2 AND seq <= $3 ORDER BY seq`

// Records passes on a session's records after one seq and up to another, in
// order. A record's bytes are valid only during the call, which holds a connection.
func (l *Ledger) Records(ctx context.Context, sessionID string, after, upTo int64, each func(*ledger.Record) error) error {
	if after >= upTo {
		return nil
	}
	rows, _ := l.pool.Query(ctx, selectRecords, sessionID, after, upTo)
	var r ledger.Record
	var version int32
	columns := []any{
		&r.Seq, &r.Time, &version, &r.Boundary, &r.TurnID, &r.RunID, (*string)(&r.Role), (*string)(&r.Author),
		&r.UserID, (*string)(&r.Type), (*string)(&r.Class), (*pgtype.DriverBytes)(&r.Salt),
		(*pgtype.DriverBytes)(&r.ErasedDigest), (*pgtype.DriverBytes)(&r.Hash), (*pgtype.DriverBytes)(&r.Body),
	}
	_, err := pgx.ForEachRow(rows, columns, func() error {
		r.Time, r.Version = r.Time.UTC(), int(version)
		return each(&r)
	})
	return wrap(err, "read events")
}

const selectSavedState = `SELECT seq, opens_turn, bytes, version, state FROM saved_states WHERE session_id = $1 AND `

// StateAt returns the latest state saved at or before seq, or the zero value.
func (l *Ledger) StateAt(ctx context.Context, sessionID string, seq int64) (store.SavedState, error) {
	return l.savedState(ctx, selectSavedState+`seq <= $2 ORDER BY seq DESC LIMIT 1`, sessionID, seq)
}

// StateFrom returns the first state saved at or after seq, or the zero value.
// With turnEnd it passes over those saved inside a turn.
func (l *Ledger) StateFrom(ctx context.Context, sessionID string, seq int64, turnEnd bool) (store.SavedState, error) {
	return l.savedState(ctx, selectSavedState+`seq >= $2 AND (opens_turn OR NOT $3) ORDER BY seq LIMIT 1`, sessionID, seq, turnEnd)
}

const selectPageStart = selectSavedState + `seq < $2 AND bytes >= $4 AND seq >= coalesce((
	SELECT seq FROM saved_states WHERE session_id = $1 AND seq < $2 AND opens_turn ORDER BY seq DESC OFFSET $3 - 1 LIMIT 1
), 0) ORDER BY seq LIMIT 1`

// PageStart returns the earliest saved state from which the events up to end
// touch no more than the given turns and lie after the given byte. If even the
// nearest lies before that byte, it returns the nearest.
func (l *Ledger) PageStart(ctx context.Context, sessionID string, end int64, turns int, fromByte int64) (store.SavedState, error) {
	saved, err := l.savedState(ctx, selectPageStart, sessionID, end, turns, fromByte)
	if err != nil || saved.Seq > 0 {
		return saved, err
	}
	return l.StateAt(ctx, sessionID, end-1)
}

// SavedStates returns all of a session's saved states, in order.
func (l *Ledger) SavedStates(ctx context.Context, sessionID string, before int64) ([]store.SavedState, error) {
	rows, _ := l.pool.Query(ctx, selectSavedState+`seq < $2 ORDER BY seq`, sessionID, before)
	states, err := pgx.CollectRows(rows, pgx.RowToStructByPos[store.SavedState])
	return states, wrap(err, "read saved states")
}

func (l *Ledger) savedState(ctx context.Context, sql string, args ...any) (s store.SavedState, err error) {
	err = l.pool.QueryRow(ctx, sql, args...).Scan(&s.Seq, &s.OpensTurn, &s.Bytes, &s.Version, &s.State)
	if errors.Is(err, pgx.ErrNoRows) {
		return store.SavedState{}, nil
	}
	return s, wrap(err, "read saved state")
}

// TurnStart returns the position of a turn's first message, or 0.
func (l *Ledger) TurnStart(ctx context.Context, sessionID, turnID string) (seq int64, err error) {
	err = l.pool.QueryRow(ctx, `
		SELECT coalesce(min(seq + 0), 0) FROM events -- the + 0 keeps the planner off the primary key
		WHERE session_id = $1 AND turn_id = $2 AND class = 'content' AND role = 'user'`, sessionID, turnID).Scan(&seq)
	return seq, wrap(err, "look up turn")
}

// TurnOfClientID returns the turn that a message with this client id made, or "".
func (l *Ledger) TurnOfClientID(ctx context.Context, sessionID, clientID string) (turnID string, err error) {
	err = l.pool.QueryRow(ctx, `
		SELECT coalesce((SELECT turn_id FROM client_ids WHERE session_id = $1 AND client_id = $2), '')`,
		sessionID, clientID).Scan(&turnID)
	return turnID, wrap(err, "look up client id")
}

// ClientIDs returns all of a session's client ids, in no order.
func (l *Ledger) ClientIDs(ctx context.Context, sessionID string) ([]store.ClientID, error) {
	rows, _ := l.pool.Query(ctx, `SELECT client_id, turn_id FROM client_ids WHERE session_id = $1`, sessionID)
	ids, err := pgx.CollectRows(rows, pgx.RowToStructByPos[store.ClientID])
	return ids, wrap(err, "read client ids")
}

// Blob returns one blob of a session.
func (l *Ledger) Blob(ctx context.Context, sessionID, id string) (store.Blob, error) {
	b := store.Blob{ID: id}
	err := l.pool.QueryRow(ctx, `SELECT seq, media_type, data FROM blobs WHERE session_id = $1 AND id = $2`, sessionID, id).
		Scan(&b.Seq, &b.MediaType, &b.Data)
	if errors.Is(err, pgx.ErrNoRows) {
		return b, fault.New(fault.NotFound, "This session has no output or attachment with that id.")
	}
	if b.MediaType == expiredType {
		return b, fault.New(fault.NotFound, "This output has expired. Only the excerpt in the conversation is kept.").With("expired", true)
	}
	return b, wrap(err, "read blob")
}

// Postgres plans a prepared statement anew for each of its first five runs.
const runsUntilPlanIsKept = 6

// rehearse runs the statements that open a session, for none. A new backend takes
// several milliseconds to load its catalogues and settle on plans, and nobody should wait for that.
func rehearse(ctx context.Context, conn *pgx.Conn) error {
	var batch pgx.Batch
	for range runsUntilPlanIsKept {
		batch.Queue(selectSummary+`WHERE id = $1`, "")
		batch.Queue(selectLatest, "")
		batch.Queue(selectPageStart, "", int64(1000), 20, int64(0))
		batch.Queue(selectRecords, "", int64(0), int64(1000))
	}
	_ = conn.SendBatch(ctx, &batch).Close() // a new database has no tables yet
	return nil
}
