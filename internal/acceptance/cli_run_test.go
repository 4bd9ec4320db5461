package acceptance

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"keel/internal/api"
	"keel/internal/boundary"
	"keel/internal/client"
	"keel/internal/kernel"
	"keel/internal/ledger"
	"keel/internal/model/scripted"
	"keel/internal/readmodel"
	"keel/internal/server/servertest"
)

// runTask is `keel run` with the scripted model.
func (w *world) runTask(args ...string) *invocation {
	return w.invoke(append([]string{"run", "--model", scripted.ModelID}, args...)...)
}

func TestRunStreamsProgressAndKeepsStandardOutputForTheAnswer(t *testing.T) {
	w := newWorld(t)
	hold := make(chan struct{})
	w.script(
		scripted.Reply{Text: []string{"Let me look."}, Calls: []scripted.Call{bash("cat greeting.txt")}},
		scripted.Reply{Text: []string{"It says ", "Helo."}, Hold: hold, HoldAfter: 1},
	)
	run := w.runTask("What", "does it say?").given("\ufeffa pasted\r\nlog\n").begin()
	run.shows("Let me look.").shows("● Bash cat greeting.txt").shows("│ Helo").shows("It says ")
	close(hold)
	assert.Equal(t, "It says Helo.\n", run.exits(0))
	assert.Equal(t, "What does it say?\n\na pasted\r\nlog", w.lastRequest().Prompt())

	s := run.session()
	w.script(scripted.Say("Still ", "Helo."))
	assert.Equal(t, "Still Helo.\n", w.invoke("run", "--session", s.id, "--mode", "Explore").given("And now?").exits(0))
	assert.Len(t, s.current().Turns, 2)
	assert.Equal(t, boundary.Explore, s.current().Session.Mode)
}

func TestRunFindsOrMakesTheWorkspaceOfItsFolder(t *testing.T) {
	w := newWorld(t)
	w.script()
	inner := filepath.Join(w.dir, "src")
	require.NoError(t, os.Mkdir(inner, 0o755))
	assert.Equal(t, w.workspaceID, w.runTask("Go").in(inner).begin().shows("Done in").session().current().Session.WorkspaceID)
	assert.Contains(t, w.lastRequest().Prompt(), `folder "src"`)

	atHome := w.invoke("run", "Go").in(w.outside)
	atHome.cmd.Env = append(atHome.cmd.Env, "HOME="+w.outside)
	atHome.fails(2, "whole home directory")

	// The model is the one last used.
	w.invoke("run", "Go").in(w.outside).exits(0)
	w.invoke("run", "Go").in(w.outside).exits(0)
	workspaces := servertest.Call[api.WorkspaceList](w.admin, "workspace.list", nil).Workspaces
	require.Len(t, workspaces, 2)
	assert.Contains(t, []string{workspaces[0].Path, workspaces[1].Path}, w.outside)
}

func TestRunSaysWhatIsMissingAndLeavesNothingBehind(t *testing.T) {
	w := newWorld(t)
	w.invoke("run").fails(2, "give a task")
	w.invoke("run", "--bogus").fails(2, "unknown flag")
	w.runTask("--workspace", "other", "Go").fails(2, `You can use: "Project"`)
	w.runTask().given(strings.Repeat("x", 8<<20)).fails(1, "the limit is")
	second := w.connect("anthropic")
	w.runTask("Go").fails(2, "--connection must name one")
	w.admin.Do("connection.delete", params{"connectionId": second})
	w.admin.Do("connection.delete", params{"connectionId": w.connectionID})
	w.runTask("Go").fails(1, "no model connection yet")
	assert.Empty(t, servertest.Call[kernel.SessionPage](w.admin, "session.list", nil).Sessions)
	w.stop()
	w.runTask("Go").fails(3, "start one with `keel serve`")
}

func TestRunsExitCodeSaysHowTheTurnEnded(t *testing.T) {
	w := newWorld(t)
	w.script(scripted.Fail(401, "Bad key."))
	failed := w.runTask("Go")
	failed.fails(1, "The turn failed")
	w.script()
	assert.Equal(t, "Done.\n", w.invoke("attach", "--resume", failed.session().id).exits(0))

	w.script(stalled("Half"))
	stopped := w.runTask("Go").begin().shows("Half")
	stopped.session().do("turn.stop", nil)
	stopped.fails(5, "the turn was stopped")
}

func TestRunWritesJSONLines(t *testing.T) {
	w := newWorld(t)
	const answer = "a\x1b[2J\u202eb\r\n"
	w.script(calls(bash("echo hi")), scripted.Say(answer))
	output := w.runTask("--json", "Go").exits(0)
	assert.False(t, strings.ContainsAny(output, "\x1b\u202e"))
	var lines []map[string]any
	for text := range strings.Lines(output) {
		var line map[string]any
		require.NoError(t, json.Unmarshal([]byte(text), &line))
		lines = append(lines, line)
	}
	assert.Contains(t, output, `"type":"session"`)
	assert.Contains(t, output, `"output":"hi`)
	assert.Equal(t, "result", last(lines)["type"])
	assert.Equal(t, answer, last(lines)["answer"])
}

func TestNoTextCommandsTheTerminal(t *testing.T) {
	w := newWorld(t)
	const hostile = "\x1b]0;x\a\u009b2J\u202e"
	w.script(scripted.Reply{Text: []string{hostile}, Calls: []scripted.Call{bash("echo '" + hostile + "'")}}, scripted.Say("End", hostile))
	run := w.runTask("--mode", "ask", "Go\u202e").atTerminal()
	run.shows(`│ echo '\x1b]0;x\a\u009b2J\u202e'`).shows("Allow?").types("y\n").shows("Done in").exits(0)
	id := run.session().id
	export := w.invoke("export", id, "--format", "jsonl")
	export.cmd.Stdout = nil
	export.atTerminal().shows(`2J\u202e`).exits(0)
	for _, shown := range []string{run.stdout.String(), run.stderr.String(), export.stderr.String(), w.invoke("sessions").exits(0)} {
		assert.False(t, strings.ContainsAny(shown, hostile[:1]+"\a\u009b\u202e"), "%q", shown)
	}
}

func TestRunAsksEveryKindOfPromptEvenIfTheTaskCameOnStandardInput(t *testing.T) {
	w := newWorld(t)
	w.byPrompt(map[string][]scripted.Reply{
		"Go": {
			calls(submitPlan()), calls(askColour()), calls(requestPath(w.outside, "read")), calls(subagent("Write")),
		},
		"Write": {calls(write("a.txt", "one\ntwo"))},
	})
	w.settings(params{"maxMode": "ask"})
	run := w.runTask("--mode", "explore").given("Go").atTerminal()
	run.shows("switches the session to ask mode").shows("│ 1. Write it.").shows("Allow?").types("\n").shows("Allow?").types("Yes\n")
	run.shows("Which colour?").shows("2. Red").shows("own answer").types("2\n")
	run.shows("read     " + w.outside + " (and everything in it)").shows("The task needs it.").shows("Allow?").types("t\n")
	run.shows("A subagent asks to use Write").shows("│ two").shows("Allow?").types("n, use b.txt\n")
	assert.Contains(t, run.exits(0), "use b.txt")

	prompts := run.session().current().Prompts
	assert.Equal(t, []string{"Red"}, prompts[1].Answers)
	assert.Equal(t, boundary.ForTurn, prompts[2].Lifetime)
	assert.Empty(t, w.read("a.txt"))
}

func TestWhatWasTypedAheadAnswersNoPrompt(t *testing.T) {
	w := newWorld(t)
	hold := make(chan struct{})
	w.script(scripted.Reply{Text: []string{"Soon"}, Calls: []scripted.Call{write("a.txt", "a")}, Hold: hold, HoldAfter: 1})
	run := w.runTask("--mode", "ask", "Go").atTerminal().shows("Soon").types("yes\n").shows("yes\r\n")
	close(hold)
	run.shows("Allow?").types("n\n").exits(0)
	assert.Empty(t, w.read("a.txt"))
}

func TestAPromptThatIsAnsweredElsewhereIsNoticed(t *testing.T) {
	w := newWorld(t)
	w.script(calls(write("a.txt", "a")), calls(write("b.txt", "b")))
	run := w.runTask("--mode", "ask", "Go").atTerminal().shows("Allow?").types("y")
	s := run.session()
	s.answer(pending(s.settled())[0], ledger.Allow)
	// The half-typed answer to the first prompt does not reach the second.
	run.shows("settled elsewhere").shows("The prompt was approved").shows("Allow?").types("\n").shows("Allow?").types("n\n").exits(0)
	assert.Equal(t, []ledger.CallStatus{ledger.CallCompleted, ledger.CallDenied}, statuses(s.current()))
}

func TestCtrlCStopsItsOwnTurnAndNoOther(t *testing.T) {
	w := newWorld(t)
	w.script(stalled("Half"))
	run := w.runTask("Go").atTerminal().shows("Half")
	s := run.session()

	w.invoke("attach", s.id).atTerminal().shows("Half").types("\x03").exits(130)
	w.invoke("run", "--session", s.id, "Next").atTerminal().shows("Queued").types("\x03").exits(130)
	assert.Equal(t, readmodel.SessionRunning, s.current().Session.Status)
	assert.Empty(t, s.current().Queue)

	run.types("\x03").exits(130)
	assert.Equal(t, "cli.interrupt", s.current().Turns[0].AbortSource)

	w.script(calls(askColour()))
	w.invoke("run", "--session", s.id, "Again").atTerminal().shows("own answer").types("\x03").exits(130)
	assert.Equal(t, ledger.PromptClosed, s.current().Prompts[0].Status)
}

func TestCtrlCSparesATurnThatBeganWhileTheServerWasLost(t *testing.T) {
	w := newWorld(t)
	hold := make(chan struct{})
	w.byPrompt(map[string][]scripted.Reply{"Go": {{Text: []string{"Soon", " done."}, Hold: hold, HoldAfter: 1}}, "Next": {stalled("Half")}})
	server, err := url.Parse(w.url)
	require.NoError(t, err)
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(server) }}
	// Once the socket is cut, the proxy refuses others until the command makes a call.
	socket, cut := context.WithCancel(t.Context())
	var lost atomic.Bool
	proxy := httptest.NewServer(http.HandlerFunc(func(to http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPost:
			lost.Store(false)
		case lost.Load():
			to.WriteHeader(http.StatusBadGateway)
			return
		case socket.Err() == nil:
			r = r.WithContext(socket)
		}
		forward.ServeHTTP(to, r)
	}))
	t.Cleanup(proxy.Close)
	local, err := client.Local(w.config.DataDir)
	require.NoError(t, err)

	s := w.newSession()
	run := w.invoke("run", "Go", "--session", s.id, "--server", proxy.URL, "--token", local.Token).begin().shows("Soon")
	next := w.invoke("run", "Next", "--session", s.id).begin().shows("Queued")
	lost.Store(true)
	cut()
	run.shows("Lost the server.")
	close(hold)
	next.shows("Half")
	require.NoError(t, run.cmd.Process.Signal(os.Interrupt))
	assert.Equal(t, "Soon done.\n", run.exits(0))
	assert.Equal(t, readmodel.TurnRunning, s.current().Turns[1].Status)
}

func TestRunRidesOutRestarts(t *testing.T) {
	w := newWorld(t, killable)
	w.respond(scripted.Sequence(stalled("Half"), calls(bash("echo once >> log")), scripted.Say("Whole.")))
	run := w.runTask("--mode", "ask", "Go").atTerminal().shows("Half")
	w.restart()
	run.shows("Resuming it.").shows("Allow?")
	w.stop()
	run.shows("Lost the server.").types("y\n")
	w.start()
	assert.Equal(t, "Whole.\n", run.exits(0))
	assert.Equal(t, "once\n", w.read("log"))
	assert.Equal(t, 1, strings.Count(run.stderr.String(), "Half"))
}

func TestRunLeavesAnUnknownOutcomeToAPerson(t *testing.T) {
	w := newWorld(t, killable)
	w.script(calls(bash("sleep 600")))
	run := w.runTask("Go").begin().shows("● Bash")
	w.restart()
	run.fails(1, "keel attach --resume")
}

func TestTheLocalTokenIsItsOwnersAloneAndEndsWithItsServer(t *testing.T) {
	w := newWorld(t)
	path := filepath.Join(w.config.DataDir, client.LocalFile)
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	local, err := client.Local(w.config.DataDir)
	require.NoError(t, err)

	w.script(calls(bash("cat "+path)), calls(read(path)))
	view := w.newSession().turn("Go")
	assert.Empty(t, view.Prompts)
	assert.NotContains(t, w.encode(view), local.Token)

	w.restart()
	w.invoke("sessions", "--token", local.Token).fails(4, "unknown, revoked or expired")
}

func TestAQueuedTaskSaysWhenOnlyAPersonCanStartIt(t *testing.T) {
	w := newWorld(t)
	w.byPrompt(map[string][]scripted.Reply{"Go": {stalled("Half")}, "Next": {scripted.Say("Whole.")}})
	s := w.runTask("Go").begin().shows("Half").session()
	next := w.invoke("run", "--session", s.id, "Next").begin().shows("Queued")
	s.do("turn.stop", nil)
	next.shows("The queue is on hold")
	s.do("queue.send", params{"id": s.current().Queue[0].ID})
	assert.Equal(t, "Whole.\n", next.exits(0))
}

func TestOutputThatCannotBeWrittenFailsTheCommand(t *testing.T) {
	w := newWorld(t)
	w.script()
	s := w.newSession()
	s.turn("Go")
	readOnly, err := os.Open(filepath.Join(w.dir, "greeting.txt"))
	require.NoError(t, err)
	defer readOnly.Close()
	for _, args := range [][]string{{"run", "Go"}, {"run", "Go", "--json"}, {"attach", s.id}, {"export", s.id}, {"sessions"}} {
		t.Run(strings.Join(args, " "), func(t *testing.T) {
			command := w.invoke(args...)
			command.cmd.Stdout = readOnly
			_ = command.cmd.Run()
			assert.Equal(t, 1, command.cmd.ProcessState.ExitCode())
			assert.Contains(t, command.stderr.String(), "keel: write /dev/stdout")
		})
	}
}

func TestSuggestedCommandsReachTheSameServer(t *testing.T) {
	w := newWorld(t)
	w.script(calls(askColour()), scripted.Fail(401, "Bad key."))
	local, err := client.Local(w.config.DataDir)
	require.NoError(t, err)
	laptop := filepath.Join(t.TempDir(), "my logins")
	run := w.runTask("Go", "--workspace", "project", "--server", w.url, "--data-dir", laptop, "--token", local.Token).begin()
	flags := " --server " + w.url + " --data-dir '" + laptop + "' "
	w.invoke("deny", run.shows("or by: keel approve"+flags).session().id).exits(0)
	run.fails(1, "keel attach --resume"+flags)
	assert.NotContains(t, run.stderr.String(), local.Token)
}
