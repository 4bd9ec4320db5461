package ws

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"keel/internal/fault"
	"keel/internal/jsonrpc"
	"keel/internal/limit"
	"keel/internal/readmodel"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const patience = time.Minute

// handler hands the test its socket, and blocks in "wait" until released.
type handler struct {
	sockets chan *Socket
	release chan struct{}
}

func (handler) Ordered(method string) bool { return strings.HasPrefix(method, "ordered") }

func (h handler) Handle(_ context.Context, s *Socket, r jsonrpc.Request) {
	switch {
	case r.Method == "hello":
		h.sockets <- s
		return
	case strings.HasSuffix(r.Method, "wait"):
		<-h.release
	}
	reply, _ := jsonrpc.Call(0, r.Method, r.Err)
	s.Reply(reply)
}

// viewer is both ends of a real connection.
type viewer struct {
	*Socket
	t       *testing.T
	client  *websocket.Conn
	release chan struct{}
	unread  []received
}

type received struct {
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
}

func newHub(t *testing.T, limits Limits) *Hub {
	hub := NewHub(slog.New(slog.DiscardHandler), limits)
	t.Cleanup(func() { hub.Shutdown(t.Context()) })
	return hub
}

func connect(t *testing.T, hub *Hub, peer Peer) *viewer {
	h := handler{make(chan *Socket), make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.NoError(t, hub.Accept(w, r, peer, limit.New(limit.Config{}).Of(peer.UserID), h))
	}))
	defer server.Close()
	conn, response, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(server.URL, "http"), nil)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(patience)))
	t.Cleanup(func() { _ = conn.Close() })
	v := &viewer{t: t, client: conn, release: h.release}
	v.call("hello")
	v.Socket = <-h.sockets
	return v
}

func (v *viewer) call(method string) {
	request, _ := jsonrpc.Call(1, method, nil)
	require.NoError(v.t, v.client.WriteMessage(websocket.TextMessage, request))
}

func (v *viewer) hold(sessionID string) *Subscription {
	sub, err := v.Subscribe(sessionID, "w")
	require.NoError(v.t, err)
	sub.Attach()
	return sub
}

func (v *viewer) receive() received {
	if len(v.unread) == 0 {
		_, frame, err := v.client.ReadMessage()
		require.NoError(v.t, err)
		if frame[0] != '[' {
			frame = []byte("[" + string(frame) + "]")
		}
		require.NoError(v.t, json.Unmarshal(frame, &v.unread))
	}
	m := v.unread[0]
	v.unread = v.unread[1:]
	return m
}

func (v *viewer) delta() (d readmodel.Delta) {
	m := v.receive()
	require.Equal(v.t, MethodDelta, m.Method)
	require.NoError(v.t, json.Unmarshal(m.Params, &d))
	return d
}

// heard lists the methods of all that is on its way.
func (v *viewer) heard() (methods []string) {
	v.call("end")
	for m := v.receive(); m.Method != "end"; m = v.receive() {
		methods = append(methods, m.Method)
	}
	return methods
}

func (v *viewer) closeCode() int {
	for {
		if _, _, err := v.client.ReadMessage(); err != nil {
			var closed *websocket.CloseError
			require.ErrorAs(v.t, err, &closed)
			return closed.Code
		}
	}
}

func await(t *testing.T, signal <-chan struct{}) {
	select {
	case <-signal:
	case <-time.After(patience):
		require.Fail(t, "no signal came")
	}
}

func delta(offset int, text string) readmodel.Delta {
	return readmodel.Delta{SessionID: "s", TurnID: "t", RowID: "r", Kind: readmodel.RowAssistant, Offset: offset, Text: text}
}

func bigPatch(bytes int) readmodel.Patch {
	return readmodel.Patch{SessionID: "s", Rows: []readmodel.Row{{Text: strings.Repeat("x", bytes)}}}
}

func TestADeltaEncodesAsItsTypeDoes(t *testing.T) {
	d := delta(7, "a \"quote\", a \\, a NUL \x00, <é> and a stray \xff")
	want, err := jsonrpc.Call(0, MethodDelta, d)
	require.NoError(t, err)
	assert.Equal(t, string(want), string(encodeDelta(d).data))
}

func TestWaitingDeltasMergeButNeverAcrossAPatchOrARestart(t *testing.T) {
	hub := newHub(t, DefaultLimits)
	viewers := []*viewer{connect(t, hub, Peer{}), connect(t, hub, Peer{})}
	held := []*Subscription{viewers[0].hold("s"), viewers[1].hold("s")}
	otherRow := delta(1, "z")
	otherRow.RowID = "other"

	hub.Delta(delta(0, `é"`))
	hub.Delta(delta(3, "\n"))
	hub.Patch(readmodel.Patch{SessionID: "s"})
	hub.Delta(delta(4, "x"))
	hub.Delta(delta(0, "y"))
	hub.Delta(otherRow)

	for i, v := range viewers {
		assert.Empty(t, v.heard(), "a held subscription sends nothing")
		held[i].Release()
		assert.Equal(t, delta(0, "é\"\n"), v.delta())
		assert.Equal(t, MethodPatch, v.receive().Method)
		assert.Equal(t, []readmodel.Delta{delta(4, "x"), delta(0, "y"), otherRow}, []readmodel.Delta{v.delta(), v.delta(), v.delta()})
	}
}

func TestADeltaThatNothingFollowsStillArrives(t *testing.T) {
	hub := newHub(t, DefaultLimits)
	viewers := []*viewer{connect(t, hub, Peer{}), connect(t, hub, Peer{})}
	for _, v := range viewers {
		v.hold("s").Release()
	}
	for offset := range 20 {
		hub.Delta(delta(offset, "x"))
		for _, v := range viewers {
			require.Equal(t, delta(offset, "x"), v.delta())
		}
	}
}

func TestEveryViewerGetsExactlyTheText(t *testing.T) {
	hub := newHub(t, DefaultLimits)
	viewers := []*viewer{connect(t, hub, Peer{}), connect(t, hub, Peer{})}
	for _, v := range viewers {
		v.hold("s").Release()
	}
	var want strings.Builder
	for i := range 20_000 {
		text := strings.Repeat(string(rune(i%2000)), 1+i%50)
		hub.Delta(delta(want.Len(), text))
		want.WriteString(text)
	}
	for _, v := range viewers {
		var got strings.Builder
		for got.Len() < want.Len() {
			d := v.delta()
			require.Equal(t, got.Len(), d.Offset)
			got.WriteString(d.Text)
		}
		assert.True(t, want.String() == got.String())
	}
}

func TestAStalledViewerIsClosedAndOthersGoOn(t *testing.T) {
	limits := DefaultLimits
	limits.QueueBytes = 64 << 10
	hub := newHub(t, limits)
	stalled, healthy := connect(t, hub, Peer{}), connect(t, hub, Peer{})
	stalled.hold("s").Release()
	healthy.hold("s").Release()
	for !stalled.isClosing() {
		hub.Patch(bigPatch(100 << 10))
		require.Equal(t, MethodPatch, healthy.receive().Method)
	}
	assert.Equal(t, CloseTooSlow, stalled.closeCode())
	assert.Empty(t, healthy.heard())
}

func TestOneLargeReplyOrPatchIsNotSlowness(t *testing.T) {
	limits := DefaultLimits
	limits.QueueBytes = 1 << 10
	hub := newHub(t, limits)
	v := connect(t, hub, Peer{})
	sub := v.hold("s")
	hub.Patch(bigPatch(1 << 20))
	hub.Delta(delta(0, "x"))
	page, _ := jsonrpc.Call(0, "page", strings.Repeat("x", 8<<20))
	v.Reply(page)
	sub.Release()
	assert.Equal(t, []string{"page", MethodPatch, MethodDelta}, v.heard())
}

func TestEveryEndOfASubscriptionLeavesOnce(t *testing.T) {
	for name, end := range map[string]func(*Hub, *viewer){
		"unsubscribed": func(_ *Hub, v *viewer) { v.Unsubscribe("s") },
		"replaced":     func(_ *Hub, v *viewer) { v.hold("s").Drop() },
		"disconnected": func(_ *Hub, v *viewer) { _ = v.client.Close() },
		"removed":      func(h *Hub, _ *viewer) { h.Removed("s", "w") },
		"expelled":     func(h *Hub, _ *viewer) { h.Expel("u", "w") },
	} {
		t.Run(name, func(t *testing.T) {
			hub := newHub(t, DefaultLimits)
			v := connect(t, hub, Peer{UserID: "u"})
			sub, left := v.hold("s"), make(chan struct{})
			sub.OnEnd(func() { hub.Removed("another", "w"); close(left) }) // A second close would panic.
			sub.Release()
			end(hub, v)
			await(t, left)
			assert.Empty(t, hub.subscribersOf("s"))
		})
	}
}

func TestWatchersHearOnlyOfTheirWorkspaces(t *testing.T) {
	hub := newHub(t, DefaultLimits)
	member, admin := connect(t, hub, Peer{UserID: "u"}), connect(t, hub, Peer{UserID: "admin"})
	member.Watch()
	admin.Watch(EveryWorkspace)
	session := readmodel.Session{ID: "s", WorkspaceID: "w"}

	hub.Listed(session)
	assert.Empty(t, member.heard())
	hub.Admit("u", "w", "member")
	hub.Admit("admin", "w", "member")
	member.hold("s").Release()
	hub.Listed(session)
	hub.Removed("s", "w")
	hub.Expel("u", "w")
	hub.Listed(session)
	assert.Equal(t, []string{MethodListed, MethodRemoved}, member.heard())
	assert.Equal(t, []string{MethodListed, MethodListed, MethodRemoved, MethodListed}, admin.heard())
}

func TestAnInboxIsToldOfARoleOnlyWhenItHasChanged(t *testing.T) {
	hub := newHub(t, DefaultLimits)
	v := connect(t, hub, Peer{UserID: "u"})
	v.WatchInbox()
	v.Watch()
	for i, role := range []string{"member", "member", "approver", "approver"} {
		hub.Admit("u", "w", role)
		assert.Len(t, v.heard(), 1-i%2)
	}
	hub.Expel("u", "w")
	hub.Admit("u", "w", "approver")
	assert.Len(t, v.heard(), 2)
}

func TestASlowCallHoldsUpOnlyWhatMustFollowIt(t *testing.T) {
	v := connect(t, newHub(t, DefaultLimits), Peer{})
	v.call("ordered wait")
	v.call("ordered next")
	assert.Empty(t, v.heard())
	close(v.release)
	assert.Equal(t, []string{"ordered wait", "ordered next"}, []string{v.receive().Method, v.receive().Method})
}

func TestSubscriptionsAreBounded(t *testing.T) {
	limits := DefaultLimits
	limits.Subscriptions = 1
	v := connect(t, newHub(t, limits), Peer{})
	v.hold("s").Release()
	v.hold("s").Release()
	_, err := v.Subscribe("another", "w")
	assert.True(t, fault.Is(err, fault.RateLimited))
}

func TestAnOversizedFrameGetsAnErrorAndThenAClose(t *testing.T) {
	v := connect(t, newHub(t, DefaultLimits), Peer{})
	require.NoError(t, v.client.WriteMessage(websocket.TextMessage, make([]byte, 2*jsonrpc.MaxBytes)))
	assert.Contains(t, string(v.receive().Params), "too_large")
	assert.Equal(t, websocket.CloseMessageTooBig, v.closeCode())
}

func TestAPeerThatAnswersNoPingIsDropped(t *testing.T) {
	v := connect(t, newHub(t, DefaultLimits), Peer{})
	pings := make(chan struct{}, missedPings)
	v.client.SetPingHandler(func(string) error { pings <- struct{}{}; return nil })
	dropped := make(chan struct{})
	go func() { _, _, _ = v.client.ReadMessage(); close(dropped) }()
	for range missedPings {
		v.tick()
		await(t, pings)
	}
	v.tick()
	await(t, dropped)
}

func TestAPeerWhosePongsWaitBehindASlowUploadIsKept(t *testing.T) {
	v := connect(t, newHub(t, DefaultLimits), Peer{})
	upload, err := v.client.NextWriter(websocket.TextMessage)
	require.NoError(t, err)
	for range 2 * missedPings {
		v.tick()
		_, err := upload.Write([]byte(strings.Repeat(" ", 2*frameBytes)))
		require.NoError(t, err)
		require.Eventually(t, func() bool { return v.unanswered.Load() == 0 }, patience/6, time.Millisecond)
	}
	assert.False(t, v.isClosing())
}

func TestAPeerThatTalksButTakesNoFrameIsDropped(t *testing.T) {
	v := connect(t, newHub(t, DefaultLimits), Peer{})
	v.Reply(make([]byte, 64<<20))
	require.Eventually(t, func() bool {
		v.unanswered.Store(0)
		v.tick()
		return v.isClosing()
	}, patience, time.Microsecond)
}

func TestASocketEndsWithItsCredential(t *testing.T) {
	hub := newHub(t, DefaultLimits)
	revoked, kept := connect(t, hub, Peer{UserID: "u", CredentialID: "a"}), connect(t, hub, Peer{UserID: "u", CredentialID: "b"})
	hub.SignOut("u", "a")
	assert.Equal(t, CloseSignedOut, revoked.closeCode())
	assert.Empty(t, kept.heard())

	kept.mu.Lock()
	kept.peer.ExpiresAt = time.Now()
	kept.timer.Reset(kept.untilTick())
	kept.mu.Unlock()
	assert.Equal(t, CloseSignedOut, kept.closeCode())
}

func TestPublishingToNobodyAllocatesNothing(t *testing.T) {
	hub, patch := newHub(t, DefaultLimits), bigPatch(1)
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		hub.Delta(delta(0, "x"))
		hub.Patch(patch)
		hub.Listed(readmodel.Session{})
	}))
}
