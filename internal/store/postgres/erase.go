package postgres

import (
	"context"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

	"keel/internal/store"
)

// Family lists the sessions of a family, in order.
func (l *Ledger) Family(ctx context.Context, f store.Family) ([]string, error) {
	return family(ctx, l.pool, f)
}

func family(ctx context.Context, q queryer, f store.Family) ([]string, error) {
	// Quotes inside JSON strings are escaped, so no title can pass for the field.
	// No branch has a parent, and saying so lets the index of the workspace's list be used.
	rows, _ := q.Query(ctx, `
		SELECT id FROM sessions
		WHERE workspace_id = $1 AND (id = $2 OR parent_id IS NULL AND position($3::bytea IN summary) > 0) ORDER BY id`,
		f.WorkspaceID, f.RootID, []byte(`"rootId":"`+f.RootID+`"`))
	ids, err := pgx.CollectRows(rows, pgx.RowTo[string])
	return ids, wrap(err, "list related sessions")
}

// Erase commits an erasure in one transaction. It fails with [store.ErrRefused]
// if one of its sessions has moved on, or if the family has gained a session.
func (l *Ledger) Erase(ctx context.Context, e *store.Erasure) error {
	ids := make([]string, len(e.Rewrites))
	for i := range e.Rewrites {
		ids[i] = e.Rewrites[i].SessionID
	}
	err := pgx.BeginFunc(ctx, l.pool, func(tx pgx.Tx) error {
		// This waits for the branches that are being copied, so the family below includes them.
		if _, err := tx.Exec(ctx, `SELECT FROM sessions WHERE id = ANY ($1) ORDER BY id FOR UPDATE`, ids); err != nil {
			return err
		}
		now, err := family(ctx, tx, e.Family)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(now, func(id string) bool { return !slices.Contains(e.Searched, id) }) {
			return store.ErrRefused
		}
		var unindex pgx.Batch
		for i := range e.Rewrites {
			r := &e.Rewrites[i]
			if err := l.rewrite(ctx, tx, r); err != nil {
				return err
			}
			queueUnindexErased(&unindex, e.Family.RootID, r.SessionID, r.Emptied(math.MaxInt64))
		}
		return tx.SendBatch(ctx, &unindex).Close()
	})
	return wrap(err, "erase")
}

func (l *Ledger) rewrite(ctx context.Context, tx pgx.Tx, r *store.Rewrite) error {
	var seqs []int64
	var digests, bodies [][]byte
	for i := range r.Scrubbed {
		push(&seqs, r.Scrubbed[i].Seq)
		push(&digests, r.Scrubbed[i].ErasedDigest)
		push(&bodies, r.Scrubbed[i].Body)
	}
	batch := deleteFrom(r.SessionID, indexTables...)
	batch.Queue(`
		UPDATE events e SET salt = '', erased_digest = r.digest, body = r.body
		FROM unnest($2::bigint[], $3::bytea[], $4::bytea[]) AS r (seq, digest, body)
		WHERE e.session_id = $1 AND e.seq = r.seq`, r.SessionID, seqs, digests, bodies)
	batch.Queue(`DELETE FROM blobs WHERE session_id = $1 AND id = ANY ($2)`, r.SessionID, r.DeleteBlobs)
	for _, holder := range append([]store.Ancestor{{SessionID: r.SessionID, Seq: math.MaxInt64}}, r.Ancestors...) {
		batch.Queue(eraseCopies, holder.SessionID, r.Emptied(holder.Seq))
	}
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return err
	}
	_, err := l.writeWhole(ctx, tx, &r.Append)
	return err
}

// holdSource keeps erasures, but not appends, out of a branch's source until the
// branch is committed. It refuses a branch that was decided before an erasure.
func holdSource(ctx context.Context, tx pgx.Tx, n *store.NewLedger) error {
	var batch pgx.Batch
	batch.Queue(`SELECT FROM sessions WHERE id = $1 FOR KEY SHARE`, n.CopyFrom)
	var erased bool
	batch.Queue(`SELECT EXISTS (SELECT FROM events WHERE session_id = $1 AND seq > $2 AND type = 'erased')`, n.CopyFrom, n.SourceSeq).
		QueryRow(func(row pgx.Row) error { return row.Scan(&erased) })
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil || !erased {
		return err
	}
	return store.ErrErased
}
