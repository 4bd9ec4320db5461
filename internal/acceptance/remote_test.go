package acceptance

import (
	"encoding/base64"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh/knownhosts"

	"keel/internal/fault"
	"keel/internal/kernel"
	"keel/internal/ledger"
	"keel/internal/model/scripted"
	"keel/internal/server/servertest"
	"keel/internal/worktree"
)

func merged(all ...params) params {
	p := params{}
	for _, more := range all {
		maps.Copy(p, more)
	}
	return p
}

// cloneFrom makes the world's workspace one that was cloned from a server.
func (w *world) cloneFrom(g gitServer) {
	w.workspaceID = w.admin.Create("workspace.clone", merged(params{"name": "Cloned"}, g.remote()))
}

func TestWorkOnAPrivateRemoteStartsFreshAndIsPushedBack(t *testing.T) {
	for name, serve := range map[string]func(*world) gitServer{"HTTPS": (*world).serveHTTPS, "SSH": (*world).serveSSH} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			g := serve(w)
			w.cloneFrom(g)
			w.put("later.txt", "pushed after the clone\n")
			w.commitAll("Later")
			w.git(w.dir, "push", "--quiet", g.bare, "trunk")
			trunk := w.git(g.bare, "rev-parse", "trunk")
			w.restart()

			s := w.newSession()
			own := s.current().Session.Worktree
			assert.Equal(t, trunk, own.Base)
			s.work(bash("cp later.txt copy.txt; git rev-parse origin/trunk"))
			w.admin.Refused(fault.Conflict, "worktree.push", s.with(nil))
			_, member := w.member("committer", "member")
			head := servertest.Call[worktree.WorktreeStatus](member, "worktree.commit", s.with(params{"message": "Copy it's $(text)"})).Head
			assert.Equal(t, kernel.Pushed{Branch: own.Branch, Commit: head}, servertest.Call[kernel.Pushed](member, "worktree.push", s.with(nil)))
			assert.Equal(t, "committer <committer@example.com> Copy it's $(text)", w.git(g.bare, "log", "-1", "--format=%an <%ae> %s", own.Branch))
			assert.Equal(t, trunk, w.git(g.bare, "rev-parse", "trunk"))

			s.work(bash("env; cat .git/config; ls " + w.config.DataDir + "/git"))
			seen := last(toolRows(s.current())).Output
			assert.NotContains(t, seen, "mirrors")
			stored := w.encode(servertest.Call[any](w.admin, "workspace.list", nil)) + w.dump() + seen
			stored += w.encode(filesIn(t, w.config.DataDir+"/git")) + w.encode(filesIn(t, w.config.DataDir+"/keel-scratch"))
			for _, secret := range []string{gitPassword, base64.StdEncoding.EncodeToString([]byte("deploy:" + gitPassword)), "PRIVATE KEY"} {
				assert.False(t, strings.Contains(stored, secret), "%s is readable", secret)
			}
			s.do("session.delete", nil)
		})
	}
}

func (w *world) refusedClone(code fault.Code, url string, credential params) string {
	w.t.Helper()
	return w.admin.Refused(code, "workspace.clone", params{"name": "Cloned", "url": url, "credential": credential}).Message
}

func TestAnHTTPSRemoteNeedsItsPasswordAndATrustedCertificate(t *testing.T) {
	w := newWorld(t)
	g := w.serveHTTPS()
	assert.Contains(t, w.refusedClone(fault.Conflict, g.url, merged(g.credential, params{"password": "wrong"})), "refused the credential")
	assert.Contains(t, w.refusedClone(fault.Conflict, g.url, merged(g.credential, params{"caCertificate": ""})), "certificate")
	assert.Contains(t, w.refusedClone(fault.Conflict, g.url+"-typo", g.credential), "Check its URL")
	assert.Len(t, filesIn(t, filepath.Join(w.config.DataDir, "git", "mirrors")), 1, "nothing is left behind")

	w.cloneFrom(g)
	w.sql(`UPDATE workspaces SET remote_url = remote_url || '/elsewhere' WHERE cloned`)
	refusal := w.admin.Refused(fault.Conflict, "session.create", params{"workspaceId": w.workspaceID, "connectionId": w.connectionID, "model": scripted.ModelID})
	assert.Contains(t, refusal.Message, "credential cannot be read")
	w.admin.Do("workspace.setRemote", merged(params{"workspaceId": w.workspaceID}, g.remote()))
	assert.NotEmpty(t, w.newSession().current().Session.Worktree.Branch)
	w.newSession(params{"worktree": false}).work(read("greeting.txt"), bash("[ $(git branch --show-current) = trunk ]"))
}

func TestAnSSHRemoteNeedsItsKeyAndAKnownHostKey(t *testing.T) {
	w := newWorld(t)
	g := w.serveSSH()
	other, otherKey := w.newSSHKey()
	address := strings.Fields(g.credential["knownHosts"].(string))[0]
	assert.Contains(t, w.refusedClone(fault.Conflict, g.url, merged(g.credential, params{"privateKey": otherKey})), "Permission denied")
	for _, host := range []string{address, "git.example.com"} {
		known := knownhosts.Line([]string{host}, other.PublicKey())
		assert.Contains(t, w.refusedClone(fault.Conflict, g.url, merged(g.credential, params{"knownHosts": known})), "Host key verification failed")
	}
	assert.Contains(t, w.refusedClone(fault.Invalid, g.url, merged(g.credential, params{"knownHosts": ""})), "ssh-keyscan")
}

func TestARemoteIsOnlyEverANetworkAddress(t *testing.T) {
	w := newWorld(t)
	bare := w.publish()
	for _, url := range []string{bare, "file://" + bare, "--upload-pack=true", "ext::true", ""} {
		assert.Contains(t, w.refusedClone(fault.Invalid, url, params{}), "url", url)
	}
}

func TestTheAgentAsksToPushEvenInBypassMode(t *testing.T) {
	w := newWorld(t)
	g := w.serveHTTPS()
	w.newSession().turn("Hello")
	assert.NotContains(t, w.lastRequest().Tools, "Push", "there is no worktree")
	w.cloneFrom(g)
	w.settings(params{"rules": []params{{"tool": "Push", "verdict": "allow"}}})
	s := w.newSession(params{"mode": "bypass"})
	branch := s.current().Session.Worktree.Branch
	push := func(decision ledger.Decision, meanwhile func()) ledger.CallStatus {
		head := s.worktreeStatus().Head
		w.script(calls(scripted.NewCall("Push", params{"commit": head})))
		prompt := s.ask("Push it")
		assert.Equal(t, "Push commit "+head+" to the branch "+branch+" of "+g.url, prompt.Justification)
		meanwhile()
		s.answer(prompt, decision)
		return last(statuses(s.settled()))
	}
	s.work(bash("git commit -q --allow-empty -m One"))
	assert.Contains(t, w.lastRequest().Tools, "Push")
	assert.Equal(t, ledger.CallDenied, push(ledger.Deny, func() {}))
	assert.Equal(t, ledger.CallFailed, push(ledger.Allow, func() { w.git(s.worktreeDir(), "commit", "--allow-empty", "-m", "Unseen") }))
	assert.Empty(t, w.git(g.bare, "branch", "--list", branch))
	require.Equal(t, ledger.CallCompleted, push(ledger.Allow, func() {}))
	assert.Equal(t, s.worktreeStatus().Head, w.git(g.bare, "rev-parse", branch))
}

func TestAPushOverwritesOnlyTheSessionsOwnCommits(t *testing.T) {
	w := newWorld(t)
	g := w.serveHTTPS()
	w.admin.Do("workspace.setRemote", merged(params{"workspaceId": w.workspaceID}, g.remote()))
	s := w.newSession(inWorktree)
	branch := s.current().Session.Worktree.Branch
	s.work(bash("git commit -q --allow-empty -m One"))
	s.do("worktree.push", nil)
	s.work(bash("git commit -q --allow-empty --amend -m Reworded"))
	assert.Equal(t, 1, s.worktreeStatus().Unpushed)
	s.do("worktree.push", nil)
	assert.Equal(t, "Reworded", w.git(g.bare, "log", "-1", "--format=%s", branch))

	theirs := w.git(g.bare, "commit-tree", "-p", branch, "-m", "A teammate's", branch+"^{tree}")
	w.git(g.bare, "update-ref", "refs/heads/"+branch, theirs)
	s.work(bash("git commit -q --allow-empty -m Two"))
	assert.Contains(t, w.admin.Refused(fault.Conflict, "worktree.push", s.with(nil)).Message, "someone else has pushed")
	assert.Equal(t, theirs, w.git(g.bare, "rev-parse", branch))

	// Their commit stays theirs after the session has pushed on top of it.
	w.git(s.worktreeDir(), "fetch", "--quiet", g.bare, branch)
	s.work(bash("git reset -q --hard " + theirs + " && git commit -q --allow-empty -m Three"))
	s.do("worktree.push", nil)
	s.work(bash("git commit -q --allow-empty --amend -m Four"))
	s.do("worktree.push", nil)
	s.work(bash("git reset -q --hard HEAD~2 && git commit -q --allow-empty -m Five"))
	assert.Contains(t, w.admin.Refused(fault.Conflict, "worktree.push", s.with(nil)).Message, "someone else has pushed")
	assert.Equal(t, theirs, w.git(g.bare, "rev-parse", branch+"~"))
}
