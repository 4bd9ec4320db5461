package postgres

import (
	"context"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"keel/internal/audit"
	"keel/internal/fault"
)

// Record adds a change to the audit.
func (a *Accounts) Record(ctx context.Context, c audit.Change) error {
	details, err := encodeDetails(c.Details)
	if err == nil {
		// The time is this node's, like that of the events which it is listed among.
		_, err = a.pool.Exec(ctx, `
			INSERT INTO audit (time, action, user_id, workspace_id, session_id, subject, details) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
			time.Now(), c.Action, c.UserID, c.WorkspaceID, c.SessionID, []byte(c.Subject), details)
	}
	return wrap(err, "record "+c.Action)
}

func encodeDetails(details audit.Details) ([]byte, error) {
	return json.Marshal(details, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// eraseCopies blanks the free text that the audit copied from some events ($2) of a
// session ($1): a tool call's input, a prompt's justification, a decision's note. The
// entries stay, marked as erased, and no reindex brings the text back.
const eraseCopies = `UPDATE audit_texts SET text = NULL WHERE session_id = $1 AND seq = ANY ($2)`

// EraseEntry blanks the free text of one entry, whose session must have been deleted. It returns that session's id.
func (a *Accounts) EraseEntry(ctx context.Context, workspaceID string, id int64) (sessionID string, err error) {
	var seqs []int64
	var kept bool
	err = a.pool.QueryRow(ctx, `
		SELECT session_id, array_remove(ARRAY[input_seq, justification_seq, note_seq], NULL), EXISTS (SELECT FROM sessions WHERE id = session_id)
		FROM audit WHERE id = $1 AND workspace_id = $2`, id, workspaceID).Scan(&sessionID, &seqs, &kept)
	switch {
	case err != nil:
		return "", accountError(err, "audit entry")
	case kept:
		return "", fault.New(fault.Conflict, "this entry's session has the same text; erase the call there, which erases this copy too")
	}
	_, err = a.pool.Exec(ctx, eraseCopies, sessionID, seqs)
	return sessionID, wrap(err, "erase the audit's copies")
}

// Entries returns a page of the audit, latest first.
func (a *Accounts) Entries(ctx context.Context, q audit.Query) ([]audit.Entry, error) {
	page, args := auditPage(q)
	return findAll(ctx, a, "the audit", scanEntry, `
		SELECT a.id::text, a.time, a.action, a.workspace_id, a.session_id, a.turn_id, coalesce(a.seq, 0), a.subject, a.details,
			a.user_id, coalesce(u.name, ''), coalesce(u.email, ''),
			a.asked_by, coalesce(asker.name, ''), coalesce(asker.email, ''),
			a.approved_by, coalesce(approver.name, ''), coalesce(approver.email, ''),
			substr(i.text, 1, @bytes), substr(j.text, 1, @bytes), substr(n.text, 1, @bytes),
			greatest(length(i.text), length(j.text), length(n.text), 0) > @bytes,
			num_nonnulls(i.seq, j.seq, n.seq) > num_nonnulls(i.text, j.text, n.text)
		FROM (`+page+`) a
		LEFT JOIN users u ON u.id = a.user_id COLLATE "default"
		LEFT JOIN users asker ON asker.id = a.asked_by
		LEFT JOIN users approver ON approver.id = a.approved_by
		LEFT JOIN audit_texts i ON (i.session_id, i.seq) = (a.session_id, a.input_seq)
		LEFT JOIN audit_texts j ON (j.session_id, j.seq) = (a.session_id, a.justification_seq)
		LEFT JOIN audit_texts n ON (n.session_id, n.seq) = (a.session_id, a.note_seq)
		ORDER BY a.time DESC, a.id DESC`,
		// The best index depends on the values, so the plan is not kept.
		pgx.QueryExecModeDescribeExec, args)
}

// auditPage names only the conditions that are set, so that each can use its index.
func auditPage(q audit.Query) (sql string, args pgx.NamedArgs) {
	conditions := []string{"true"}
	where := func(set bool, condition string) {
		if set {
			conditions = append(conditions, condition)
		}
	}
	where(q.Within != nil, "workspace_id = w.id")
	where(q.WorkspaceID != "", "workspace_id = @workspace")
	where(q.SessionID != "", "session_id = @session")
	where(q.UserID != "", "user_id = @user")
	where(q.Action != "", "action = @action")
	where(!q.Since.IsZero(), "time >= @since")
	where(!q.Until.IsZero(), "time < @until")
	where(!q.BeforeTime.IsZero(), "(time, id) < (@before_time, @before_id::text::bigint)")

	const latest = ` ORDER BY time DESC, id DESC LIMIT @limit`
	sql = `SELECT * FROM audit WHERE ` + strings.Join(conditions, " AND ") + latest
	if q.Within != nil {
		sql = `SELECT e.* FROM unnest(@within::text[]) AS w (id), LATERAL (` + sql + `) e` + latest
	}
	return sql, pgx.NamedArgs{
		"within": q.Within, "workspace": q.WorkspaceID, "session": q.SessionID, "user": q.UserID, "action": q.Action,
		"since": q.Since, "until": q.Until, "before_time": q.BeforeTime, "before_id": q.BeforeID, "limit": q.Limit, "bytes": q.TextBytes,
	}
}

func scanEntry(row pgx.CollectableRow) (e audit.Entry, err error) {
	var subject, input, justification, note []byte
	err = row.Scan(&e.ID, &e.Time, &e.Action, &e.WorkspaceID, &e.SessionID, &e.TurnID, &e.Seq, &subject, (*[]byte)(&e.Details),
		&e.User.ID, &e.User.Name, &e.User.Email,
		&e.AskedBy.ID, &e.AskedBy.Name, &e.AskedBy.Email,
		&e.ApprovedBy.ID, &e.ApprovedBy.Name, &e.ApprovedBy.Email,
		&input, &justification, &note, &e.Cut, &e.Erased)
	// A cut may fall inside a character.
	whole := func(text []byte) string { return strings.ToValidUTF8(string(text), "") }
	e.Time, e.Subject, e.Input, e.Justification, e.Note = e.Time.UTC(), whole(subject), whole(input), whole(justification), whole(note)
	if audit.ByAgent(e.Action) {
		e.User = audit.Person{}
	}
	return e, err
}
