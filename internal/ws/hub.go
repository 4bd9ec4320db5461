// Package ws owns the WebSocket connections of one node: who is subscribed to
// what, and the queue in front of each socket.
//
// It guarantees that:
//   - publishing never waits for a socket, and encodes once however many listen;
//   - a subscriber gets a session's notifications in the order of publication,
//     with none missing, or else its socket is closed with [CloseTooSlow];
//   - a subscription sends nothing before the reply to the call that made it;
//   - every queue is bounded in bytes;
//   - an idle socket costs one goroutine and no write buffer.
//
// Lock order: Hub.mu, Socket.mu, then crew.mu or gathering.mu. No callback but that of [Hub.OnPresence] runs under any.
package ws

import (
	"context"
	"log/slog"
	"sync"

	"keel/internal/jsonrpc"
	"keel/internal/readmodel"
)

// The notifications that the hub sends.
const (
	MethodPatch   = "session.patch"
	MethodDelta   = "session.delta"
	MethodRetry   = "session.retry"
	MethodListed  = "session.listed"
	MethodRemoved = "session.removed"
)

// SessionListed carries a session that is new, or whose entry in a list has changed.
type SessionListed struct {
	Session readmodel.Session `json:"session"`
}

// SessionRemoved names a session that was deleted, or that the caller may no longer see.
type SessionRemoved struct {
	SessionID string `json:"sessionId"`
}

// EveryWorkspace stands for all workspaces, present and future, in [Socket.Watch].
const EveryWorkspace = "*"

// Hub fans notifications out to sockets. It is safe for concurrent use.
type Hub struct {
	log       *slog.Logger
	limits    Limits
	serving   sync.WaitGroup
	crew      crew
	gathering gathering

	mu            sync.RWMutex
	stopped       bool
	status        ServerStatus
	elsewhere     map[string][]string // the users on other nodes, by session
	tellWaitEnded func(workspaceID, sessionID string)
	tellPresence  func(sessionID string, userIDs []string)
	sockets       index[*Socket]       // by user
	subscribers   index[*Subscription] // by session
	watchers      index[*Socket]       // by workspace
}

// NewHub returns a hub without sockets.
func NewHub(log *slog.Logger, limits Limits) *Hub {
	h := &Hub{
		log: log, limits: limits, elsewhere: map[string][]string{},
		tellPresence: func(string, []string) {}, tellWaitEnded: func(_, _ string) {},
		sockets: index[*Socket]{}, subscribers: index[*Subscription]{}, watchers: index[*Socket]{},
	}
	h.crew.members = &h.serving
	return h
}

// Patch sends a patch to its session's subscribers.
func (h *Hub) Patch(patch readmodel.Patch) {
	if to := h.subscribersOf(patch.SessionID); len(to) > 0 {
		broadcast(to, h.encode(MethodPatch, patch))
	}
	if endsWait(patch) {
		h.waitEnded(patch.Session.WorkspaceID, patch.SessionID)
	}
}

// Delta sends a delta to its session's subscribers.
func (h *Hub) Delta(delta readmodel.Delta) {
	if to := h.subscribersOf(delta.SessionID); len(to) > 0 {
		broadcast(to, encodeDelta(delta))
	}
}

// Retry tells a session's subscribers that a model request will be made again.
func (h *Hub) Retry(retry readmodel.Retry) {
	if to := h.subscribersOf(retry.SessionID); len(to) > 0 {
		broadcast(to, h.encode(MethodRetry, retry))
	}
}

// Listed sends a session's new list entry to those who watch its workspace.
func (h *Hub) Listed(session readmodel.Session) {
	if session.Status == readmodel.SessionWaiting {
		h.InboxChanged(session.WorkspaceID, session.ID)
	}
	h.mu.RLock()
	some, all := h.watchers[session.WorkspaceID], h.watchers[EveryWorkspace]
	h.mu.RUnlock()
	if len(some)+len(all) == 0 {
		return
	}
	m := h.encode(MethodListed, SessionListed{session})
	for _, watchers := range [][]*Socket{some, all} {
		for _, s := range watchers {
			s.notify(m)
		}
	}
}

// Removed tells a session's subscribers and watchers, once each, that it is
// gone, and ends its subscriptions.
func (h *Hub) Removed(sessionID, workspaceID string) {
	m := h.encode(MethodRemoved, SessionRemoved{sessionID})
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, watchers := range [][]*Socket{h.watchers[workspaceID], h.watchers[EveryWorkspace]} {
		for _, s := range watchers {
			if sub := s.subscriptions[sessionID]; sub == nil || !sub.attached {
				s.notify(m)
			}
		}
	}
	h.tellInboxes(InboxChanged{workspaceID, sessionID}, h.watchers[workspaceID], h.watchers[EveryWorkspace])
	subscribers := h.subscribers[sessionID]
	delete(h.subscribers, sessionID) // all at once, so that none is told of the others' leaving
	for _, sub := range subscribers {
		sub.notify(m)
		sub.end()
	}
}

// Admit adds a workspace to what a user's watching sockets hear about. An inbox
// is listed again only if the user's role there is news to its socket.
func (h *Hub) Admit(userID, workspaceID, role string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.sockets[userID] {
		if s.watched != nil && !s.watched[EveryWorkspace] {
			s.watch(workspaceID)
			if s.roles[workspaceID] != role {
				s.roles[workspaceID] = role
				h.tellInboxes(InboxChanged{WorkspaceID: workspaceID}, []*Socket{s})
			}
		}
	}
}

// Expel stops a user's sockets from hearing about a workspace. Each
// subscription there ends with session.removed.
func (h *Hub) Expel(userID, workspaceID string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.tellInboxes(InboxChanged{WorkspaceID: workspaceID}, h.sockets[userID])
	for _, s := range h.sockets[userID] {
		s.unwatch(workspaceID)
		for _, sub := range s.subscriptions {
			if sub.workspaceID == workspaceID {
				sub.notify(h.encode(MethodRemoved, SessionRemoved{sub.sessionID}))
				sub.end()
			}
		}
	}
}

// SignOut closes the sockets that a user opened with a credential, or all of
// the user's sockets if credentialID is empty.
func (h *Hub) SignOut(userID, credentialID string) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, s := range h.sockets[userID] {
		if credentialID == "" || s.peer.CredentialID == credentialID {
			s.close(signedOut)
		}
	}
}

// Shutdown asks every client to come back later, cuts off those that are still
// connected when ctx is done, and waits for all calls in flight.
func (h *Hub) Shutdown(ctx context.Context) {
	h.mu.Lock()
	h.stopped = true
	h.mu.Unlock()
	h.each(func(s *Socket) { s.close(restarting) })
	defer context.AfterFunc(ctx, func() { h.each((*Socket).abort) })()
	h.serving.Wait()
}

func (h *Hub) each(do func(*Socket)) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, sockets := range h.sockets {
		for _, s := range sockets {
			do(s)
		}
	}
}

func (h *Hub) subscribersOf(sessionID string) []*Subscription {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.subscribers[sessionID]
}

func broadcast(to []*Subscription, m message) {
	for _, sub := range to {
		sub.notify(m)
	}
}

// encode returns a message without data if it fails; see [Socket.enqueue].
func (h *Hub) encode(method string, params any) message {
	data, err := jsonrpc.Call(0, method, params)
	if err != nil {
		h.log.Error("cannot encode a notification", "method", method, "error", err)
		return message{}
	}
	return message{data: data}
}
