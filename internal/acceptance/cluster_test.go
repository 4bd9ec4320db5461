package acceptance

import (
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"keel/internal/client"
	"keel/internal/fault"
	"keel/internal/kernel"
	"keel/internal/ledger"
	"keel/internal/model/scripted"
	"keel/internal/readmodel"
	"keel/internal/server/servertest"
)

// secondNode starts another server on the same database and folders.
func (w *world) secondNode() *world {
	w.t.Helper()
	other := &world{
		t: w.t, config: w.config, api: w.api, model: w.model, modelURL: w.modelURL,
		dir: w.dir, outside: w.outside, workspaceID: w.workspaceID, connectionID: w.connectionID,
	}
	other.start()
	return other
}

func (s *session) owner() string { return s.inspect(last(s.view(nil).Turns)).Owner.NodeID }

func TestAClientOnAnyNodeWatchesSteersApprovesAndStopsARunOnAnother(t *testing.T) {
	w := newWorld(t)
	other := w.secondNode()
	deltas := make([]string, 300)
	for i := range deltas {
		deltas[i] = fmt.Sprint(i, "é ")
	}
	finish := make(chan struct{})
	w.respond(scripted.Sequence(
		scripted.Reply{Text: deltas, Pace: time.Millisecond, Hold: finish, HoldAfter: len(deltas), Calls: []scripted.Call{read(w.notes())}},
		calls(bash("echo working; sleep 600")),
	))
	here := w.newSession()
	there := other.open(here.id)
	here.send("Go")
	for range 5 {
		there.reconnect()
	}
	there.streamed(strings.Join(deltas, ""))
	there.queue("Use tabs", true)
	close(finish)

	// The node that takes the answer goes on with the run.
	there.answer(pending(there.settled())[0], ledger.Allow)
	here.streamed("working\n")
	assert.Equal(t, "Use tabs", w.lastRequest().Prompt())
	here.do("turn.stop", params{"source": "elsewhere"})

	view := there.await("no live text", func(c *client.Copy) bool { return len(c.Live) == 0 })
	assert.Equal(t, "elsewhere", view.Turns[0].AbortSource)
	assert.Equal(t, w.encode(view), w.encode(here.current()))
	assert.Equal(t, w.encode(view), w.encode(here.refold()))
}

func TestADeadNodesTurnResumesByItselfABoundedNumberOfTimes(t *testing.T) {
	w := newWorld(t, killable)
	w.settings(params{"autoResume": true})
	w.respond(scripted.Always(stalled("Going")))
	s := w.newSession()
	s.send("Go")
	for attempt := range 4 {
		w.eventually("the next attempt", func() bool { return len(w.model.Requests()) == attempt+1 })
		w.restart()
	}
	turn := s.view(nil).Turns[0]
	assert.Equal(t, kernel.AppRestarted, turn.FailureClass)
	assert.Equal(t, 3, turn.AutoResumes)
	assert.Empty(t, auditOf(w.admin, params{"action": "turn.resume"}), "no person resumed it")
	for _, entry := range auditOf(w.admin, params{"action": "turn.autoResume"}) {
		assert.Equal(t, []string{"", turn.UserID}, []string{entry.User.ID, entry.AskedBy.ID})
	}
	assert.Len(t, auditOf(w.admin, params{"action": "turn.autoResume"}), 3)
}

func TestAnotherNodeTakesOverUnlessAToolsOutcomeIsUnknown(t *testing.T) {
	w := newWorld(t, killable)
	other := w.secondNode()
	w.settings(params{"autoResume": true})
	var killed atomic.Bool
	w.respond(func(req *scripted.Request) scripted.Reply {
		switch {
		case killed.Load():
			return scripted.Say("Finished.")
		case req.Prompt() == "Stream":
			return stalled("Going")
		}
		return calls(bash("echo ran >> log; sleep 600"))
	})
	streaming, working := w.newSession(), w.newSession()
	streaming.send("Stream")
	working.send("Work")
	streaming, working = other.open(streaming.id), other.open(working.id)
	streaming.streamed("Going")
	w.eventually("the command", func() bool { return w.read("log") != "" })
	killed.Store(true)
	w.stop()

	assert.Equal(t, "Finished.", last(texts(streaming.settled())))
	view := working.settled()
	assert.Equal(t, kernel.AppRestarted, view.Turns[0].FailureClass)
	assert.Equal(t, []ledger.CallStatus{ledger.CallUnknown}, statuses(view))
	assert.Equal(t, "ran\n", w.read("log"))
}

func TestAFrozenNodeBlocksNobodyAndDoesNothingWhenItWakes(t *testing.T) {
	w := newWorld(t, killable)
	other := w.secondNode()
	finish := make(chan struct{})
	w.respond(scripted.Sequence(
		scripted.Reply{Text: []string{"Going"}, Hold: finish, HoldAfter: 1, Calls: []scripted.Call{bash("touch late")}},
		scripted.Say("Next."),
	))
	frozen := w.newSession()
	s := other.open(frozen.id)
	frozen.send("Go")
	s.streamed("Going")
	require.NoError(t, w.process.Signal(syscall.SIGSTOP))
	t.Cleanup(func() { _ = w.process.Signal(syscall.SIGCONT) })
	// Its threads run on for a moment after the signal is sent.
	require.NoError(t, unix.Waitid(unix.P_PID, w.process.Pid, new(unix.Siginfo), unix.WSTOPPED|unix.WNOWAIT, nil))
	close(finish)

	assert.Equal(t, kernel.AppRestarted, s.settled().Turns[0].FailureClass)
	view := s.turn("Meanwhile")
	require.NoError(t, w.process.Signal(syscall.SIGCONT))
	assert.Equal(t, w.encode(view), w.encode(frozen.current()))
	assert.Equal(t, readmodel.TurnCompleted, last(frozen.turn("Awake").Turns).Status)
	assert.Empty(t, toolRows(s.current()))
	assert.NoFileExists(t, w.dir+"/late")
}

func TestADrainingNodesRunFinishesItsStepAndMoves(t *testing.T) {
	w := newWorld(t, killable)
	other := w.secondNode()
	finish := make(chan struct{})
	w.script(scripted.Reply{Text: []string{"Going"}, Hold: finish, HoldAfter: 1, Calls: []scripted.Call{bash("echo ran >> log")}})
	leaving := w.newSession()
	s := other.open(leaving.id)
	leaving.send("Go")
	s.streamed("Going")

	require.NoError(t, w.process.Signal(syscall.SIGTERM))
	assert.Contains(t, []int{1001, 1012}, leaving.tab.CloseCode(), "its clients are asked to come back")
	close(finish)
	view := s.settled()
	assert.Equal(t, []string{"Go", "Going", "Done."}, texts(view))
	assert.Len(t, call[kernel.RunPage](s, "run.list", nil).Runs, 1)
	assert.Equal(t, "ran\n", w.read("log"))
}

func TestBackgroundCommandsKeepASessionOnTheirNodeAndAreMissedWithIt(t *testing.T) {
	w := newWorld(t, killable)
	other := w.secondNode()
	w.script(calls(background("sleep 600"), background("sleep 601")), stalled("Home"))
	home := w.newSession()
	home.send("Go")
	away := other.open(home.id)
	away.streamed("Home")
	node := away.owner()
	away.do("turn.stop", nil)

	w.script(stalled("Again"))
	away.send("More")
	away.streamed("Again")
	assert.Equal(t, node, away.owner())
	away.do("job.stop", params{"jobId": away.jobs()[0].ID})
	assert.False(t, home.jobs()[0].Running)
	away.do("turn.stop", nil)

	w.stop()
	away.await("the notice", func(c *client.Copy) bool { return last(c.Rows).Notice == ledger.NoticeJobEnded })
	assert.Empty(t, away.jobs())
}

func TestWhilePostgresIsAwayNothingIsAcknowledgedAndThenWorkGoesOn(t *testing.T) {
	w := newWorld(t)
	w.secondNode()
	finish := make(chan struct{})
	w.script(scripted.Reply{Text: []string{"Going"}, Hold: finish, HoldAfter: 1, Calls: []scripted.Call{bash("echo ran >> log")}})
	s := w.newSession()
	s.send("Go")
	s.streamed("Going")

	comeBack := w.cutDatabase()
	close(finish)
	w.admin.Refused(fault.Unavailable, "session.update", s.with(params{"title": "Lost"}))
	comeBack()

	w.eventually("the server", func() bool { return w.admin.Try("session.view", s.with(nil), nil) == nil })
	view := s.settled()
	assert.Equal(t, readmodel.TurnCompleted, view.Turns[0].Status, "no node took the other for dead")
	assert.Equal(t, "Go", view.Session.Title)
	assert.Equal(t, "ran\n", w.read("log"))
}

func TestATurnThatEndsWhilePostgresIsAwayStillStartsTheNext(t *testing.T) {
	w := newWorld(t)
	finish := make(chan struct{})
	w.echoAfter(scripted.Reply{Text: []string{"Going", " on"}, Hold: finish, HoldAfter: 1})
	s := w.newSession()
	s.send("First")
	s.streamed("Going")
	s.queue("Second", false)

	comeBack := w.cutDatabase()
	close(finish)
	require.NoError(t, s.mirror.Await(t.Context(), func(c *client.Copy) bool { return string(c.Live[0].Text) == "Going on" }))
	for range 20 { // no signal says that the run has tried to end
		w.admin.Refused(fault.Unavailable, "session.update", s.with(params{"title": "Lost"}))
	}
	comeBack()

	w.eventually("the server", func() bool { return w.admin.Try("session.view", s.with(nil), nil) == nil })
	view := s.settled()
	assert.Equal(t, []string{"First", "Going on", "Second", "Re: Second"}, texts(view), last(view.Turns).FailureMessage)
}

// cutDatabase ends every connection to the test's database, and refuses new ones until comeBack.
func (w *world) cutDatabase() (comeBack func()) {
	config := w.db().Config()
	name := config.Database
	config.Database = "postgres"
	conn, err := pgx.ConnectConfig(w.t.Context(), config)
	require.NoError(w.t, err)
	exec := func(statement string, args ...any) {
		_, err := conn.Exec(w.t.Context(), statement, args...)
		require.NoError(w.t, err)
	}
	exec(`ALTER DATABASE ` + pgx.Identifier{name}.Sanitize() + ` ALLOW_CONNECTIONS false`)
	// They end one by one, so the latest node's go first: while it is still connected, it rightly takes over from one that is not.
	exec(`SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = $1 ORDER BY backend_start DESC`, name)
	return func() {
		exec(`ALTER DATABASE ` + pgx.Identifier{name}.Sanitize() + ` ALLOW_CONNECTIONS true`)
		require.NoError(w.t, conn.Close(w.t.Context()))
	}
}

func TestTurnsBeyondALimitWaitTheirTurn(t *testing.T) {
	w := newWorld(t, func(w *world) { w.config.RunLimits = kernel.Limits{Runs: 2, RunsPerPerson: 1} })
	w.respond(func(req *scripted.Request) scripted.Reply { return stalled(req.Prompt()) })
	sendAs := func(name string) *session {
		s, c := w.newSession(), w.admin
		if !strings.HasPrefix(name, "admin") {
			_, c = w.member(name, "member")
		}
		c.Do("turn.send", s.with(params{"text": name}))
		return s
	}
	first := sendAs("admin1")
	first.streamed("admin1")
	second, teammate := sendAs("admin2"), sendAs("teammate")
	teammate.streamed("teammate")
	latecomer, givenUp := sendAs("latecomer"), sendAs("impatient")
	givenUp.do("turn.stop", nil)
	assert.Len(t, w.model.Requests(), 2)
	assert.Equal(t, ledger.RunCreated, second.inspect(second.current().Turns[0]).Run.Status)

	teammate.do("turn.stop", nil)
	latecomer.streamed("latecomer")
	first.do("turn.stop", nil)
	second.streamed("admin2")
	second.do("turn.stop", nil)
	latecomer.do("turn.stop", nil)
}

func TestALiveListMakesUpForALostHint(t *testing.T) {
	w := newWorld(t)
	w.secondNode()
	id := w.admin.Create("session.create", params{"workspaceId": w.workspaceID, "connectionId": w.connectionID, "model": scripted.ModelID})
	var heard atomic.Bool
	servertest.Dial(t, w.url, servertest.AdminToken, func(n client.Notification) {
		if strings.Contains(string(n.Params), "waiting_for_user") {
			heard.Store(true)
		}
	}).Do("session.watch", nil)

	w.sql(`UPDATE sessions SET status = 'waiting_for_user', updated_at = now() WHERE id = $1`, id)
	w.eventually("the list to hear", heard.Load)
}
