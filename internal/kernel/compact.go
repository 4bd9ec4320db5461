package kernel

import (
	"cmp"
	"context"
	"errors"

	"keel/internal/boundary"
	"keel/internal/compaction"
	"keel/internal/fault"
	"keel/internal/history"
	"keel/internal/journal"
	"keel/internal/ledger"
	"keel/internal/model"
	"keel/internal/readmodel"
	"keel/internal/tool"
)

// compactor shrinks what a session's model is sent. Its facts are positions in
// the ledger, valid whatever happens meanwhile, so it needs no lease.
type compactor struct {
	k       *Kernel
	session *journal.Session
	// state is the session as of the conversation.
	state   *readmodel.State
	backend *backend
	// overhead is the tokens of a request's instructions and tools.
	overhead int64
}

// apply carries out a plan, and reports whether that changed anything.
func (c compactor) apply(ctx context.Context, plan compaction.Plan, room int64) (bool, error) {
	var fact ledger.Payload = &ledger.OutputsPruned{Before: plan.PruneBefore, Tokens: plan.Tokens + c.overhead}
	if plan.PruneBefore == 0 {
		if len(plan.Older) == 0 {
			return false, nil
		}
		summary, err := compaction.Summarise(plan.Older, room, func(text string) (*model.Response, error) { return c.ask(ctx, text) })
		if err != nil {
			return false, err
		}
		fact = &ledger.Compacted{UpTo: plan.UpTo, Summary: summary, Tokens: plan.Tokens + c.overhead + history.Estimate(len(summary))}
	}
	return true, c.commit(ctx, func(tx *journal.Tx) error {
		// After an erasure the summary might quote what is gone.
		if now := tx.State(); now.ErasedAt == c.state.ErasedAt && now.Context.SummarySeq == c.state.Context.SummarySeq {
			tx.Add(fact)
		}
		return nil
	})
}

func (c compactor) ask(ctx context.Context, text string) (*model.Response, error) {
	b := c.backend
	if err := c.k.checkBudget(ctx, c.state, b); err != nil {
		return nil, err
	}
	resp, err := b.adapter.Stream(ctx, &model.Request{
		Model: b.info, System: compaction.Instructions,
		Messages: []*model.Message{{Role: model.User, Parts: []model.Part{{Kind: model.Text, Text: text}}}},
	}, model.Discard{})
	if err != nil {
		return nil, err
	}
	usage := spent(resp, nil, func() model.Usage {
		return model.Usage{Input: history.Estimate(len(compaction.Instructions) + len(text))}
	})
	return resp, c.commit(ctx, func(tx *journal.Tx) error {
		tx.Add(b.sideUsage(usage))
		return nil
	})
}

func (c compactor) commit(ctx context.Context, decide journal.Decide) error {
	ctx, cancel := detach(ctx)
	defer cancel()
	return c.session.Commit(ctx, decide)
}

// makeRoom compacts if the request is near the model's window, or did overflow
// it, and reports whether that changed anything. If the model gives no summary,
// the request goes as it is: it may yet fit.
func (r *run) makeRoom(state *readmodel.State, req *request, overflowed bool) (bool, error) {
	c := compactor{k: r.k, session: r.session, state: state, backend: r.backend, overhead: overheadOf(&req.Request)}
	tokens := consult(req.conversation, func(h *history.History) int64 { return h.Tokens(c.overhead) })
	room := compaction.Room(req.Model)
	if overflowed {
		room = min(cmp.Or(room, tokens), tokens*3/4) // the provider knows better than our figures
	} else if !compaction.Full(tokens, room) {
		return false, nil
	}
	entries := consult(req.conversation, (*history.History).Entries)
	changed, err := c.apply(r.ctx, compaction.Fit(entries, state.Seq, room, c.overhead), room)
	if _, fromModel := errors.AsType[*model.Error](err); fromModel || errors.Is(err, compaction.ErrNoSummary) || r.ctx.Err() != nil {
		return false, nil
	}
	return changed, err
}

func overheadOf(req *model.Request) int64 {
	bytes := len(req.System)
	for _, spec := range req.Tools {
		bytes += len(spec.Description) + len(spec.Schema)
	}
	return history.Estimate(bytes)
}

// idleOverhead is the overhead that a session's next run would have.
func (k *Kernel) idleOverhead(ctx context.Context, by Actor, state *readmodel.State) (int64, error) {
	ws, err := k.Directory.Workspace(ctx, state.Session.WorkspaceID)
	if err != nil {
		return 0, err
	}
	kit, err := k.newKit(ctx, state, ws, func(mode boundary.Mode) (tool.Right, error) {
		return tool.Right{UserID: by.UserID, AsAdmin: mode == boundary.Bypass}, nil
	})
	if err != nil {
		return 0, err
	}
	return overheadOf(&model.Request{System: systemPromptText + kit.instructions, Tools: kit.specs}), nil
}

// Compact replaces what an idle session's model is sent with a summary, and
// blocks until that is done. The transcript stays as it is.
func (k *Kernel) Compact(ctx context.Context, by Actor, sessionID string) (readmodel.Context, error) {
	return within(ctx, k, sessionID, func(s *journal.Session) (readmodel.Context, error) {
		err := k.compactAll(ctx, by, s)
		if _, fromModel := errors.AsType[*model.Error](err); fromModel || errors.Is(err, compaction.ErrNoSummary) {
			err = fault.New(fault.Unavailable, "Nothing was compacted: %v", err)
		}
		return s.State().Context, err
	})
}

func (k *Kernel) compactAll(ctx context.Context, by Actor, s *journal.Session) error {
	state := s.State()
	if err := cmp.Or(by.mayUse(state.Session.Mode), checkIdle(&state)); err != nil {
		return err
	}
	conn, err := k.connection(ctx, state.Session.ConnectionID, by.UserID)
	if err != nil {
		return err
	}
	b, err := k.newBackend(ctx, conn, state.Session.ModelChoice, by.UserID)
	if err != nil {
		return err
	}
	conversation, err := k.histories.upTo(ctx, k.Store, s, &state)
	if err != nil {
		return err
	}
	overhead, err := k.idleOverhead(ctx, by, &state)
	if err != nil {
		return err
	}
	c := compactor{k: k, session: s, state: &state, backend: b, overhead: overhead}
	// With no known window, try it all at once; an overflow halves the parts.
	room := cmp.Or(compaction.Room(b.info), 2*consult(conversation, func(h *history.History) int64 { return h.Tokens(c.overhead) }))
	_, err = c.apply(ctx, compaction.All(consult(conversation, (*history.History).Entries), state.Seq), room)
	return err
}
