package acceptance

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"keel/internal/api"
	"keel/internal/audit"
	"keel/internal/fault"
	"keel/internal/kernel"
	"keel/internal/ledger"
	"keel/internal/model/scripted"
	"keel/internal/server/servertest"
)

// auditOf reads every page that a client may see, and returns the entries oldest first.
func auditOf(c *servertest.Client, filter params) (all []audit.Entry) {
	for {
		page := servertest.Call[api.AuditPage](c, "audit.list", filter)
		if all = append(all, page.Entries...); page.Before == nil {
			slices.Reverse(all)
			return all
		}
		filter["before"] = *page.Before
	}
}

func actionsOf(entries []audit.Entry) (actions []string) {
	for _, e := range entries {
		actions = append(actions, e.Action)
	}
	return actions
}

// copies branches a session and imports its export.
func (s *session) copies(turnID string) (branchID, importID string) {
	s.t.Helper()
	_, export := s.fetch(http.MethodGet, "/sessions/"+s.id+"/export?format=jsonl", "")
	status, imported := s.importFile(export)
	require.Equal(s.t, http.StatusOK, status, imported)
	return s.branch(turnID, kernel.Side("after")).id, imported["id"]
}

func TestTheAuditSaysWhoAskedWhoApprovedWhatAndWhatRan(t *testing.T) {
	w := newWorld(t)
	w.settings(params{"grantable": params{"filesystem": []params{{"path": w.outside, "access": "read", "scope": "subtree"}}}})
	askerID, asker := w.member("asker", "member")
	approverID, approver := w.member("approver", "approver")
	w.script(calls(requestPath(w.outside, "read")), calls(bash("cat "+w.notes())), scripted.Say("Done."))
	s := w.newSession()
	asker.Do("turn.send", s.with(params{"text": "Read the notes"}))
	prompt := pending(s.settled())[0]
	narrowed := params{"filesystem": []params{{"path": w.notes(), "access": "read", "scope": "exact"}}}
	approver.Do("prompt.answer", s.with(params{"promptId": prompt.ID, "decision": "allow", "expansion": narrowed, "note": "Only this file."}))
	s.settled()
	s.do("grant.revoke", params{"grantId": prompt.ID})
	s.do("session.update", params{"mode": "ask"})

	entries := auditOf(w.admin, s.with(params{"limit": 3}))
	require.Equal(t, []string{
		"session.create", "turn.send", "prompt.raise", "prompt.answer", "tool.end", "tool.start", "tool.end",
		"grant.revoke", "session.setMode",
	}, actionsOf(entries))
	sent, answered, granted, ran, ended := entries[1], entries[3], entries[4], entries[5], entries[6]
	assert.Equal(t, audit.Person{ID: askerID, Name: "asker", Email: "asker@example.com"}, sent.User)
	assert.Equal(t, []string{approverID, askerID, prompt.ID}, []string{answered.User.ID, answered.AskedBy.ID, answered.Subject})
	assert.Equal(t, []string{"The task needs it.", "Only this file."}, []string{answered.Justification, answered.Note})
	assert.JSONEq(t, w.encode(params{
		"kind": "boundary", "status": "approved", "tool": "request_sandbox_boundary", "toolCallId": prompt.ToolCallID,
		"expansion": prompt.Expansion, "granted": narrowed, "lifetime": "session",
	}), string(answered.Details))
	assert.Equal(t, approverID, granted.ApprovedBy.ID)
	assert.JSONEq(t, w.encode(params{"command": "cat " + w.notes()}), ran.Input)
	assert.JSONEq(t, w.encode(params{"tool": "Bash", "mode": "auto", "grantIds": []string{prompt.ID}}), string(ran.Details))
	assert.Equal(t, []string{"", askerID}, []string{ran.User.ID, ran.AskedBy.ID})
	assert.JSONEq(t, `{"tool": "Bash", "status": "completed", "exitCode": 0}`, string(ended.Details))

	assert.Equal(t, []string{"prompt.answer"}, actionsOf(auditOf(w.admin, params{"userId": approverID})))
	assert.Equal(t, []audit.Entry{ran}, auditOf(w.admin, params{"action": "tool.start"}))
	assert.Equal(t, []audit.Entry{answered}, auditOf(w.admin, params{"since": answered.Time, "until": answered.Time.Add(time.Microsecond)}))

	branchID, importID := s.copies(prompt.TurnID)
	before := auditOf(w.admin, params{})
	w.keel("ledger", "reindex")
	assert.Equal(t, before, auditOf(w.admin, params{}), "a reindex adds nothing")
	for _, id := range []string{branchID, importID} {
		assert.Equal(t, []string{"session.create"}, actionsOf(auditOf(w.admin, params{"sessionId": id})), "what was copied does not count again")
	}

	s.do("session.delete", nil)
	after := auditOf(w.admin, s.with(nil))
	assert.Equal(t, entries, after[:len(after)-1])
	assert.Equal(t, "session.delete", last(after).Action)
}

func TestTheAuditSaysWhatGovernedACallFromBeyondItsSession(t *testing.T) {
	w := newWorld(t)
	w.byPrompt(map[string][]scripted.Reply{
		"Share": {calls(requestPath(w.notes(), "read"))},
		"Top":   {calls(requestPath(w.outside, "read")), calls(subagent("Leaf"))},
		"Leaf":  {calls(askColour()), calls(read(w.notes()))},
	})
	sharer, s := w.newSession(), w.newSession()
	shared := sharer.ask("Share")
	sharer.do("prompt.answer", params{"promptId": shared.ID, "decision": "allow", "lifetime": "workspace"})
	w.settings(params{"maxMode": "ask"})
	own := s.ask("Top")
	s.answer(own, ledger.Allow)
	child := s.child(1)
	question := pending(child.settled())[0]
	s.do("session.update", params{"mode": "explore"})
	child.answer(question, ledger.Deny)
	child.settled()

	started := func(s *session) string {
		return string(last(auditOf(w.admin, s.with(params{"action": "tool.start"}))).Details)
	}
	check := func() {
		grants := []string{shared.ID, own.ID}
		assert.JSONEq(t, w.encode(params{"tool": "Agent", "childId": child.id, "mode": "ask", "grantIds": grants}), started(s))
		assert.JSONEq(t, w.encode(params{"tool": "Read", "mode": "explore", "grantIds": grants}), started(child))
	}
	check()
	w.sql(`DELETE FROM audit WHERE seq IS NOT NULL`)
	w.keel("ledger", "reindex")
	check()
}

func TestAReindexRestoresTheAuditButNotErasedText(t *testing.T) {
	w := newWorld(t)
	w.script(calls(write("a.txt", "hunter2")), scripted.Say("Done."))
	s := w.newSession(params{"mode": "ask"})
	s.ask("Write it")
	s.do("turn.stop", nil)
	s.do("session.erase", params{"rowId": toolRows(s.current())[0].ID})
	assert.NotContains(t, w.encode(auditOf(w.admin, params{})), "hunter2")
	w.sql(`DELETE FROM audit WHERE seq IS NOT NULL`)
	report, err := w.command("ledger", "verify").CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(report), "the audit: not what the ledger says")

	w.keel("ledger", "reindex")
	w.keel("ledger", "verify")
	entries := auditOf(w.admin, s.with(nil))
	assert.Equal(t, []string{"session.create", "turn.send", "prompt.raise", "turn.stop", "prompt.close", "tool.end", "session.erase"}, actionsOf(entries))
	assert.True(t, entries[2].Erased)
	assert.NotContains(t, w.encode(entries), "hunter2")
}

func TestAnUnreadableOriginDoesNotMakeCopiedEventsCount(t *testing.T) {
	w := newWorld(t)
	w.script(scripted.Say("Hello."))
	s := w.newSession()
	branch := s.branch(s.turn("Hi").Turns[0].ID, kernel.Side("after"))
	branch.turn("Again")
	before := auditOf(w.admin, params{})
	w.sql(`DELETE FROM events WHERE type = 'origin'`)
	w.keel("ledger", "reindex")
	assert.Equal(t, before, auditOf(w.admin, params{}))
}

func TestAccountChangesAreAuditedWithoutSecretsAndOwnersSeeOnlyTheirs(t *testing.T) {
	w := newWorld(t)
	ownerID, owner := w.member("owner", "owner")
	_, member := w.member("member", "member")
	elsewhere := w.admin.Create("workspace.create", params{"name": "Elsewhere", "path": w.outside})
	token := servertest.Call[api.CreatedToken](owner, "token.create", params{"name": "script"})
	owner.Do("token.revoke", params{"id": token.ID})
	owner.Do("workspace.update", params{"workspaceId": w.workspaceID, "settings": params{"env": params{"NPM_TOKEN": "npm-secret"}, "maxSteps": 7}})
	owner.Do("key.set", params{"connectionId": w.connectionID, "apiKey": "sk-own-secret"})
	owner.Refused(fault.NotFound, "token.revoke", params{"id": "none"})
	w.admin.Do("connection.update", params{"connectionId": w.connectionID, "apiKey": "sk-new-secret"})

	w.script(calls(requestPath(t.TempDir(), "read")), scripted.Say("Done."))
	s := w.newSession()
	prompt := s.ask("Look around")
	s.answer(prompt, ledger.Allow, params{"lifetime": "workspace"})
	s.settled()
	owner.Do("workspace.revokeGrant", params{"workspaceId": w.workspaceID, "grantId": prompt.ID})
	w.admin.Do("connection.delete", params{"connectionId": w.connectionID})

	assert.Equal(t, []string{"token.create", "token.revoke", "workspace.update", "key.set", "workspace.revokeGrant"},
		actionsOf(auditOf(w.admin, params{"userId": ownerID})))
	assert.Subset(t, actionsOf(auditOf(w.admin, params{})),
		[]string{"workspace.create", "connection.create", "connection.update", "connection.delete", "member.set"})
	_, export := w.fetch(http.MethodGet, "/audit/export?format=jsonl", "")
	assert.Contains(t, export, "NPM_TOKEN")
	for _, secret := range []string{providerKey, token.Token, "npm-secret", "sk-own-secret", "sk-new-secret"} {
		assert.NotContains(t, export, secret)
	}

	assert.Equal(t, auditOf(w.admin, params{"workspaceId": w.workspaceID}), auditOf(owner, params{"limit": 4}))
	assert.Empty(t, auditOf(member, params{}))
	assert.Empty(t, auditOf(member, s.with(nil)))
	member.Refused(fault.Forbidden, "audit.list", params{"workspaceId": w.workspaceID})
	owner.Refused(fault.NotFound, "audit.list", params{"workspaceId": elsewhere})
	for _, bad := range []params{{"before": "x"}, {"before": "1.x"}, {"limit": -1}, {"action": "a\x00"}, {"since": "yesterday"}} {
		w.admin.Refused(fault.Invalid, "audit.list", bad)
	}
}

func TestTheAuditIsExportedWholeAndSafeForSpreadsheets(t *testing.T) {
	w := newWorld(t)
	long := strings.Repeat("é", 5000)
	many := []scripted.Call{write("long.txt", long)}
	for i := range 110 { // more entries than one read of the export takes
		many = append(many, scripted.NewCall("Glob", params{"pattern": fmt.Sprint(i)}))
	}
	w.script(calls(many...), scripted.Say("Done."))
	s := w.newSession(params{"mode": "ask"})
	const formula = "=HYPERLINK(\"http://example.com\",\n\"a\x1b\x00\")"
	s.answer(s.ask("Write it"), ledger.Deny, params{"note": formula})
	s.settled()
	listed := auditOf(w.admin, s.with(params{"limit": 500}))
	require.Greater(t, len(listed), 200)
	i := slices.Index(actionsOf(listed), "prompt.answer")
	assert.True(t, listed[i].Cut)
	assert.Less(t, len(listed[i].Input), len(long))

	_, lines := w.fetch(http.MethodGet, "/audit/export?format=jsonl&sessionId="+s.id, "")
	exported := slices.Collect(strings.Lines(lines))
	require.Len(t, exported, len(listed))
	var answered audit.Entry
	require.NoError(t, json.Unmarshal([]byte(exported[len(listed)-1-i]), &answered))
	assert.Contains(t, answered.Input, long)
	assert.Equal(t, formula, answered.Note)

	_, sheet := w.fetch(http.MethodGet, "/audit/export?format=csv&action=prompt.answer&since="+url.QueryEscape("2020-01-01T00:00:00Z"), "")
	table, err := csv.NewReader(strings.NewReader(sheet)).ReadAll()
	require.NoError(t, err)
	require.Len(t, table, 2)
	assert.Equal(t, "'=HYPERLINK(\"http://example.com\",\n\"a\ufffd\ufffd\")", table[1][slices.Index(table[0], "note")])
	assert.Len(t, auditOf(w.admin, params{"action": "audit.export"}), 2)

	for _, bad := range []string{"format=xml", "format=csv&since=soon", "format=csv&userId=%00"} {
		status, _ := w.fetch(http.MethodGet, "/audit/export?"+bad, "")
		assert.Equal(t, http.StatusBadRequest, status, bad)
	}
}

func TestNewUsersServerTrialsAndStoppedJobsAreAudited(t *testing.T) {
	w := newWorld(t)
	id := w.admin.Create("user.create", params{"email": "second@example.com", "name": "Second", "admin": true})
	assert.Equal(t, []string{"user.create"}, w.auditedOn(id))

	w.admin.Do("mcp.set", w.inWorkspace(params{"name": "broken", "command": "false"}))
	w.testMCP("broken")
	assert.Equal(t, []string{"mcp.set", "mcp.test"}, w.auditedOn("broken"))

	w.script(calls(background("sleep 600")))
	s := w.newSession()
	s.turn("Go")
	s.do("job.stop", params{"jobId": s.jobs()[0].ID})
	assert.Len(t, auditOf(w.admin, s.with(params{"action": "job.stop"})), 1)
}
