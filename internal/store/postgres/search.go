package postgres

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"keel/internal/store"
)

// searchSQL asks the index one block at a time, from the newest, until it has
// enough. The lateral join keeps that order, and id + 0 keeps the planner from
// walking the primary key instead. Each term costs a look-up in each block, so a
// long query first tries a few of its terms, which rule most blocks out.
const searchSQL = `
	WITH found AS MATERIALIZED (
		SELECT hit.id
		FROM generate_series(
			(SELECT max(id) FROM search_entries WHERE id < $1) | 16383, (SELECT min(id) FROM search_entries), -16384
		) AS block, LATERAL (
			SELECT id FROM search_entries
			WHERE terms @> search_terms_at($2, block) AND id + 0 < $1
				AND ($3::bigint[] IS NULL OR terms && search_terms_at($3, block))
				AND (cardinality($2) <= 12 OR EXISTS (SELECT FROM search_entries WHERE terms @> search_terms_at($2[:6], block)))
			ORDER BY id + 0 DESC LIMIT $5
		) hit
		LIMIT $5
	)
	SELECT e.id, e.seq, e.time, e.turn_id, e.row_id, e.kind, e.text, s.id, s.workspace_id, s.summary
	FROM search_entries e JOIN sessions s ON s.id = e.session_id
	WHERE e.id = ANY (ARRAY(SELECT id FROM found)) AND ($4::text[] IS NULL OR s.workspace_id = ANY ($4))
	ORDER BY e.id DESC`

// A plan for the given values drops the workspace's condition, or hands it to the index.
const searchSettings = `
	SELECT set_config('plan_cache_mode', 'force_custom_plan', true), set_config('enable_seqscan', 'off', true)`

// Search returns the entries that have a query's terms, from the last written.
func (db *DB) Search(ctx context.Context, q store.SearchQuery) (matches []store.SearchMatch, err error) {
	var batch pgx.Batch
	batch.Queue(searchSettings)
	batch.Queue(searchSQL, q.Before, q.Terms, q.WorkspaceTerms, q.WorkspaceIDs, q.Limit).Query(func(rows pgx.Rows) (err error) {
		matches, err = pgx.CollectRows(rows, scanMatch)
		return err
	})
	err = db.pool.SendBatch(ctx, &batch).Close()
	return matches, wrap(err, "search")
}

func scanMatch(row pgx.CollectableRow) (m store.SearchMatch, err error) {
	var id, workspaceID string
	var text, summary []byte
	err = row.Scan(&m.ID, &m.Seq, &m.Time, &m.TurnID, &m.RowID, &m.Kind, &text, &id, &workspaceID, &summary)
	_ = json.Unmarshal(summary, &m.Session) // a hit needs no title
	m.Session.ID, m.Session.WorkspaceID, m.Text, m.Time = id, workspaceID, string(text), m.Time.UTC()
	return m, err
}
