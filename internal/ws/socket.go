package ws

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"keel/internal/jsonrpc"
	"keel/internal/limit"
)

// Peer says whose socket it is.
type Peer struct {
	UserID, CredentialID string
	Admin                bool
	// ExpiresAt, if set, is when the credential ends, and the socket with it.
	ExpiresAt time.Time
}

// Handler serves the requests of a socket.
type Handler interface {
	// Ordered reports whether calls of a method must take effect in the order
	// in which they were sent. All other calls run side by side.
	Ordered(method string) bool
	// Handle makes one call and passes its reply, if any, to [Socket.Reply].
	// Its context outlives the connection: what a client sent before it left is still done.
	Handle(ctx context.Context, socket *Socket, request jsonrpc.Request)
}

// Socket is one client's connection.
type Socket struct {
	hub    *Hub
	conn   *websocket.Conn
	peer   Peer
	share  *limit.Share
	cancel context.CancelFunc
	// calls are the handlers in flight; tasks are the writer and the leave callbacks.
	calls, tasks sync.WaitGroup
	// unanswered counts the pings since the peer was last heard.
	unanswered atomic.Int32
	// ticksToWrite counts down while a frame is written. A deadline would cost a timer for every frame.
	ticksToWrite atomic.Int32
	// inbox is set by WatchInbox.
	inbox atomic.Bool

	// Guarded by the hub's lock.
	subscriptions map[string]*Subscription
	watched       map[string]bool   // nil until Watch
	roles         map[string]string // by watched workspace, as of the last Admit

	mu      sync.Mutex
	drained sync.Cond // signals that the queue was emptied
	queue   queue
	timer   *time.Timer // the next ping or, once closing, the end of patience
	pingDue bool
	// writing is set while the writer runs or is about to; gathering, while the socket is in the hub's gathering.
	writing, gathering bool
	closing            *closure
}

var upgrader = websocket.Upgrader{
	HandshakeTimeout: 10 * time.Second,
	ReadBufferSize:   1 << 10,
	WriteBufferPool:  &sync.Pool{},
	CheckOrigin:      func(*http.Request) bool { return true }, // The caller's duty.
}

// Accept upgrades a request whose origin and credentials have been checked, and
// serves the socket in the background so that the HTTP server's memory for the
// request is freed. If the upgrade fails, the client has been told why.
// An error means that there is no room for the socket, and is the caller's to send.
func (h *Hub) Accept(w http.ResponseWriter, r *http.Request, peer Peer, share *limit.Share, handler Handler) error {
	leave, err := share.Connect()
	if err != nil {
		return err
	}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		leave()
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &Socket{hub: h, conn: conn, peer: peer, share: share, cancel: cancel}
	s.drained.L = &s.mu
	s.ticksToWrite.Store(notWriting)
	conn.SetPongHandler(func(string) error { s.unanswered.Store(0); return nil })

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stopped {
		s.abort()
		leave()
		return nil
	}
	s.mu.Lock()
	s.timer = time.AfterFunc(s.untilTick(), s.tick)
	s.mu.Unlock()
	h.sockets.add(peer.UserID, s)
	if h.status != (ServerStatus{}) {
		s.notify(h.encode(MethodStatus, h.status))
	}
	h.serving.Go(func() {
		defer leave()
		s.read(ctx, handler)
		s.finish()
	})
	return nil
}

// finish waits for everything that the socket started, and forgets it.
func (s *Socket) finish() {
	s.close(gone)
	_ = s.conn.Close()
	s.calls.Wait()
	s.cancel()

	s.hub.mu.Lock()
	s.unwatchAll()
	for _, sub := range s.subscriptions {
		sub.end()
	}
	s.hub.sockets.remove(s.peer.UserID, s)
	s.hub.mu.Unlock()

	s.tasks.Wait()
	s.timer.Stop()
}

// abort cuts the connection and cancels its calls.
func (s *Socket) abort() {
	s.cancel()
	_ = s.conn.Close()
}

// tick pings the peer, or gives up on it.
func (s *Socket) tick() {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closing != nil || s.unanswered.Add(1) > missedPings || s.ticksToWrite.Add(-1) < 0:
		s.closeLocked(gone)
		_ = s.conn.Close()
	case !s.peer.ExpiresAt.IsZero() && !time.Now().Before(s.peer.ExpiresAt):
		s.closeLocked(signedOut)
	default:
		s.pingDue = true
		s.wake()
		s.timer.Reset(s.untilTick())
	}
}

func (s *Socket) untilTick() time.Duration {
	if s.peer.ExpiresAt.IsZero() {
		return s.hub.limits.PingInterval
	}
	return min(s.hub.limits.PingInterval, time.Until(s.peer.ExpiresAt))
}
