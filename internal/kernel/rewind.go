package kernel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"keel/internal/checkpoint"
	"keel/internal/fault"
	"keel/internal/journal"
	"keel/internal/ledger"
)

// How many paths a message, and a reply, names.
const (
	maxNamedPaths  = 20
	maxListedPaths = 1000
)

// RewindScope says what a rewind takes back.
type RewindScope string

// The scopes of a rewind.
const (
	RewindFiles        RewindScope = "files"
	RewindConversation RewindScope = "conversation"
	RewindBoth         RewindScope = "both"
)

// Rewind is what a rewind, or its undoing, did.
type Rewind struct {
	// RewindID is what session.undoRewind takes. It is absent if none of the turns changed a file.
	RewindID string `json:"rewindId,omitempty"`
	// BranchID is the new session that holds the rewound conversation. The old one stays whole.
	BranchID string `json:"branchId,omitempty"`
	// Files counts the files that were put back, and Paths names the first 1,000.
	Files int      `json:"files"`
	Paths []string `json:"paths"`
	// TooLarge names the files over 16 MiB, which were left as they are.
	TooLarge []string `json:"tooLarge,omitempty"`
}

// Rewind goes back to before a turn. The paths in keep are left as they are. Unless
// the actor owns the workspace, the files must have been changed in sessions that they created.
func (k *Kernel) Rewind(ctx context.Context, by Actor, owner bool, at ledger.TurnRef, scope RewindScope, keep []string) (Rewind, error) {
	if scope != RewindFiles && scope != RewindConversation && scope != RewindBoth {
		return Rewind{}, fault.New(fault.Invalid, "scope must be files, conversation or both.")
	}
	return whileHeld(ctx, k, at.SessionID, func(s *journal.Session) (done Rewind, err error) {
		span, err := s.Turn(ctx, at.TurnID)
		if err != nil {
			return done, err
		}
		if scope == RewindConversation {
			err = act(ctx, s, by, func(tx *journal.Tx) error { return checkIdle(tx.State()) })
		} else {
			done, err = k.rewindFiles(ctx, s, by, owner, at.TurnID, span, keep)
		}
		if err != nil || scope == RewindFiles {
			return done, err
		}
		done.BranchID, err = created(s.Branch(ctx, newSessionID(), span.First-1, func(_ *journal.Session, tx *journal.Tx) error {
			tx.AddBy(by.UserID, origin(ledger.OriginBranch, new(s.State()), at.TurnID, tx.State()))
			if scope == RewindConversation && tx.State().Turn.ID != "" {
				tx.Add(&ledger.Notice{Code: ledger.NoticeRewound,
					Text: "The conversation was rewound to here, but the files were not: they may hold later work."})
			}
			return nil
		}))
		return done, err
	})
}

func (k *Kernel) rewindFiles(ctx context.Context, s *journal.Session, by Actor, owner bool, turnID string, span journal.Span, keep []string) (Rewind, error) {
	if !owner {
		if err := checkOwnChanges(ctx, s, by, span.First); err != nil {
			return Rewind{}, err
		}
	}
	return k.revert(ctx, s, by, keep, func(tx *journal.Tx) (reversal, error) {
		past, err := readFileHistory(ctx, s, span.First, tx.State().Seq)
		if err == nil && past.problem != "" {
			err = fault.New(fault.Conflict, "The files cannot be rewound this far. %s", past.problem)
		}
		fact := &ledger.Rewound{RewindID: tx.NextID("rewind"), TurnID: turnID, Previous: tx.State().Turn.RewindID}
		return reversal{
			of: past.ids, id: fact.RewindID, fact: fact,
			news: fmt.Sprintf("The files were rewound to before %s.", turnsAgo(past.turns)),
		}, err
	})
}

// checkOwnChanges keeps a branch or an import, which has its source's checkpoints,
// from being a way to rewind someone else's session.
func checkOwnChanges(ctx context.Context, s *journal.Session, by Actor, first int64) error {
	before, err := s.StateAt(ctx, first-1)
	if err != nil {
		return err
	}
	creator, foreign := before.Session.CreatedBy, false
	err = s.Events(ctx, first-1, s.State().Seq, func(e ledger.Event) {
		switch e.Payload.(type) {
		case *ledger.Origin:
			creator = e.UserID
		case *ledger.FilesChanged, *ledger.Rewound:
			foreign = foreign || creator != by.UserID
		default:
		}
	})
	if foreign {
		return fault.New(fault.Forbidden, "These files were changed in someone else's session, which this one was made from. Only they or an owner can rewind them.")
	}
	return err
}

func turnsAgo(n int) string {
	if n == 1 {
		return "the last turn"
	}
	return fmt.Sprintf("the last %d turns", n)
}

// UndoRewind takes back the latest rewind of the files, if no turn has begun since.
// As with [Kernel.Rewind], only an owner takes back what was done in someone else's session.
func (k *Kernel) UndoRewind(ctx context.Context, by Actor, owner bool, sessionID, rewindID string, keep []string) (Rewind, error) {
	return whileHeld(ctx, k, sessionID, func(s *journal.Session) (Rewind, error) {
		done, err := k.revert(ctx, s, by, keep, func(tx *journal.Tx) (reversal, error) {
			seq, fact := ledger.SeqOf(rewindID), &ledger.RewindUndone{RewindID: rewindID}
			if seq == 0 || rewindID != tx.State().Turn.RewindID {
				return reversal{}, fault.New(fault.Conflict, "Only the latest rewind can be undone, and only until the next turn.")
			}
			if !owner {
				if err := checkOwnChanges(ctx, s, by, seq); err != nil {
					return reversal{}, err
				}
			}
			err := s.Events(ctx, seq-1, seq, func(e ledger.Event) {
				if p, ok := e.Payload.(*ledger.Rewound); ok {
					fact.Previous = p.Previous
				}
			})
			return reversal{of: []string{rewindID}, id: tx.NextID("undo"), fact: fact, news: "The last rewind of the files was undone."}, err
		})
		done.RewindID = ""
		return done, err
	})
}

// reversal takes back the logs of some runs and rewinds, and is recorded as fact.
type reversal struct {
	of   []string
	id   string
	fact ledger.Payload
	news string
}

// revert changes the files while it holds the session, so that no turn starts
// meanwhile, and changes them back if that cannot be recorded.
func (k *Kernel) revert(ctx context.Context, s *journal.Session, by Actor, keep []string, decide func(*journal.Tx) (reversal, error)) (done Rewind, err error) {
	ctx = context.WithoutCancel(ctx)
	session := s.State()
	_, env, err := k.environment(ctx, &session)
	if err != nil {
		return done, err
	}
	takeBack := func() (err error) {
		if done.RewindID != "" {
			log := logID(session.Session, done.RewindID)
			_, err = k.Checkpoints.Revert(ctx, placeOf(env), checkpoint.Reversal{Logs: []string{log}, Into: log + "/back"})
		}
		done = Rewind{}
		return err
	}
	err = s.Commit(ctx, func(tx *journal.Tx) error {
		if err := cmp.Or(takeBack(), by.mayUse(tx.State().Session.Mode), checkIdle(tx.State())); err != nil {
			return err
		}
		r, err := decide(tx)
		if err != nil || len(r.of) == 0 {
			return err
		}
		plan := checkpoint.Reversal{Logs: logIDs(session.Session, r.of), Keep: keep, Into: logID(session.Session, r.id)}
		reverted, err := k.Checkpoints.Revert(ctx, placeOf(env), plan)
		if err != nil {
			return explainRevert(err)
		}
		done = Rewind{RewindID: r.id, Files: len(reverted.Restored), Paths: firstPaths(reverted.Restored), TooLarge: firstPaths(reverted.TooLarge)}
		tx.AddBy(by.UserID, r.fact)
		tx.Add(&ledger.Notice{Code: ledger.NoticeRewound, Text: r.news + " Changed by this: " + namePaths(reverted.Restored) + "."})
		return nil
	})
	if err != nil {
		err = cmp.Or(takeBack(), err)
	}
	return done, err
}

func explainRevert(err error) error {
	if conflicts, ok := errors.AsType[checkpoint.Conflicts](err); ok {
		return fault.New(fault.Conflict, "Nothing was changed, because someone else's work would be lost in: %s. "+
			"Keep these files to take back the rest.", namePaths(conflicts)).With("paths", firstPaths(conflicts))
	}
	if errors.Is(err, checkpoint.ErrGone) {
		return errCheckpointGone
	}
	return fault.New(fault.Conflict, "The files could not be put back: %s.", printableError(err))
}

func firstPaths(paths []string) []string { return paths[:min(len(paths), maxListedPaths)] }

func namePaths(paths []string) string {
	if more := len(paths) - maxNamedPaths; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:maxNamedPaths], ", "), more)
	}
	return cmp.Or(strings.Join(paths, ", "), "no file")
}

// fileHistory is what happened to the files in a stretch of the ledger.
type fileHistory struct {
	// ids name the runs that changed files, and the rewinds that still stand, in order.
	ids []string
	// shown are the runs of a turn's diff, if the stretch is one turn: those of the last session in which it changed files.
	shown   []string
	turns   int
	problem string
	// erased is set if a call was erased, and children are the events that started subagents.
	erased   bool
	children []ledger.Event
}

func readFileHistory(ctx context.Context, s *journal.Session, first, last int64) (h fileHistory, err error) {
	var turnID, runID string
	var sinceOrigin []string
	err = s.Events(ctx, first-1, last, func(e ledger.Event) {
		if e.TurnID != "" && e.TurnID != turnID {
			turnID, h.turns = e.TurnID, h.turns+1
		}
		switch p := e.Payload.(type) {
		case *ledger.Origin:
			sinceOrigin = nil
		case *ledger.RunStarted:
			runID = e.RunID
		case *ledger.FilesChanged:
			sinceOrigin = append(sinceOrigin, runID)
			h.ids, h.shown, h.problem = append(h.ids, runID), sinceOrigin, cmp.Or(h.problem, p.Problem)
		case *ledger.Rewound:
			h.ids = append(h.ids, p.RewindID)
		case *ledger.RewindUndone:
			h.ids = slices.DeleteFunc(h.ids, func(id string) bool { return id == p.RewindID })
		case *ledger.ToolCall:
			h.erased = h.erased || p.Erased
		case *ledger.ChildStarted:
			h.children = append(h.children, e)
		default:
		}
	})
	h.ids, h.shown = slices.Compact(h.ids), slices.Compact(h.shown)
	return h, err
}
