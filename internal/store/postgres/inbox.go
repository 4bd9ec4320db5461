package postgres

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"keel/internal/inbox"
)

// withGoverned names the pending prompts of the workspaces in $1. Those with an ancestor in bypass mode have that
// mode. It is looked up and not stored with them, since an ancestor's mode changes without a commit of theirs.
// Each look-up is a subquery: for a join, the planner may read and parse the summary of every session.
const withGoverned = `
	WITH RECURSIVE ancestors (child, id) AS (
		SELECT session_id, (SELECT parent_id FROM sessions WHERE id = session_id)
		FROM waiting_prompts WHERE workspace_id = ANY ($1) GROUP BY 1
		UNION ALL
		SELECT child, (SELECT parent_id FROM sessions WHERE id = a.id) FROM ancestors a WHERE id IS NOT NULL
	), governed AS (
		SELECT raised_at, session_id, id, workspace_id, kind, sender_id, body, CASE WHEN session_id IN (
			SELECT child FROM ancestors a
			WHERE id IS NOT NULL AND (SELECT convert_from(summary, 'UTF8')::json ->> 'mode' FROM sessions WHERE id = a.id) = 'bypass'
		) THEN 'bypass' ELSE mode END AS mode
		FROM waiting_prompts WHERE workspace_id = ANY ($1)
	)`

// WaitingGroups counts the pending prompts of some workspaces.
func (a *Accounts) WaitingGroups(ctx context.Context, workspaceIDs []string) ([]inbox.Group, error) {
	return findAll(ctx, a, "the inbox", pgx.RowToStructByPos[inbox.Group], withGoverned+`
		SELECT workspace_id, kind, mode, count(*) FROM governed GROUP BY 1, 2, 3`, workspaceIDs)
}

// Waiting returns a page of pending prompts, latest first.
func (a *Accounts) Waiting(ctx context.Context, q inbox.Query) ([]inbox.Item, error) {
	var workspaceIDs, kinds, modes []string
	for _, g := range q.Groups {
		push(&workspaceIDs, g.WorkspaceID)
		push(&kinds, string(g.Kind))
		push(&modes, string(g.Mode))
	}
	return findAll(ctx, a, "the inbox", scanItem, withGoverned+`
		SELECT p.body, s.summary, coalesce(u.name, '')
		FROM (
			SELECT * FROM governed
			WHERE (workspace_id, kind, mode) IN (SELECT * FROM unnest($1::text[], $2::text[], $3::text[]))
				AND ($4 = '' OR session_id = $4) AND ($5::timestamptz IS NULL OR (raised_at, id) < ($5, $6))
			ORDER BY raised_at DESC, id DESC LIMIT $7
		) p
		JOIN sessions s ON s.id = p.session_id
		LEFT JOIN users u ON u.id = p.sender_id COLLATE "default"
		ORDER BY p.raised_at DESC, p.id DESC`,
		pgx.QueryExecModeDescribeExec, // planned anew, so that the conditions which are not set fall away
		workspaceIDs, kinds, modes, q.SessionID, zeronull.Timestamptz(q.BeforeTime), q.BeforeID, q.Limit)
}

func scanItem(row pgx.CollectableRow) (item inbox.Item, err error) {
	var waiting, session []byte
	if err := row.Scan(&waiting, &session, &item.SenderName); err != nil {
		return item, err
	}
	err = errors.Join(json.Unmarshal(waiting, &item.Waiting), json.Unmarshal(session, &item.Session))
	return item, err
}

// Overseen returns the ids of a session's prompts in the inbox, and in order the seqs that its audit has.
func (l *Ledger) Overseen(ctx context.Context, sessionID string) (waiting []string, audited []int64, err error) {
	err = l.pool.QueryRow(ctx, `
		SELECT ARRAY(SELECT id FROM waiting_prompts WHERE session_id = $1),
			ARRAY(SELECT seq FROM audit WHERE session_id = $1 AND seq IS NOT NULL ORDER BY seq)`, sessionID).Scan(&waiting, &audited)
	return waiting, audited, wrap(err, "read the inbox and the audit")
}
