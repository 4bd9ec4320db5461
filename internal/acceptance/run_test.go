package acceptance

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"keel/internal/client"
	"keel/internal/fault"
	"keel/internal/kernel"
	"keel/internal/ledger"
	"keel/internal/model"
	"keel/internal/model/scripted"
	"keel/internal/readmodel"
	"keel/internal/trace"
)

func TestARepeatedClientIDMakesOneTurn(t *testing.T) {
	w := newWorld(t)
	s := w.newSession()
	send := func() string {
		return call[kernel.Sent](s, "turn.send", params{"text": "Go", "clientId": "c1"}).TurnID
	}
	ids := make([]string, 8)
	var wg sync.WaitGroup
	for i := range ids {
		wg.Go(func() { ids[i] = send() })
	}
	wg.Wait()
	s.settled()
	s.turn("Another")
	w.restart()

	view := s.view(nil)
	assert.Len(t, view.Turns, 2)
	for _, id := range append(ids, send()) {
		assert.Equal(t, view.Turns[0].ID, id)
	}
}

func TestAClientThatJoinsMidStreamEndsWithExactlyTheModelsText(t *testing.T) {
	w := newWorld(t)
	deltas := make([]string, 600)
	for i := range deltas {
		deltas[i] = fmt.Sprintf("%d é汉😀\"\n", i)
	}
	whole, finish := strings.Join(deltas, ""), make(chan struct{})
	w.script(scripted.Reply{Text: deltas, Pace: 200 * time.Microsecond, Hold: finish, HoldAfter: len(deltas)})
	s := w.newSession()
	s.send("Go")

	tabs := []*session{s}
	for i := range 24 {
		tabs[i/2].reconnect()
		tabs = append(tabs, w.open(s.id))
	}
	for _, tab := range tabs {
		tab.streamed(whole)
	}
	close(finish)
	for _, tab := range tabs {
		assert.Equal(t, []string{"Go", whole}, texts(tab.settled()))
		tab.await("no live text", func(c *client.Copy) bool { return len(c.Live) == 0 })
	}
}

func TestARetryIsSeenLiveAndLeavesNothingInTheLedger(t *testing.T) {
	w := newWorld(t)
	finish := make(chan struct{})
	w.respond(scripted.Sequence(
		scripted.Reply{Thinking: []string{"A false"}, Text: []string{"start"}, Cut: true},
		scripted.Reply{Text: []string{"Second ", "try"}, Hold: finish, HoldAfter: 2},
	))
	s := w.newSession()
	s.send("Go")
	s.streamed("Second try")
	var retry readmodel.Retry
	s.await("the retry", func(c *client.Copy) bool {
		if len(c.Retries) == 1 {
			retry = c.Retries[0]
		}
		return len(c.Retries) == 1
	})
	assert.Equal(t, string(model.Network), retry.FailureClass)
	assert.Contains(t, retry.Message, "The connection to")
	assert.NotContains(t, retry.Message, "check the base URL", "nobody need do anything yet")
	w.open(s.id).await("only the new text", func(c *client.Copy) bool { return len(c.Live) == 1 })
	close(finish)

	assert.Len(t, s.settled().Rows, 2)
	_, export := w.fetch(http.MethodGet, "/sessions/"+s.id+"/export?format=jsonl", "")
	assert.NotContains(t, export, "false")
}

func TestAStopKeepsItsSourceAndTheTextSoFar(t *testing.T) {
	w := newWorld(t)
	w.script(stalled("Half ", "said"))
	s := w.newSession()
	s.send("Go")
	s.streamed("Half said")

	s.do("turn.stop", params{"source": "renderer.stop_button"})
	view := s.view(nil)
	assert.Equal(t, readmodel.TurnAborted, view.Turns[0].Status)
	assert.Equal(t, "renderer.stop_button", view.Turns[0].AbortSource)
	assert.Equal(t, "Half said", last(view.Rows).Text)
	assert.True(t, last(view.Rows).Interrupted)

	stopped := s.inspect(view.Turns[0])
	assert.Equal(t, view.Turns[0].UserID, stopped.Run.AbortedBy)
	assert.True(t, stopped.StreamStarted)
	assert.False(t, stopped.UsageRecorded)
	s.do("turn.stop", params{"source": "again"})
	assert.Equal(t, w.encode(view), w.encode(s.view(nil)))
}

func TestALateStopOfOneTurnLeavesTheNextAlone(t *testing.T) {
	w := newWorld(t)
	w.script(scripted.Say("Done."))
	s := w.newSession()
	first := s.turn("Go").Turns[0].ID
	w.script(stalled("Half ", "said"))
	second := s.send("Go on")
	s.streamed("Half said")

	s.do("turn.stop", params{"turnId": first})
	assert.Equal(t, readmodel.TurnRunning, last(s.view(nil).Turns).Status)
	s.do("turn.stop", params{"turnId": second})
	assert.Equal(t, readmodel.TurnAborted, last(s.view(nil).Turns).Status)
}

func TestAStopClosesPendingPrompts(t *testing.T) {
	w := newWorld(t)
	w.script(calls(read(w.notes())))
	s := w.newSession()
	prompt := s.ask("Go")
	s.do("turn.stop", nil)

	view := s.view(nil)
	assert.Equal(t, ledger.TurnStopped, view.Prompts[0].ClosureReason)
	assert.Equal(t, []ledger.CallStatus{ledger.CallAborted}, statuses(view))
	w.admin.Refused(fault.AlreadySettled, "prompt.answer", s.with(params{"promptId": prompt.ID, "decision": "allow"}))
}

func TestRunsThatOverlapNeverWriteIntoEachOther(t *testing.T) {
	w := newWorld(t)
	w.respond(func(req *scripted.Request) scripted.Reply {
		if req.Step() == 0 {
			return scripted.Reply{Text: []string{req.Prompt()}, Calls: []scripted.Call{read("greeting.txt")}}
		}
		return scripted.Say(req.Prompt())
	})
	s := w.newSession()
	asked := map[string]string{}
	for i := range 60 {
		text := fmt.Sprint("message ", i)
		asked[s.send(text)] = text
		time.Sleep(time.Duration(i) * 100 * time.Microsecond) // lands the stop in every phase
		s.do("turn.stop", params{"source": text})
	}

	view := s.settled()
	assert.Empty(t, view.Diagnostics)
	for _, row := range rowsOf(view, readmodel.RowAssistant) {
		assert.Equal(t, asked[row.TurnID], row.Text)
	}
	for _, turn := range view.Turns {
		if turn.Status != readmodel.TurnCompleted {
			assert.Equal(t, readmodel.TurnAborted, turn.Status)
			assert.Equal(t, asked[turn.ID], turn.AbortSource)
		}
	}
	var overwritten int
	require.NoError(t, w.db().QueryRow(t.Context(), `
		SELECT count(*) FROM events stop JOIN events e USING (run_id)
		WHERE stop.type = 'stop_requested' AND e.type = 'run_ended' AND position('cancelled' IN e.body) = 0`).Scan(&overwritten))
	assert.Zero(t, overwritten, "a late completion overwrote a stop")
}

func TestABackendThatCannotBeBuiltFailsTheTurnAndKeepsTheMessage(t *testing.T) {
	w := newWorld(t)
	s := w.newSession()
	w.admin.Do("connection.delete", params{"connectionId": w.connectionID})

	view := s.turn("Keep me")
	assert.Equal(t, kernel.BackendUnavailable, view.Turns[0].FailureClass)
	assert.Equal(t, []string{"Keep me"}, texts(view))
	assert.False(t, s.inspect(view.Turns[0]).StreamStarted)

	s.do("session.update", params{"connectionId": w.connect(model.Anthropic)})
	s.do("turn.resume", params{"turnId": view.Turns[0].ID})
	assert.Equal(t, []string{"Keep me", "You said: Keep me"}, texts(s.settled()))
}

func TestARunKeepsItsModelAndTheNextTurnTakesAnother(t *testing.T) {
	w := newWorld(t, speaking(model.Anthropic))
	w.script(scripted.Reply{Thinking: []string{"Private reasoning."}, Calls: []scripted.Call{read(w.notes())}})
	s := w.newSession(params{"effort": "high"})
	prompt := s.ask("Go")
	s.do("session.update", params{"connectionId": w.connect(model.OpenAIResponses), "model": "another"})
	s.answer(prompt, ledger.Allow)
	s.settled()
	assert.Equal(t, scripted.ModelID, w.lastRequest().Model)
	assert.Contains(t, string(w.lastRequest().Body), "Private reasoning.")

	w.script()
	assert.Equal(t, "another", last(s.turn("Next").Turns).Model)
	assert.Equal(t, model.OpenAIResponses, w.lastRequest().API)
	assert.Contains(t, string(w.lastRequest().Body), outsideText)
	assert.NotContains(t, string(w.lastRequest().Body), "Private reasoning.")
}

func TestAnAnswerThatIsNotWholeShowsAsSuch(t *testing.T) {
	w := newWorld(t)
	for class, reply := range map[string]scripted.Reply{
		kernel.OutputLimit: {Text: []string{"Long"}, Calls: []scripted.Call{bash("touch ran")}, Finish: model.CutOff},
		kernel.Refusal:     {Text: []string{"No."}, Finish: model.Refused},
		"auth":             scripted.Fail(http.StatusUnauthorized, "Bad key "+providerKey),
	} {
		w.respond(scripted.Always(reply))
		view := w.newSession().turn("Go")
		assert.Equal(t, class, view.Turns[0].FailureClass)
		assert.NotEmpty(t, view.Turns[0].FailureMessage)
		assert.Empty(t, toolRows(view))
		assert.NotContains(t, w.encode(view), providerKey)
	}
}

func TestUsageIsKeptWithItsCostOrAsUnpriced(t *testing.T) {
	w := newWorld(t)
	w.admin.Do("connection.update", params{"connectionId": w.connectionID, "models": params{
		"priced": params{"id": "priced", "price": params{"input": 2, "cached": 1, "cacheWrite": 0, "output": 10}},
	}})
	usage := model.Usage{Input: 1_000_000, Cached: 500_000, Output: 100_000, Reasoning: 40_000}
	w.respond(scripted.Always(scripted.Reply{Text: []string{"Hi"}, Usage: usage}))
	tokens := ledger.Tokens{Input: 1_000_000, Cached: 500_000, Output: 100_000, Reasoning: 40_000}

	assert.Equal(t, readmodel.Usage{Tokens: tokens, CostUSD: new(2.5)}, w.newSession(params{"model": "priced"}).turn("Go").Turns[0].Usage)
	assert.Equal(t, readmodel.Usage{Tokens: tokens, Unpriced: true}, w.newSession().turn("Go").Turns[0].Usage)
}

func TestTheTraceTellsARunsStoryWithoutItsText(t *testing.T) {
	w := newWorld(t)
	w.script(calls(read(w.notes()), bash("exit 1 # hunter2")), calls(write(w.notes(), "hunter2")))
	s := w.newSession()
	s.answer(s.ask("The password is hunter2"), ledger.Allow)
	view := s.settled()
	s.do("turn.stop", nil)

	in := s.inspect(view.Turns[0])
	var kinds []string
	for _, e := range in.Trace {
		kinds = append(kinds, string(e.Kind))
	}
	assert.Equal(t, strings.Fields(`turn_started
		model_resolved stream_started stream_completed usage_recorded prompt_requested prompt_decided
		tool_started tool_completed tool_started tool_failed
		model_resolved stream_started stream_completed usage_recorded prompt_requested
		abort_requested prompt_failed tool_failed run_ended`), kinds)
	assert.Equal(t, ledger.ModelChoice{ConnectionID: w.connectionID, Model: scripted.ModelID}, in.Run.ModelChoice)
	assert.NotContains(t, w.encode(in), "hunter2")
	assert.NotContains(t, w.encode(in), w.outside)

	w.sql(`UPDATE run_trace SET entry = '\xff' WHERE id = 1`)
	assert.Equal(t, trace.EventCorrupt, s.inspect(view.Turns[0]).Trace[0].Kind)
}

func TestABlockedOrFailingTraceChangesNothing(t *testing.T) {
	w := newWorld(t)
	s := w.newSession()
	blocker, err := w.db().Begin(t.Context())
	require.NoError(t, err)
	_, err = blocker.Exec(t.Context(), `LOCK run_trace`)
	require.NoError(t, err)

	check := func() {
		turn := last(s.turn("Go").Turns)
		assert.Equal(t, readmodel.TurnCompleted, turn.Status)
		in := s.inspect(turn)
		assert.True(t, in.TraceUnavailable && in.StreamStarted && in.UsageRecorded)
	}
	check()
	_, err = blocker.Exec(t.Context(), `DROP TABLE run_trace`)
	require.NoError(t, err)
	require.NoError(t, blocker.Commit(t.Context()))
	check()
}

func TestALongRunOutlivesErrorsThatComeOneAtATime(t *testing.T) {
	w := newWorld(t)
	w.sql(`CREATE SEQUENCE attempts`)
	w.sql(`CREATE FUNCTION stumble() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN IF nextval('attempts') % 2 = 1 THEN RAISE 'not this time'; END IF; RETURN NEW; END $$`)
	w.sql(`CREATE TRIGGER stumble BEFORE INSERT ON events FOR EACH ROW WHEN (NEW.type = 'usage') EXECUTE FUNCTION stumble()`)
	w.script(slices.Repeat([]scripted.Reply{calls(read("greeting.txt"))}, 5)...)

	view := w.newSession().turn("Go")
	assert.Equal(t, readmodel.TurnCompleted, view.Turns[0].Status, view.Turns[0].FailureMessage)
	assert.Len(t, toolRows(view), 5)
}
