package postgres

import (
	"context"
	_ "embed"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"keel/internal/store"
)

//go:embed search_write.sql
var searchWriteSQL string

// lockSearch puts all writes to the search index in one order, on all nodes.
// Whoever takes it takes no lock on a session afterwards.
const lockSearch = `SELECT pg_advisory_xact_lock('search_entries'::regclass::oid::integer, 0)`

// SearchLags lists those of the sessions, or of all if that is nil, that are not wholly indexed, from the oldest.
func (l *Ledger) SearchLags(ctx context.Context, sessionIDs []string) ([]store.SearchLag, error) {
	sql, args := `
		SELECT s.id, s.workspace_id, s.summary, s.seq, coalesce(c.seq, 0), coalesce(c.title, ''), coalesce(c.revision, 0)
		FROM sessions s LEFT JOIN search_cursors c ON c.session_id = s.id
		WHERE s.seq > coalesce(c.seq, 0)`, []any{pgx.QueryExecModeCacheDescribe}
	if sessionIDs != nil {
		sql, args = sql+` AND s.id = ANY ($1)`, append(args, sessionIDs)
	}
	rows, _ := l.pool.Query(ctx, sql+` ORDER BY s.updated_at`, args...)
	lags, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (lag store.SearchLag, err error) {
		var id, workspaceID string
		var summary []byte
		err = row.Scan(&id, &workspaceID, &summary, &lag.Head, &lag.Cursor.Seq, &lag.Cursor.Title, &lag.Cursor.Revision)
		_ = json.Unmarshal(summary, &lag.Session) // without it, the rows can still be indexed
		lag.Session.ID, lag.Session.WorkspaceID = id, workspaceID
		return lag, err
	})
	return lags, wrap(err, "list sessions to index")
}

// dropTitleSQL deletes a renamed session's old title, and has the relatives that still bear it index it again.
const dropTitleSQL = `
	WITH dropped AS (
		DELETE FROM search_entries WHERE session_id = $1 AND kind = 'title' AND text <> convert_to($4, 'UTF8')
			AND $2 = (SELECT revision FROM search_cursors WHERE session_id = $1)
		RETURNING text
	)
	UPDATE search_cursors SET seq = greatest(seq - 1, 0), title = '', revision = revision + 1
	WHERE root_id = $3 AND session_id <> $1 AND convert_to(title, 'UTF8') IN (SELECT text FROM dropped)`

// AdvanceSearch writes to the index in one round trip, and returns the sessions whose advance stood.
func (l *Ledger) AdvanceSearch(ctx context.Context, advances []store.SearchAdvance) (sessionIDs []string, err error) {
	var batch pgx.Batch
	// Entries and cursors are lost together or not at all, so nobody need wait for the disk.
	batch.Queue(`SELECT set_config('synchronous_commit', 'off', true)`)
	batch.Queue(lockSearch)
	var c searchColumns
	for i := range advances {
		a := &advances[i]
		if a.Retitles() {
			batch.Queue(dropTitleSQL, a.SessionID, a.From.Revision, a.RootID, a.Title)
		}
		c.add(a)
	}
	batch.Queue(searchWriteSQL, c.args()...).Query(func(rows pgx.Rows) (err error) {
		sessionIDs, err = pgx.CollectRows(rows, pgx.RowTo[string])
		return err
	})
	err = l.pool.SendBatch(ctx, &batch).Close()
	return sessionIDs, wrap(err, "write the search index")
}

// searchColumns holds the arrays of searchWriteSQL.
type searchColumns struct {
	cursor struct {
		sessionID, rootID, title []string
		seq, revision            []int64
	}
	entry struct {
		sessionID, turnID, rowID, kind []string
		key                            [][16]byte
		copied                         []bool
		seq                            []int64
		time                           []time.Time
		text                           [][]byte
		firstTerm, lastTerm            []int
	}
	terms []int64
}

func (c *searchColumns) args() []any {
	r, e := &c.cursor, &c.entry
	return []any{
		r.sessionID, r.rootID, r.seq, r.title, r.revision,
		e.sessionID, e.key, e.copied, e.seq, e.time, e.turnID, e.rowID, e.kind, e.text, e.firstTerm, e.lastTerm, c.terms,
	}
}

func (c *searchColumns) add(a *store.SearchAdvance) {
	push(&c.cursor.sessionID, a.SessionID)
	push(&c.cursor.rootID, a.RootID)
	push(&c.cursor.seq, a.Seq)
	push(&c.cursor.title, a.Title)
	push(&c.cursor.revision, a.From.Revision)
	for i := range a.Entries {
		entry, e := &a.Entries[i], &c.entry
		push(&e.sessionID, a.SessionID)
		push(&e.key, entry.Key)
		push(&e.copied, entry.Copied)
		push(&e.seq, entry.Seq)
		push(&e.time, entry.Time)
		push(&e.turnID, entry.TurnID)
		push(&e.rowID, entry.RowID)
		push(&e.kind, entry.Kind)
		push(&e.text, []byte(entry.Text))
		push(&e.firstTerm, len(c.terms)+1)
		c.terms = append(c.terms, entry.Terms...)
		push(&e.lastTerm, len(c.terms))
	}
}

// ResetSearch drops what is indexed of the sessions, or of all if none is named, so that it is indexed anew.
func (l *Ledger) ResetSearch(ctx context.Context, sessionIDs []string) error {
	var batch pgx.Batch
	for _, id := range sessionIDs {
		queueUnindex(&batch, id)
	}
	if len(sessionIDs) == 0 {
		batch.Queue(lockSearch)
		batch.Queue(`TRUNCATE search_entries`)
		batch.Queue(`UPDATE search_cursors SET seq = 0, title = '', revision = revision + 1`)
	}
	return wrap(l.pool.SendBatch(ctx, &batch).Close(), "reset the search index")
}

// queueUnindex drops a session's entries. Its relatives are read again, since they may have shared some.
func queueUnindex(batch *pgx.Batch, sessionID string) {
	batch.Queue(lockSearch)
	batch.Queue(`DELETE FROM search_entries WHERE session_id = $1`, sessionID)
	batch.Queue(`
		UPDATE search_cursors SET seq = 0, title = '', revision = revision + 1
		WHERE root_id = (SELECT root_id FROM search_cursors WHERE session_id = $1)`, sessionID)
}

// queueUnindexErased drops the entries of rewritten events, and voids whatever a follower has read of them.
func queueUnindexErased(batch *pgx.Batch, rootID, sessionID string, seqs []int64) {
	batch.Queue(lockSearch)
	batch.Queue(`DELETE FROM search_entries WHERE session_id = $1 AND (seq = ANY ($2) OR kind = 'title')`, sessionID, seqs)
	batch.Queue(`
		INSERT INTO search_cursors AS c (session_id, root_id, seq, title, revision) VALUES ($1, $2, 0, '', 1)
		ON CONFLICT (session_id) DO UPDATE SET seq = 0, title = '', revision = c.revision + 1`, sessionID, rootID)
}
