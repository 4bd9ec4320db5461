package acceptance

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"keel/internal/api"
	"keel/internal/client"
	"keel/internal/fault"
	"keel/internal/ledger"
	"keel/internal/model/scripted"
	"keel/internal/readmodel"
	"keel/internal/server/servertest"
	"keel/internal/ws"
)

func inboxOf(c *servertest.Client, p params) api.InboxPage {
	return servertest.Call[api.InboxPage](c, "inbox.list", p)
}

// liveInbox lists the inbox only when it is told to, as a screen does.
type liveInbox struct {
	w     *world
	c     *servertest.Client
	stale atomic.Bool
	page  api.InboxPage
}

func (w *world) watchInbox(token string) *liveInbox {
	l := &liveInbox{w: w}
	l.c = servertest.Dial(w.t, w.url, token, func(n client.Notification) {
		if n.Method == ws.MethodInboxChanged {
			l.stale.Store(true)
		}
	})
	l.c.Do("inbox.watch", params{})
	l.page = inboxOf(l.c, params{})
	return l
}

// shows waits for the inbox to hold so many prompts. It leaves no notification unread.
func (l *liveInbox) shows(n int) []api.InboxItem {
	l.w.t.Helper()
	l.w.eventually(fmt.Sprint(n, " prompts in the inbox"), func() bool {
		for l.stale.Swap(false) {
			l.page = inboxOf(l.c, params{})
		}
		return l.page.Total == n
	})
	require.Len(l.w.t, l.page.Items, n)
	return l.page.Items
}

func TestTheInboxIsLiveAndWholeAfterACrash(t *testing.T) {
	w := newWorld(t, killable)
	_, member := w.member("member", "member")
	approverID, _ := w.member("approver", "approver")
	token := w.tokenOf(approverID).Token
	inbox := w.watchInbox(token)
	w.script(calls(write("a.txt", "a"), write("b.txt", "b"), write("c.txt", "c")), scripted.Say("Done."))
	s := w.newSession(params{"mode": "ask"})
	s.turnBy(member, "Write three files")

	items := inbox.shows(3)
	for _, item := range items {
		assert.Contains(t, pending(s.current()), item.Prompt)
		assert.Contains(t, toolRows(s.current()), item.Call)
		assert.Equal(t, item.Prompt.RowID, item.Call.ID)
		assert.Equal(t, []string{"Write three files", "member"}, []string{item.Session.Title, item.SenderName})
	}
	inbox.c.Do("prompt.answer", s.with(params{"promptId": items[0].Prompt.ID, "decision": "allow"}))
	assert.Equal(t, items[1:], inbox.shows(2), "the session still waits, so its status has not changed")

	w.restart()
	w.keel("ledger", "verify")
	w.keel("ledger", "reindex")
	inbox, s = w.watchInbox(token), w.open(s.id)
	assert.Equal(t, items[1:], inbox.shows(2))
	w.admin.Do("member.set", params{"workspaceId": w.workspaceID, "userId": approverID, "role": nil})
	inbox.shows(0)
	w.admin.Do("member.set", params{"workspaceId": w.workspaceID, "userId": approverID, "role": "member"})
	inbox.shows(2)
	s.do("turn.stop", nil)
	inbox.shows(0)

	s.turn("Again")
	inbox.shows(3)
	s.do("session.delete", nil)
	inbox.shows(0)
}

func TestTheInboxHoldsWhatAPersonCanAnswerAndNothingElse(t *testing.T) {
	w := newWorld(t)
	w.settings(params{"grantable": params{"filesystem": []params{{"path": w.outside, "access": "read", "scope": "subtree"}}}})
	ask := func(call scripted.Call) (*session, readmodel.Prompt) {
		w.script(calls(call))
		s := w.newSession(params{"mode": "ask"})
		return s, s.ask("Go")
	}
	first, permission := ask(write("a.txt", "a"))
	_, grantable := ask(requestPath(w.outside, "read"))
	_, beyond := ask(requestPath(w.outside, "write"))
	bypassed, inBypass := ask(write("b.txt", "b"))
	bypassed.do("session.update", params{"mode": "bypass"})

	people := map[string]*servertest.Client{"admin": w.admin}
	for _, role := range []string{"", "viewer", "member", "approver"} {
		_, people[role] = w.member("a"+role, role)
	}
	for role, want := range map[string]map[string]bool{
		"":         {},
		"viewer":   {},
		"member":   {permission.ID: true},
		"approver": {permission.ID: true, grantable.ID: true, beyond.ID: false},
		"admin":    {permission.ID: true, grantable.ID: true, beyond.ID: true, inBypass.ID: true},
	} {
		canAllow := map[string]bool{}
		for _, item := range inboxOf(people[role], params{}).Items {
			canAllow[item.Prompt.ID] = item.CanAllow
		}
		assert.Equal(t, want, canAllow, role)
	}
	assert.Len(t, inboxOf(w.admin, first.with(nil)).Items, 1)
	assert.Empty(t, inboxOf(people[""], first.with(nil)).Items)
	w.admin.Refused(fault.Invalid, "inbox.list", params{"before": "soon"})

	sender := w.watchInbox(servertest.AdminToken)
	w.settings(params{"separateApprover": true})
	w.eventually("the sender to be told", sender.stale.Load)
	assert.False(t, sender.shows(4)[3].CanAllow, "they can still deny")
}

func TestASubagentsPromptLeavesTheInboxWhileAnAncestorIsUnconfined(t *testing.T) {
	w := newWorld(t)
	memberID, member := w.member("member", "member")
	inbox := w.watchInbox(w.tokenOf(memberID).Token)
	w.byPrompt(map[string][]scripted.Reply{"Top": {calls(subagent("Middle"))}, "Middle": {calls(subagent("Leaf"))}, "Leaf": {calls(askColour())}})
	s := w.newSession()
	s.turn("Top")
	item := inbox.shows(1)[0]
	answer := params{"sessionId": item.Session.ID, "promptId": item.Prompt.ID, "answers": []string{"Green"}}

	s.do("session.update", params{"mode": "bypass"})
	member.Refused(fault.Forbidden, "prompt.answer", answer)
	require.Zero(t, inboxOf(member, nil).Total)
	inbox.shows(0)
	assert.Len(t, inboxOf(w.admin, nil).Items, 1)

	s.do("session.update", params{"mode": "auto"})
	assert.True(t, inbox.shows(1)[0].CanAllow)
	member.Do("prompt.answer", answer)
}

func TestAnInboxOfTenThousandIsPagedWithoutGapOrRepeat(t *testing.T) {
	w := newWorld(t)
	_, member := w.member("member", "member")
	w.script(calls(write("a.txt", "a")))
	s := w.newSession(params{"mode": "ask"})
	oldest := s.ask("Write")
	// Boundary prompts, which a member cannot answer, a hundred to each instant.
	w.sql(`
		INSERT INTO waiting_prompts
		SELECT at, session_id, 'prompt_' || n, workspace_id, 'boundary', sender_id, mode, convert_to(
			jsonb_set(jsonb_set(convert_from(body, 'UTF8')::jsonb, '{prompt,id}', to_jsonb('prompt_' || n)), '{prompt,raisedAt}', to_jsonb(at))::text, 'UTF8')
		FROM waiting_prompts, generate_series(1, 9999) n, LATERAL (SELECT raised_at + (1 + n / 100) * interval '1 second' AS at) t`)

	few := inboxOf(member, params{})
	require.Len(t, few.Items, 1)
	assert.Equal(t, oldest, few.Items[0].Prompt)
	assert.Nil(t, few.Before)

	seen, pages := map[string]bool{}, 0
	for p := (params{"limit": 450}); ; {
		page := inboxOf(w.admin, p)
		require.Equal(t, 10_000, page.Total)
		for _, item := range page.Items {
			seen[item.Prompt.ID] = true
		}
		if pages++; page.Before == nil {
			break
		}
		p["before"] = *page.Before
	}
	assert.Equal(t, []int{10_000, 23}, []int{len(seen), pages})
}

func TestSeveralPeopleDriveOneSessionAndSeeWhoIsThere(t *testing.T) {
	w := newWorld(t)
	w.script(calls(write("a.txt", "a")), scripted.Say("Done."))
	s := w.newSession(params{"mode": "ask"})
	adminID := s.current().Session.CreatedBy
	firstID, _ := w.member("first", "member")
	secondID, second := w.member("second", "member")

	var present atomic.Pointer[[]string]
	first := servertest.Dial(t, w.url, w.tokenOf(firstID).Token, func(n client.Notification) {
		var p ws.Presence
		if n.Method == ws.MethodPresent && n.Decode(&p) == nil {
			present.Store(&p.UserIDs)
		}
	})
	sees := func(n int) []string {
		w.eventually("presence to change", func() bool { return present.Load() != nil && len(*present.Load()) == n })
		return *present.Load()
	}
	assert.ElementsMatch(t, []string{adminID, firstID}, servertest.Call[api.Opening](first, "session.subscribe", s.with(nil)).Present)
	secondTab := servertest.Dial(t, w.url, w.tokenOf(secondID).Token, nil)
	second.Do("session.subscribe", s.with(nil))
	secondTab.Do("session.subscribe", s.with(nil))
	assert.ElementsMatch(t, []string{adminID, firstID, secondID}, sees(3))

	s.turnBy(first, "Write it")
	second.Do("prompt.answer", s.with(params{"promptId": pending(s.current())[0].ID, "decision": ledger.Allow}))
	s.settled()
	s.turnBy(second, "Once more")
	first.Do("turn.stop", s.with(nil))
	view := s.settled()
	messages := rowsOf(view, readmodel.RowUser)
	assert.Equal(t, []string{firstID, secondID}, []string{messages[0].UserID, messages[1].UserID})
	assert.Equal(t, []string{secondID, firstID}, []string{view.Prompts[0].DecidedBy, view.Turns[1].AbortedBy})

	second.Do("session.unsubscribe", s.with(nil))
	assert.Len(t, call[ws.Presence](s, "session.presence", nil).UserIDs, 3, "their other tab is still there")
	secondTab.Close()
	assert.ElementsMatch(t, []string{adminID, firstID}, sees(2))
}
