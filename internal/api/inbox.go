package api

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"keel/internal/auth"
	"keel/internal/boundary"
	"keel/internal/inbox"
	"keel/internal/paging"
	"keel/internal/readmodel"
	"keel/internal/workspace"
	"keel/internal/ws"
)

// Inbox finds the prompts that wait.
type Inbox interface {
	WaitingGroups(ctx context.Context, workspaceIDs []string) ([]inbox.Group, error)
	Waiting(ctx context.Context, q inbox.Query) ([]inbox.Item, error)
}

func (a *API) inboxMethods() []*method {
	return []*method{
		define("inbox.list", signedIn, a.listInbox, "Lists the pending prompts that the caller can answer, latest first."),
		define("inbox.watch", signedIn, a.watchInbox,
			"Starts `inbox.changed`, and all that `session.watch` does. Call it before `inbox.list`, and both again after a reconnect.").onSocket(),
		define("session.presence", inSession(auth.Viewer), a.presence, "Lists who is subscribed to a session."),
	}
}

// ListInboxParams selects prompts. Its limit is 50 unless given, and at most 500.
type ListInboxParams struct {
	// SessionID keeps to the prompts of one session.
	SessionID string `json:"sessionId,omitempty"`
	Paging
}

// InboxItem is a prompt that the caller can answer.
type InboxItem struct {
	inbox.Item
	// CanAllow is false if the caller may deny the prompt, but not allow all that it asks for.
	CanAllow bool `json:"canAllow"`
}

// InboxPage is a page of the inbox, latest first.
type InboxPage struct {
	Items []InboxItem `json:"items"`
	// Total counts the whole inbox, whatever the params select.
	Total int `json:"total"`
	// Before is the cursor of the next page, or null on the last.
	Before *string `json:"before"`
}

func (a *API) listInbox(ctx context.Context, c *Call, p ListInboxParams) (page InboxPage, err error) {
	at, err := paging.Parse(p.Before, p.Limit)
	if err != nil {
		return page, err
	}
	seats, err := a.seatsOf(ctx, c)
	if err != nil {
		return page, err
	}
	groups, err := a.Inbox.WaitingGroups(ctx, slices.Collect(maps.Keys(seats)))
	groups = slices.DeleteFunc(groups, func(g inbox.Group) bool { return !seats[g.WorkspaceID].canAnswer(g) })
	if err != nil || len(groups) == 0 {
		return page, err
	}
	for _, g := range groups {
		page.Total += g.Count
	}
	items, err := a.Inbox.Waiting(ctx, inbox.Query{Groups: groups, SessionID: p.SessionID, BeforeTime: at.Time, BeforeID: at.ID, Limit: at.Limit + 1})
	items, page.Before = paging.Cut(items, at.Limit, func(i inbox.Item) (time.Time, string) { return i.Prompt.RaisedAt, i.Prompt.ID })
	drove := map[string]func() (bool, error){} // by session, since it reads the turn
	for _, item := range items {
		id := item.Session.ID
		if drove[id] == nil {
			drove[id] = sync.OnceValues(func() (bool, error) { return a.Kernel.Drove(ctx, c.actor(), id) })
		}
		page.Items = append(page.Items, InboxItem{item, seats[item.Session.WorkspaceID].canAllow(item.Prompt, drove[id])})
	}
	return page, err
}

// seat is the caller in one workspace, as prompt.answer would see them.
type seat struct {
	Call
	settings workspace.Settings
}

func (a *API) seatsOf(ctx context.Context, c *Call) (map[string]seat, error) {
	roles, err := a.Accounts.Roles(ctx, c.User.ID)
	if err != nil {
		return nil, err
	}
	workspaces, err := a.Accounts.Workspaces(ctx, slices.Collect(maps.Keys(roles)))
	seats := make(map[string]seat, len(workspaces))
	for _, w := range workspaces {
		seats[w.ID] = seat{Call{User: c.User, Role: roles[w.ID]}, w.Settings}
	}
	return seats, err
}

// canAnswer asks about the least of answers, one that grants nothing.
func (s seat) canAnswer(g inbox.Group) bool {
	s.Session.Mode = g.Mode
	return cmp.Or(s.needRoleInSession(auth.Member), s.maySettle(readmodel.Prompt{Kind: g.Kind}, s.settings)) == nil
}

func (s seat) canAllow(p readmodel.Prompt, drove func() (bool, error)) bool {
	p.Granted, p.Lifetime = p.Expansion, boundary.ForSession
	return cmp.Or(s.actor().MayAllow(p), s.maySettle(p, s.settings), s.mayAllow(p, drove, s.settings)) == nil
}

func (a *API) watchInbox(ctx context.Context, c *Call, _ Empty) (Empty, error) {
	c.socket.WatchInbox()
	return a.watch(ctx, c, Empty{})
}

func (a *API) presence(_ context.Context, c *Call, _ SessionRef) (ws.Presence, error) {
	return a.Hub.Presence(c.Session.ID), nil
}
