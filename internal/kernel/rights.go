package kernel

import (
	"context"

	"keel/internal/boundary"
	"keel/internal/journal"
	"keel/internal/readmodel"
	"keel/internal/tool"
)

// checkUnconfined fails a run that began in bypass mode once whoever started it is no admin.
// Any other got that mode from an admin while it ran.
func (k *Kernel) checkUnconfined(ctx context.Context, state *readmodel.State) error {
	if admin, err := k.Directory.IsAdmin(ctx, state.Run.UserID); admin || err != nil {
		return err
	}
	began, err := k.beganUnconfined(ctx, state)
	if began {
		return failure(AccessLost, "The person who started this run is not an admin, and it is in bypass mode. An admin can resume the turn.")
	}
	return err
}

func (k *Kernel) beganUnconfined(ctx context.Context, state *readmodel.State) (bool, error) {
	began, err := within(ctx, k, state.Session.ID, func(s *journal.Session) (readmodel.State, error) { return s.StateAt(ctx, state.Run.Seq) })
	return err == nil && began.Session.Mode == boundary.Bypass, err
}

// right returns the right by which a run makes calls in a mode. It has bypass either by an
// admin's leave, or by its starter's own right, which they may have lost during this step.
func (r *run) right(state *readmodel.State, mode boundary.Mode) (right tool.Right, err error) {
	right.UserID = state.Run.UserID
	if mode != boundary.Bypass {
		return right, nil
	}
	if right.AsAdmin, err = r.k.Directory.IsAdmin(r.k.life, right.UserID); right.AsAdmin || err != nil {
		return right, err
	}
	root, err := r.root(state)
	if err == nil {
		right.AsAdmin, err = r.k.beganUnconfined(r.k.life, root)
	}
	return right, err
}

// holds reports whether a person still has a right in a workspace.
func (k *Kernel) holds(ctx context.Context, workspaceID string, right tool.Right) (bool, error) {
	if _, mayWork, err := k.Directory.WorkspaceFor(ctx, workspaceID, right.UserID); err != nil || !mayWork || !right.AsAdmin {
		return mayWork, err
	}
	return k.Directory.IsAdmin(ctx, right.UserID)
}

// endForfeited ends a session's background commands and unconfined servers that run by a right which is lost.
func (k *Kernel) endForfeited(ctx context.Context, sessionID, workspaceID string) error {
	inUse := map[tool.Right][]tool.Job{}
	for _, right := range k.ToolServers.Rights(sessionID) {
		inUse[right] = nil
	}
	for _, job := range k.Tools.Jobs(sessionID) {
		if job.Running {
			inUse[job.Origin.Right] = append(inUse[job.Origin.Right], job)
		}
	}
	for right, jobs := range inUse {
		if held, err := k.holds(ctx, workspaceID, right); err != nil {
			return err
		} else if held {
			continue
		}
		for _, job := range jobs {
			_ = k.Tools.StopJob(sessionID, job.ID) // it may just have gone
		}
		notices := append(k.ToolServers.Forfeit(sessionID, right), endedByNarrowing(jobs)...)
		k.forEach(ctx, []string{sessionID}, "leave a notice in", func(s *journal.Session) error { return notify(ctx, s, notices...) })
	}
	return nil
}
