package acceptance

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"keel/internal/fault"
	"keel/internal/ledger"
	"keel/internal/model/scripted"
)

func TestWhoeverSteeredATurnIsNoSecondPerson(t *testing.T) {
	w := newWorld(t)
	w.settings(params{"separateApprover": true})
	_, steerer := w.member("steerer", "member")
	_, bystander := w.member("bystander", "member")
	w.byPrompt(map[string][]scripted.Reply{"First": {calls(askColour())}, "Write it": {calls(write("new.txt", "text"))}})
	s := w.newSession(params{"mode": "ask"})
	question := s.ask("First")
	steerer.Do("turn.send", s.with(params{"text": "Write it", "steer": true}))
	s.answer(question, ledger.Deny)

	allow := s.with(params{"promptId": pending(s.settled())[0].ID, "decision": ledger.Allow})
	assert.False(t, inboxOf(steerer, nil).Items[0].CanAllow)
	assert.True(t, inboxOf(bystander, nil).Items[0].CanAllow)
	steerer.Refused(fault.Forbidden, "prompt.answer", allow)
	bystander.Do("prompt.answer", allow)
	s.settled()

	next := s.ask("Write it")
	steerer.Do("prompt.answer", s.with(params{"promptId": next.ID, "decision": ledger.Allow}))
}

func TestNeitherSenderNorResumerAllowsASubagentsPrompt(t *testing.T) {
	w := newWorld(t)
	w.settings(params{"separateApprover": true})
	_, sender := w.member("sender", "member")
	_, resumer := w.member("resumer", "member")
	w.script(stalled("Working"))
	s := w.newSession(params{"mode": "ask"})
	sender.Do("turn.send", s.with(params{"text": "First"}))
	s.streamed("Working")
	s.do("turn.stop", nil)
	w.respond(scripted.Sequence(calls(subagent("Write it")), calls(write("new.txt", "text")), scripted.Say("Done."), scripted.Say("Done.")))
	resumer.Do("turn.resume", s.with(params{"turnId": last(s.current().Turns).ID}))

	child := s.child(0)
	waiting := pending(child.settled())
	require.Len(t, waiting, 1)
	s.settled()
	allow := params{"promptId": waiting[0].ID, "decision": ledger.Allow}
	assert.False(t, inboxOf(sender, nil).Items[0].CanAllow)
	for _, through := range []*session{s, child} {
		sender.Refused(fault.Forbidden, "prompt.answer", through.with(allow))
		resumer.Refused(fault.Forbidden, "prompt.answer", through.with(allow))
	}
	assert.Equal(t, ledger.PromptApproved, s.answer(waiting[0], ledger.Allow).Status)
}

func TestOnlyAnAdminActsOnTheSubagentOfAnUnconfinedSession(t *testing.T) {
	w := newWorld(t)
	_, member := w.member("member", "member")
	reader := scripted.NewCall("Agent", params{"description": "Look", "prompt": "Look", "read_only": true})
	w.byPrompt(map[string][]scripted.Reply{"First": {calls(reader)}, "Look": {calls(askColour())}})
	s := w.newSession(params{"mode": "bypass"})
	s.send("First")
	child := s.child(0)
	answer := child.with(params{"promptId": pending(child.settled())[0].ID, "answers": []string{"Green"}})
	assert.Empty(t, inboxOf(member, nil).Items)
	member.Refused(fault.Forbidden, "session.update", child.with(params{"mode": "auto"}))
	member.Refused(fault.Forbidden, "turn.stop", child.with(nil))
	member.Refused(fault.Forbidden, "prompt.answer", answer)
	w.admin.Do("prompt.answer", answer)
}
