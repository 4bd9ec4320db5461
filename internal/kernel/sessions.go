package kernel

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"keel/internal/boundary"
	"keel/internal/fault"
	"keel/internal/journal"
	"keel/internal/ledger"
	"keel/internal/model"
	"keel/internal/paging"
	"keel/internal/readmodel"
	"keel/internal/store"
)

const maxTitleRunes = 200

var efforts = []model.Effort{"", model.EffortLow, model.EffortMedium, model.EffortHigh}

func newSessionID() string { return "ses_" + strings.ToLower(rand.Text()[:20]) }

// Create makes an empty session. An empty mode is auto, or the workspace's cap if that is lower.
func (k *Kernel) Create(ctx context.Context, by Actor, setup ledger.Setup) (string, error) {
	setup, err := k.checkSetup(ctx, by, setup)
	if err != nil {
		return "", err
	}
	return created(k.journal.Create(ctx, newSessionID(), func(_ *journal.Session, tx *journal.Tx) error {
		tx.AddBy(by.UserID, &ledger.SessionCreated{Setup: setup})
		return nil
	}))
}

func created(s *journal.Session, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer s.Close()
	return s.ID(), nil
}

func (k *Kernel) checkSetup(ctx context.Context, by Actor, setup ledger.Setup) (_ ledger.Setup, err error) {
	if setup.Title, err = cleanTitle(setup.Title); err != nil {
		return setup, err
	}
	if setup.Mode, err = k.checkMode(ctx, by, setup.WorkspaceID, setup.Mode); err != nil {
		return setup, err
	}
	setup.ModelChoice, err = k.checkModel(ctx, by, setup.ModelChoice)
	return setup, err
}

func cleanTitle(title string) (string, error) {
	title = strings.Join(strings.FieldsFunc(title, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if utf8.RuneCountInString(title) > maxTitleRunes {
		return "", fault.New(fault.Invalid, "title must have at most %d characters.", maxTitleRunes)
	}
	return title, nil
}

func (k *Kernel) checkMode(ctx context.Context, by Actor, workspaceID string, mode boundary.Mode) (boundary.Mode, error) {
	ws, err := k.Directory.Workspace(ctx, workspaceID)
	switch limit := ws.Settings.MaxMode; {
	case err != nil:
		return "", err
	case mode == "":
		return boundary.Auto.AtMost(limit), nil
	case !mode.Valid():
		return "", fault.New(fault.Invalid, "mode must be one of %v.", boundary.Modes)
	case mode.AtMost(limit) != mode:
		return "", fault.New(fault.Forbidden, "This workspace allows no mode beyond %s.", limit)
	}
	return mode, by.mayUse(mode)
}

func (k *Kernel) checkModel(ctx context.Context, by Actor, choice ledger.ModelChoice) (ledger.ModelChoice, error) {
	choice.Model = strings.TrimSpace(choice.Model)
	switch err := cmp.Or(checkLabel("model", choice.Model), checkLabel("connectionId", choice.ConnectionID)); {
	case err != nil:
		return choice, err
	case choice.Model == "":
		return choice, fault.New(fault.Invalid, "model is empty.")
	case !slices.Contains(efforts, model.Effort(choice.Effort)):
		return choice, fault.New(fault.Invalid, "effort must be low, medium, high or empty.")
	}
	_, err := k.Directory.ConnectionFor(ctx, choice.ConnectionID, by.UserID)
	return choice, err
}

// Update holds the settings of a session to change. A new model applies from the next run.
type Update struct {
	Title        *string        `json:"title,omitzero"`
	Mode         *boundary.Mode `json:"mode,omitzero"`
	ConnectionID *string        `json:"connectionId,omitzero"`
	Model        *string        `json:"model,omitzero"`
	Effort       *string        `json:"effort,omitzero"`
	Archived     *bool          `json:"archived,omitzero"`
}

// Update changes a session's settings in one commit.
func (k *Kernel) Update(ctx context.Context, by Actor, sessionID string, u Update) (readmodel.Session, error) {
	return within(ctx, k, sessionID, func(s *journal.Session) (readmodel.Session, error) {
		err := act(ctx, s, by, func(tx *journal.Tx) error {
			changes, err := k.updateFacts(ctx, by, tx.State().Session, u)
			for _, change := range changes {
				tx.AddBy(by.UserID, change)
			}
			return err
		})
		if err == nil && u.Mode != nil {
			k.narrow(ctx, s)
		}
		return s.State().Session, err
	})
}

func (k *Kernel) updateFacts(ctx context.Context, by Actor, now readmodel.Session, u Update) (changes []ledger.Payload, err error) {
	if u.Title != nil {
		switch title, err := cleanTitle(*u.Title); {
		case err != nil:
			return nil, err
		case title == "":
			return nil, fault.New(fault.Invalid, "title is empty.")
		case title != now.Title:
			changes = append(changes, &ledger.TitleSet{Title: title})
		}
	}
	if u.Mode != nil && *u.Mode != now.Mode {
		mode, err := k.checkMode(ctx, by, now.WorkspaceID, *u.Mode)
		if err != nil {
			return nil, err
		}
		changes = append(changes, &ledger.ModeSet{Mode: mode})
	}
	choice := ledger.ModelChoice{
		ConnectionID: *cmp.Or(u.ConnectionID, &now.ConnectionID), Model: *cmp.Or(u.Model, &now.Model), Effort: *cmp.Or(u.Effort, &now.Effort),
	}
	if choice != now.ModelChoice {
		if choice, err = k.checkModel(ctx, by, choice); err != nil {
			return nil, err
		}
		changes = append(changes, &ledger.ModelSet{ModelChoice: choice})
	}
	if u.Archived != nil && *u.Archived != now.Archived {
		changes = append(changes, &ledger.ArchivedSet{Archived: *u.Archived})
	}
	return changes, nil
}

// Delete stops a session's run and removes the session for good. Its branches stay whole.
// Only with force does it take work with it that is not committed or not pushed.
func (k *Kernel) Delete(ctx context.Context, by Actor, sessionID string, force bool) error {
	return k.do(ctx, sessionID, func(s *journal.Session) error {
		if err := checkNotSubagent(s.State().Session); err != nil {
			return err
		}
		session := s.State().Session
		if !force { // no work may be added or committed between the check and the removal
			release, err := k.Worktrees.Hold(ctx, session.Worktree)
			if err != nil {
				return err
			}
			defer release()
		}
		if err := k.stop(ctx, s, by, anyTurn, "session.delete"); err != nil {
			return err
		}
		last, err := k.checkDroppable(ctx, by, session, force)
		if err != nil {
			return err
		}
		ctx = context.WithoutCancel(ctx)
		if err := k.remove(ctx, s); err != nil || !last {
			return err
		}
		return k.dropWorktree(ctx, session)
	})
}

// remove takes subagents' sessions first, so that a failure leaves none without its parent.
func (k *Kernel) remove(ctx context.Context, s *journal.Session) error {
	children, err := k.Store.Children(ctx, s.ID())
	for _, id := range children {
		err = cmp.Or(err, k.do(ctx, id, func(child *journal.Session) error { return k.remove(ctx, child) }))
	}
	if err == nil {
		err = s.Delete(ctx)
	}
	if err != nil {
		return err
	}
	k.histories.forget(s.ID())
	k.jobs.set(s.ID(), "", false)
	k.ToolServers.Forget(s.ID())
	return k.Tools.Forget(s.ID())
}

// SessionPage is a page of the session list, latest first.
type SessionPage struct {
	Sessions []readmodel.Session `json:"sessions"`
	// Before is the cursor of the next page, or null on the last.
	Before *string `json:"before"`
}

// List returns the sessions of the given workspaces, or of all if that is nil.
func (k *Kernel) List(ctx context.Context, workspaceIDs []string, archived bool, before string, limit int) (page SessionPage, err error) {
	at, err := paging.Parse(before, limit)
	if err != nil {
		return page, err
	}
	summaries, err := k.Store.Summaries(ctx, store.SessionQuery{
		WorkspaceIDs: workspaceIDs, Archived: archived, BeforeTime: at.Time, BeforeID: at.ID, Limit: at.Limit + 1,
	})
	summaries, page.Before = paging.Cut(summaries, at.Limit, func(s store.Summary) (time.Time, string) { return s.Session.UpdatedAt, s.Session.ID })
	for _, summary := range summaries {
		page.Sessions = append(page.Sessions, summary.Session)
	}
	return page, err
}
