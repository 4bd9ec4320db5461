package kernel

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"keel/internal/fault"
	"keel/internal/journal"
	"keel/internal/ledger"
	"keel/internal/readmodel"
	"keel/internal/store"
)

// An erasure is planned anew each time that it stops runs or loses a race, up to this often.
const maxErasureAttempts = 20

// Erasure names what to erase.
type Erasure struct {
	// RowID is a message, a notice, or a tool call with its input and output. It may also be the id of a queued message.
	RowID string `json:"rowId"`
	// BlobID, if given, erases just that one of the row's images or text files.
	BlobID string `json:"blobId,omitempty"`
}

// Erase removes a row or an attachment from a session and all its relatives, and
// returns the sessions that changed. Unless the actor owns the workspace, it must be theirs.
func (k *Kernel) Erase(ctx context.Context, by Actor, owner bool, sessionID string, what Erasure) ([]string, error) {
	e := &eraser{k: k, by: by}
	request := erasing{sessionID: sessionID, match: hasID(what.RowID), blobID: what.BlobID, allowed: owner}
	err := e.eraseParentCall(ctx, request)
	if err == nil {
		err = e.erase(ctx, request)
	}
	ctx, cancel := detach(ctx)
	defer cancel()
	k.forEach(ctx, e.changed, "end the erased commands of", func(s *journal.Session) error { return k.forgetErasedJobs(ctx, s) })
	slices.Sort(e.changed)
	return slices.Compact(e.changed), err
}

// eraser is one person's erasure, which may take a commit in a session's family and more in its subagents'.
type eraser struct {
	k       *Kernel
	by      Actor
	changed []string
}

// erasing is one row to erase.
type erasing struct {
	sessionID string
	match     func(readmodel.Row) bool
	blobID    string
	// allowed is set if it need not be the person's own.
	allowed bool
	// title, if set, is erased too.
	title string
}

func hasID(id string) func(readmodel.Row) bool {
	return func(row readmodel.Row) bool { return row.ID == id }
}

func (e *eraser) erase(ctx context.Context, what erasing) error {
	for range maxErasureAttempts {
		err := e.k.do(ctx, what.sessionID, func(s *journal.Session) error { return e.attempt(ctx, s, what) })
		if !errors.Is(err, store.ErrRefused) {
			return err
		}
	}
	return fault.New(fault.Conflict, "The session or its branches keep changing, so the row was not erased. Try again.")
}

var errNotTheAuthor = fault.New(fault.Forbidden,
	"Only an owner of the workspace, or the person who first wrote a message or sent its turn, can erase it.")

func (e *eraser) attempt(ctx context.Context, s *journal.Session, what erasing) error {
	row, err := s.Locate(ctx, what.match)
	if err != nil {
		return err
	}
	may := func(author string) bool { return what.allowed || cmp.Or(author, row.Turn.UserID) == e.by.UserID }
	if !may(row.UserID) {
		return errNotTheAuthor
	}
	target, err := targetOf(&row, what)
	if err != nil || row.Erased {
		return err
	}
	plan, err := s.PlanErasure(ctx, e.by.UserID, target)
	if err != nil {
		return err
	}
	defer plan.Close()
	// Regenerating someone's message does not make it one's own.
	if !may(plan.First.UserID) {
		return errNotTheAuthor
	}
	// A model that is at work has read the target, and could write it back.
	for _, running := range plan.Running {
		if err := e.k.stop(ctx, running, e.by, anyTurn, "session.erase"); err != nil {
			return err
		}
	}
	if len(plan.Running) > 0 {
		return store.ErrRefused
	}
	if err := e.eraseInChild(ctx, s.State().Session, &row.Row); err != nil {
		return err
	}
	changed, err := plan.Commit(context.WithoutCancel(ctx))
	for _, id := range changed {
		e.k.histories.forget(id)
	}
	e.changed = append(e.changed, changed...)
	return err
}

func targetOf(row *journal.Located, what erasing) (ledger.Target, error) {
	target := ledger.Target{Event: row.Began, OpensTurn: row.Seq == row.Turn.Seq, Titles: []string{what.title}}
	if what.blobID == "" {
		return target, nil
	}
	if slices.ContainsFunc(row.Files, func(f ledger.TextFile) bool { return f.BlobID == what.blobID }) {
		target.File = what.blobID
	} else if target.Image = 1 + slices.IndexFunc(row.Images, func(i ledger.Image) bool { return i.BlobID == what.blobID }); target.Image == 0 {
		return target, fault.New(fault.NotFound, "This row has no such attachment.")
	}
	return target, nil
}
