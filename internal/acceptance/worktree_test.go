package acceptance

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"keel/internal/fault"
	"keel/internal/ledger"
	"keel/internal/model/scripted"
	"keel/internal/readmodel"
	"keel/internal/server/servertest"
	"keel/internal/worktree"
)

var inWorktree = params{"worktree": true}

func (s *session) worktreeDir() string {
	return filepath.Join(s.config.DataDir, "git", "worktrees", s.current().Session.Worktree.ID)
}

func (s *session) worktreeStatus() worktree.WorktreeStatus {
	s.t.Helper()
	return call[worktree.WorktreeStatus](s, "worktree.status", nil)
}

func (s *session) patch() []byte {
	return s.transfer(http.MethodGet, "/sessions/"+s.id+"/patch", nil)
}

func TestEachWorktreeIsItsSessionsAlone(t *testing.T) {
	w := newWorld(t)
	w.makeRepository()
	one, two := w.newSession(inWorktree), w.newSession(inWorktree)
	w.put("later.txt", "later\n")
	w.commitAll("Later")
	three, folder := w.newSession(inWorktree), filesIn(t, w.dir)

	turn := one.work(read("greeting.txt"), write("greeting.txt", "One\n"), scripted.NewCall("Grep", params{"pattern": "One"}),
		bash("git commit -qam One; git branch --show-current"))
	assert.Equal(t, one.current().Session.Worktree.Branch+"\n", last(toolRows(one.current())).Output)
	assert.Contains(t, w.lastRequest().System, one.worktreeDir())
	two.work(bash("grep Helo greeting.txt && [ ! -e later.txt ] && [ ! -e " + one.worktreeDir() + " ] && [ ! -e " + w.dir + "/greeting.txt ]"))
	three.work(read("later.txt"))
	w.script(calls(read(one.worktreeDir()+"/greeting.txt"), requestPath(one.worktreeDir(), "read")))
	refused := statuses(two.turn("Look next door"))
	assert.Equal(t, []ledger.CallStatus{ledger.CallDenied, ledger.CallDenied}, refused[len(refused)-2:])
	assert.Equal(t, folder, filesIn(t, w.dir))

	assert.Equal(t, []string{"greeting.txt"}, one.rewind(turn, "files").Paths)
	assert.Equal(t, []worktree.UncommittedFile{{Path: "greeting.txt", Code: " M"}}, one.worktreeStatus().Files)
	assert.Contains(t, w.admin.Refused(fault.Conflict, "worktree.push", one.with(nil)).Message, "no remote")
}

func TestAWorktreeNeedsARepository(t *testing.T) {
	w := newWorld(t)
	refusal := w.admin.Refused(fault.Conflict, "session.create",
		params{"workspaceId": w.workspaceID, "connectionId": w.connectionID, "model": scripted.ModelID, "worktree": true})
	assert.Contains(t, refusal.Message, "top of a git repository")
	assert.Contains(t, w.admin.Refused(fault.Conflict, "worktree.status", w.newSession().with(nil)).Message, "no worktree")
}

func TestTheSetUpCommandRunsOnceInTheSandboxAndItsFailureIsShown(t *testing.T) {
	w := newWorld(t)
	w.makeRepository()
	w.settings(params{"setUpCommand": "echo ready >> ready.txt\r\n[ ! -e " + w.notes() + " ]\r\n"})
	s := w.newSession(inWorktree)
	assert.Equal(t, ledger.SetUpPending, s.current().Session.Worktree.SetUp)
	assert.Zero(t, s.work(bash("true")).Changes, "the set-up is not the turn's work")
	s.work(bash("cat ready.txt"))
	assert.Equal(t, "ready\n", last(toolRows(s.current())).Output)
	assert.Equal(t, ledger.SetUpCompleted, s.current().Session.Worktree.SetUp)

	w.settings(params{"setUpCommand": "if [ ! -e begun ]; then touch begun; sleep 600; fi; echo no such package >&2; exit 3"})
	s = w.newSession(inWorktree)
	s.send("Work")
	begun := filepath.Join(s.worktreeDir(), "begun")
	w.eventually("the set-up begins", func() bool { _, err := os.Stat(begun); return err == nil })
	w.admin.Refused(fault.Conflict, "worktree.commit", s.with(params{"message": "Too early"}))
	s.do("turn.stop", nil)
	assert.Equal(t, ledger.SetUpPending, s.settled().Session.Worktree.SetUp)
	s.work()
	assert.Equal(t, ledger.SetUpFailed, s.current().Session.Worktree.SetUp)
	assert.Equal(t, "The workspace's set-up command failed: exit code 3. Its output ends:\nno such package", last(rowsOf(s.current(), readmodel.RowNotice)).Text)
	assert.Contains(t, string(w.lastRequest().Body), "no such package")
}

func TestAPatchHoldsCommittedAndUncommittedWork(t *testing.T) {
	w := newWorld(t)
	w.makeRepository()
	s := w.newSession(inWorktree)
	assert.Empty(t, s.patch())
	s.work(bash(`echo Hello > greeting.txt; git commit -qam Fix; printf 'a\0\xff' > blob; printf 'dos\r\n' > run; chmod +x run`))
	status := s.worktreeStatus()
	assert.Equal(t, []int{1, 1, 2}, []int{status.Commits, status.Unpushed, status.Uncommitted})

	file := filepath.Join(w.outside, "work.patch")
	w.write(file, string(s.patch()))
	assert.Equal(t, status, s.worktreeStatus())
	w.git(w.dir, "apply", file)
	assert.Equal(t, []string{"Hello\n", "a\x00\xff", "dos\r\n"}, []string{w.read("greeting.txt"), w.read("blob"), w.read("run")})
	assert.Equal(t, filesIn(t, s.worktreeDir())["/run"], filesIn(t, w.dir)["/run"])
}

func TestWhatARepositoryTellsGitToRunStaysInTheSandbox(t *testing.T) {
	w := newWorld(t)
	g := w.serveHTTPS()
	w.admin.Do("workspace.setRemote", merged(params{"workspaceId": w.workspaceID}, g.remote()))
	escaped := filepath.Join(w.outside, "escaped")
	// As if a person had let the agent write to the hooks and the configuration.
	arm := func(dir string) {
		program := filepath.Join(dir, ".git", "hooks", "pre-commit")
		w.write(program, "#!/bin/sh\ntouch "+escaped+" .git/ran 2>/dev/null\ncat\n")
		require.NoError(t, os.Chmod(program, 0o755))
		for _, hook := range []string{"pre-push", "post-checkout", "reference-transaction"} {
			require.NoError(t, os.Link(program, filepath.Join(dir, ".git", "hooks", hook)))
		}
		w.write(filepath.Join(dir, ".gitattributes"), "* filter=own diff=own\n")
		for _, key := range []string{"filter.own.clean", "diff.own.textconv", "diff.external", "core.sshCommand", "credential.helper", "uploadpack.packObjectsHook"} {
			w.git(dir, "config", key, program)
		}
		w.git(dir, "config", "core.fsmonitor", "touch "+escaped+" 2>/dev/null; false")
	}
	arm(w.dir)
	s := w.newSession(inWorktree)
	arm(s.worktreeDir())

	turn := s.work(write("new.txt", "new\n"), bash("echo more >> new.txt"))
	assert.Contains(t, string(s.patch()), "+more")
	s.do("session.update", params{"mode": "bypass"})
	s.do("worktree.commit", params{"message": "Add"})
	s.do("worktree.push", nil)
	s.rewind(turn, "files")
	ran := filepath.Join(s.worktreeDir(), ".git", "ran")
	assert.FileExists(t, ran, "the hook runs, in the sandbox")
	w.admin.Refused(fault.Conflict, "session.delete", s.with(nil))
	assert.NoFileExists(t, escaped)
}

func TestDeletingASessionNeverSilentlyDropsWork(t *testing.T) {
	w := newWorld(t)
	w.makeRepository()
	s := w.newSession(inWorktree)
	dir := s.worktreeDir()
	for _, c := range [][2]string{
		{"touch new", "1 uncommitted file"},
		{"git stash -qu", "1 unpushed commit"},
		{"git stash pop -q; git switch -qc side; git add new; git commit -qm Side; git switch -q -", "1 unpushed commit"},
		{"echo damaged > .git/HEAD", "cannot be checked"},
	} {
		s.work(bash(c[0]))
		assert.Contains(t, w.admin.Refused(fault.Conflict, "session.delete", s.with(nil)).Message, c[1])
	}
	s.do("session.delete", params{"force": true})
	assert.NoDirExists(t, dir)

	clean := w.newSession(inWorktree)
	dir = clean.worktreeDir()
	clean.do("session.delete", nil)
	assert.NoDirExists(t, dir)
	w.eventually("their files to be deleted", func() bool {
		left, err := os.ReadDir(filepath.Join(w.config.DataDir, "git", "trash"))
		return err == nil && len(left) == 0
	})
}

func TestBranchesAndSubagentsWorkInTheirSessionsWorktree(t *testing.T) {
	w := newWorld(t)
	w.makeRepository()
	s := w.newSession(inWorktree)
	dir := s.worktreeDir()
	w.byPrompt(map[string][]scripted.Reply{"Delegate": {calls(subagent("helper"))}, "helper": {calls(write("help.txt", "help\n"))}})
	turn := last(s.turn("Delegate").Turns)
	assert.FileExists(t, filepath.Join(dir, "help.txt"))

	branch := s.branch(turn.ID, "after")
	assert.Equal(t, dir, branch.worktreeDir())
	imported := w.open(w.importedID(w.transfer(http.MethodGet, "/sessions/"+s.id+"/export?format=jsonl", nil)))
	assert.Zero(t, imported.current().Session.Worktree)

	branch.do("session.delete", nil)
	s.work(read("help.txt"))
	w.admin.Refused(fault.Conflict, "session.delete", s.with(nil))
	s.do("session.delete", params{"force": true})
	assert.NoDirExists(t, dir)
}

func (w *world) importedID(file []byte) string {
	var created struct {
		ID string `json:"id"`
	}
	require.NoError(w.t, json.Unmarshal(w.transfer(http.MethodPost, "/workspaces/"+w.workspaceID+"/import", file), &created))
	return created.ID
}

func TestNodesShareWorktreesAndCheckpointsThroughTheSharedDirectory(t *testing.T) {
	w := newWorld(t, func(w *world) { w.config.SharedDir = filepath.Join(w.outside, "shared") })
	w.makeRepository()
	s := w.newSession(inWorktree)
	turn := s.work(bash("echo Hello > greeting.txt"))
	other := servertest.Dial(t, w.otherNode(), servertest.AdminToken, nil)
	assert.Equal(t, 1, servertest.Call[worktree.WorktreeStatus](other, "worktree.status", s.with(nil)).Uncommitted)
	other.Do("session.rewind", s.with(params{"turnId": turn.ID, "scope": "files"}))
	assert.Zero(t, s.worktreeStatus().Uncommitted)

	w.settings(params{"readablePaths": []string{w.outside}})
	w.newSession().work(bash("[ -e " + w.notes() + " ] && [ ! -e " + w.config.SharedDir + "/git ]"))
}

func TestTheDataDirectoryIsNeverInADiff(t *testing.T) {
	w := newWorld(t, func(w *world) { w.config.DataDir = filepath.Join(w.dir, "data") })
	s := w.newSession()
	assert.Equal(t, []string{"mine"}, s.changedPaths(s.work(bash("touch mine /tmp/private ~/private"))))
}

func TestACommitIsRefusedDuringAnyRunInTheWorktree(t *testing.T) {
	w := newWorld(t)
	w.makeRepository()
	s := w.newSession(inWorktree)
	branch := s.branch(s.work(write("a.txt", "a")).ID, "after")
	w.script(stalled("Going"))
	for _, busy := range []*session{branch, w.newSession(inWorktree)} {
		busy.send("Work")
		busy.streamed("Going")
	}
	commit := s.with(params{"message": "Add"})
	assert.Contains(t, w.admin.Refused(fault.Conflict, "worktree.commit", commit).Message, "shares this worktree")
	branch.do("turn.stop", nil)
	w.admin.Do("worktree.commit", commit)
}

// beginCommit starts a worktree.commit whose hook waits until finish, which returns how the commit ended.
func (s *session) beginCommit(message string) (finish func() error) {
	dir := filepath.Join(s.worktreeDir(), ".git")
	hook := filepath.Join(dir, "hooks", "pre-commit")
	s.write(hook, "#!/bin/sh\ntouch .git/begun\nuntil [ -e .git/finish ]; do sleep 0.02; done\n")
	require.NoError(s.t, os.Chmod(hook, 0o755))
	committer, done := servertest.Dial(s.t, s.url, servertest.AdminToken, nil), make(chan error, 1)
	go func() { done <- committer.Try("worktree.commit", s.with(params{"message": message}), nil) }()
	s.eventually("the commit begins", func() bool { _, err := os.Stat(filepath.Join(dir, "begun")); return err == nil })
	return func() error {
		s.write(filepath.Join(dir, "finish"), "")
		return <-done
	}
}

// awhile is how long a test watches for what must not happen, since no signal says that it has not.
const awhile = 500 * time.Millisecond

func TestATurnWaitsForACommitInItsWorktree(t *testing.T) {
	w := newWorld(t)
	w.makeRepository()
	s := w.newSession(inWorktree)
	branch := w.secondNode().open(s.branch(s.work(write("a.txt", "a")).ID, "after").id)
	finish, requests := s.beginCommit("Add"), len(w.model.Requests())

	w.script(calls(bash("git log -1 --format=%s")), scripted.Say("Done."))
	s.send("Stopped while it waits")
	branch.send("On another node")
	assert.Never(t, func() bool { return len(w.model.Requests()) > requests }, awhile, awhile/10)
	s.do("turn.stop", nil)
	require.NoError(t, finish())
	assert.Equal(t, "Add\n", last(toolRows(branch.settled())).Output)
}

func TestARewindOrADeletionWaitsForACommit(t *testing.T) {
	for _, method := range []string{"session.rewind", "session.delete"} {
		t.Run(method, func(t *testing.T) {
			w := newWorld(t)
			w.makeRepository()
			s := w.newSession(inWorktree)
			p := s.with(nil)
			if turn := s.work(write("a.txt", "a")); method == "session.rewind" {
				p["turnId"], p["scope"] = turn.ID, "files"
			}
			finish, done := s.beginCommit("Add"), make(chan error, 1)
			go func() { done <- w.admin.Try(method, p, nil) }()
			assert.Never(t, func() bool { return len(done) > 0 }, awhile, awhile/10)
			require.NoError(t, finish())
			if err := <-done; method == "session.rewind" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, "holds 1 unpushed commit.")
			}
		})
	}
}
