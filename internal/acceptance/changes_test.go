package acceptance

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"keel/internal/checkpoint"
	"keel/internal/fault"
	"keel/internal/ledger"
	"keel/internal/model/scripted"
	"keel/internal/readmodel"
)

// work runs a turn of one step for each call, all of which must succeed.
func (s *session) work(steps ...scripted.Call) readmodel.Turn {
	s.t.Helper()
	var replies []scripted.Reply
	for _, step := range steps {
		replies = append(replies, calls(step))
	}
	s.script(replies...)
	view := s.turn("Work")
	turn := last(view.Turns)
	require.Equal(s.t, readmodel.TurnCompleted, turn.Status, turn.FailureMessage)
	for _, row := range toolRows(view) {
		if row.TurnID == turn.ID {
			require.Equal(s.t, ledger.CallCompleted, row.Status, row.Output)
		}
	}
	return turn
}

func (s *session) changed(turn readmodel.Turn) map[string]checkpoint.FileChange {
	s.t.Helper()
	files := map[string]checkpoint.FileChange{}
	for offset := new(0); offset != nil; {
		page := call[checkpoint.FileChanges](s, "turn.changes", params{"turnId": turn.ID, "offset": *offset})
		for _, file := range page.Files {
			files[file.Path] = file
		}
		offset = page.Next
	}
	return files
}

func (s *session) changedPaths(turn readmodel.Turn) (paths []string) {
	s.t.Helper()
	for path := range s.changed(turn) {
		paths = append(paths, path)
	}
	return paths
}

// filesIn describes every file, link and folder, with its mode and bytes.
func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		info, err := entry.Info()
		require.NoError(t, err)
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			content = string(data)
		}
		files[strings.TrimPrefix(path, dir)] = fmt.Sprintf("%v %q", info.Mode(), content)
		return nil
	}))
	return files
}

func (w *world) put(name, text string) { w.write(filepath.Join(w.dir, name), text) }

// startAndHang starts a turn whose command has done its work and then goes on running.
func (s *session) startAndHang(command string) {
	s.t.Helper()
	s.script(calls(bash(command + "; echo working; sleep 600")))
	s.send("Work")
	s.streamed("working\n")
}

func TestAFileOfTooManyLinesHasNoDiff(t *testing.T) {
	s := newWorld(t).newSession()
	files := s.changed(s.work(bash(`yes '' | head -100000 > most; yes '' | head -100001 > more`)))
	assert.Equal(t, 100_000, files["most"].Added)
	assert.True(t, files["more"].Binary)
}

func TestATurnHasADiffOfWhatItsToolsAndCommandsChanged(t *testing.T) {
	w := newWorld(t)
	w.put("old.txt", "one\ntwo\n")
	s := w.newSession()
	turn := s.work(write("notes/new.txt", "first\n"),
		bash(`sed -i s/Helo/Hello/ greeting.txt; rm old.txt; echo second >> notes/new.txt; printf 'a\0b' > blob; touch gone; printf 'caf\xe9\n' > $'odd\n\xff'`),
		bash("rm gone"))

	assert.Equal(t, ledger.FilesChanged{Files: 5, Added: 4, Removed: 3}, turn.Changes)
	files := s.changed(turn)
	assert.Equal(t, "--- a/greeting.txt\n+++ b/greeting.txt\n@@ -1 +1 @@\n-Helo\n+Hello\n", files["greeting.txt"].Diff)
	assert.Equal(t, checkpoint.Deleted, files["old.txt"].Status)
	assert.Equal(t, checkpoint.Added, files["notes/new.txt"].Status)
	assert.True(t, files["blob"].Binary)
	assert.Contains(t, files[`"odd\n\xff"`].Diff, "+café")
	assert.NoDirExists(t, filepath.Join(w.dir, ".git"))

	w.restart()
	s.reconnect()
	assert.Equal(t, turn.Changes, s.refold().Turns[0].Changes)
	assert.Equal(t, files, s.changed(turn))
	assert.Equal(t, files, s.branch(turn.ID, "after").changed(turn))
}

func TestALongListOfChangesComesInPages(t *testing.T) {
	s := newWorld(t).newSession()
	turn := s.work(bash("mkdir many; cd many; touch $(seq 600)"))
	assert.Equal(t, 600, turn.Changes.Files)
	assert.Len(t, call[checkpoint.FileChanges](s, "turn.changes", params{"turnId": turn.ID}).Files, 500)
	assert.Len(t, s.changed(turn), 600)
}

func TestATurnThatOnlyReadsTakesNoCheckpoint(t *testing.T) {
	w := newWorld(t)
	checkpoints := filepath.Join(w.config.DataDir, "checkpoints")
	before := filesIn(t, checkpoints)
	s := w.newSession()
	turn := s.work(read("greeting.txt"))
	w.newSession(params{"mode": "explore"}).work(bash("ls"))
	assert.Equal(t, before, filesIn(t, checkpoints))
	assert.Zero(t, turn.Changes)
	assert.Empty(t, s.changed(turn))
}

func TestWhatPeopleEditWhileARunWaitsIsNotTheTurns(t *testing.T) {
	w := newWorld(t)
	s := w.newSession()
	w.script(calls(bash("echo a > a.txt")), calls(requestPath(w.outside, "read")), calls(bash("echo b > b.txt")))
	prompt := s.ask("Work")
	w.put("greeting.txt", "A teammate's words\n")
	s.answer(prompt, ledger.Allow)
	turn := last(s.settled().Turns)
	assert.ElementsMatch(t, []string{"a.txt", "b.txt"}, s.changedPaths(turn))
	s.rewind(turn, "files")
	assert.Equal(t, "A teammate's words\n", w.read("greeting.txt"))
}

func TestSessionsInOneFolderKeepTheirChangesApart(t *testing.T) {
	w := newWorld(t)
	slow, quick := w.newSession(), w.newSession()
	slow.startAndHang("echo mine > mine.txt")
	written := quick.work(write("written.txt", "theirs\n"))
	overlapping := quick.work(bash("echo unclear > unclear.txt"))
	slow.do("turn.stop", nil)

	stopped := last(slow.settled().Turns)
	assert.Equal(t, readmodel.TurnAborted, stopped.Status)
	assert.ElementsMatch(t, []string{"mine.txt", "unclear.txt"}, slow.changedPaths(stopped))
	assert.Equal(t, []string{"written.txt"}, quick.changedPaths(written))
	assert.True(t, quick.changed(overlapping)["unclear.txt"].Shared, "two commands ran at once")
	assert.Equal(t, []any{"unclear.txt"}, slow.rewindConflicts(stopped))
}

func TestACrashedTurnKeepsItsChanges(t *testing.T) {
	w := newWorld(t, killable)
	s := w.newSession()
	s.startAndHang("echo Hello > greeting.txt")
	turn := last(s.crash().Turns)
	assert.Equal(t, readmodel.TurnFailed, turn.Status)
	assert.Equal(t, ledger.FilesChanged{Files: 1, Added: 1, Removed: 1}, turn.Changes)
	s.rewind(turn, "files")
	assert.Equal(t, "Helo\n", w.read("greeting.txt"))
	w.admin.Refused(fault.Conflict, "turn.resume", s.with(params{"turnId": turn.ID}))

	s.reconnect()
	s.startAndHang("echo again > greeting.txt")
	turn = last(s.crash(func() {
		logs, err := filepath.Glob(filepath.Join(w.config.DataDir, "checkpoints", "logs", "*"))
		require.NoError(t, err)
		for _, log := range logs { // the server stays down for an hour
			require.NoError(t, os.Chtimes(log, time.Time{}, time.Now().Add(-time.Hour)))
		}
		w.put("meanwhile.txt", "A teammate's\n")
	}).Turns)
	s.reconnect()
	assert.Contains(t, s.rewindConflicts(turn), "meanwhile.txt")
}

func TestASubagentsChangesBelongToItsParentsTurn(t *testing.T) {
	w := newWorld(t)
	s := w.newSession()
	w.byPrompt(map[string][]scripted.Reply{
		"Split": {calls(subagent("left"), subagent("right"))},
		"left":  {calls(bash("echo l > left.txt"))},
		"right": {calls(bash("echo r > right.txt"))},
	})
	turn := last(s.turn("Split").Turns)
	assert.Equal(t, ledger.FilesChanged{Files: 2, Added: 2}, turn.Changes)
	assert.Equal(t, []string{"left.txt", "right.txt"}, s.rewind(turn, "files").Paths)
}

func TestACheckpointThatFailsIsShownAndFailsNoTurn(t *testing.T) {
	w := newWorld(t)
	w.write(filepath.Join(w.config.DataDir, "checkpoints", "objects"), "in the way")
	s := w.newSession()
	turn := s.work(bash("echo Hello > greeting.txt"), write("b.txt", "b"))
	assert.Equal(t, "Hello\n", w.read("greeting.txt"))
	assert.Contains(t, turn.Changes.Problem, "Not all changes were recorded")
	refusal := w.admin.Refused(fault.Conflict, "session.rewind", s.with(params{"turnId": turn.ID, "scope": "files"}))
	assert.Contains(t, refusal.Message, "Not all changes were recorded")
}

func TestIgnoredFilesHugeFilesAndNestedRepositories(t *testing.T) {
	w := newWorld(t)
	w.put(".gitignore", "\ufeff*.log\r\n.env\r\nbuild/\r\n")
	w.put("old.log", "was always there\n")
	w.put("vendored/.git/HEAD", "ref: refs/heads/main\n")
	s := w.newSession()
	turn := s.work(write(".env", "KEY=1\n"), bash(`mkdir build node_modules; touch build/a node_modules/b; echo > .gitignore
		truncate -s 17M huge; echo x > vendored/lib.c; echo moved > vendored/.git/HEAD`))
	assert.ElementsMatch(t, []string{".env", ".gitignore", "build/a", "huge", "vendored/lib.c"}, s.changedPaths(turn))

	assert.Equal(t, []string{"huge"}, s.rewind(turn, "files").TooLarge)
	assert.FileExists(t, filepath.Join(w.dir, "huge"))
	assert.Equal(t, "was always there\n", w.read("old.log"), "it only stopped being ignored")
	assert.Equal(t, "moved\n", w.read("vendored/.git/HEAD"))
	assert.NoFileExists(t, filepath.Join(w.dir, "vendored/lib.c"))
	assert.NoFileExists(t, filepath.Join(w.dir, ".env"))
}

func TestAWorkspaceInsideAnotherIsNeverInItsDiffs(t *testing.T) {
	w := newWorld(t)
	w.put("inner/private.txt", "before\n")
	w.admin.Create("workspace.create", params{"name": "Inner", "path": filepath.Join(w.dir, "inner")})
	s := w.newSession()
	s.startAndHang("touch mine")
	w.put("inner/private.txt", "after\n")
	s.do("turn.stop", nil)
	assert.Equal(t, []string{"mine"}, s.changedPaths(last(s.settled().Turns)))
}
