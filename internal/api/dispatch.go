package api

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"keel/internal/auth"
	"keel/internal/fault"
	"keel/internal/headroom"
	"keel/internal/jsonrpc"
	"keel/internal/ws"
)

// serve makes one call, in its caller's turn. The reply is nil for a notification.
func (a *API) serve(ctx context.Context, c *Call, request jsonrpc.Request) (reply []byte, ok bool) {
	// Only a call that is given up gets no turn, and its context then fails it.
	turn, _ := a.Gate.Of(c.User.ID).Work(ctx, len(request.Params))
	defer func() { turn.Done(len(reply)) }()
	result, failure := a.call(ctx, c, request)
	if request.ID == nil {
		return nil, failure == nil
	}
	var err error
	if failure == nil {
		if reply, err = jsonrpc.Result(request.ID, result); err == nil {
			return reply, true
		}
	} else if reply, err = jsonrpc.Failure(request.ID, failure); err == nil {
		return reply, false
	}
	// This one holds only plain text, so it encodes.
	reply, _ = jsonrpc.Failure(request.ID, a.failure(ctx, c, request.Method, fmt.Errorf("encode the reply: %w", err)))
	return reply, false
}

func (a *API) call(ctx context.Context, c *Call, request jsonrpc.Request) (result any, failure *jsonrpc.Error) {
	m := a.table[request.Method]
	switch {
	case request.Err != nil:
		return nil, request.Err
	case m == nil:
		return nil, jsonrpc.NewError(jsonrpc.CodeMethodNotFound,
			fault.New(fault.NotFound, "there is no method %.80q; rpc.discover lists them all", request.Method))
	case m.socketOnly && c.socket == nil:
		return nil, jsonrpc.NewError(jsonrpc.CodeInvalidRequest,
			fault.New(fault.Invalid, "%s needs the WebSocket at /api/v1/ws", m.name))
	}
	began := time.Now()
	defer func() {
		a.Meter.Called(m.name, time.Since(began))
		if cause := recover(); cause != nil {
			failure = a.failure(ctx, c, m.name, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
	}()
	result, err := a.invoke(ctx, c, m, request)
	if err != nil {
		return nil, a.failure(ctx, c, m.name, err)
	}
	return result, nil
}

func (a *API) invoke(ctx context.Context, c *Call, m *method, request jsonrpc.Request) (any, error) {
	if !m.inMemory {
		if err := a.needDatabase(); err != nil {
			return nil, err
		}
	}
	if m.socketOnly {
		a.access.RLock()
		defer a.access.RUnlock()
	}
	return m.invoke(ctx, a, c, request.Params)
}

func (a *API) failure(ctx context.Context, c *Call, method string, err error) *jsonrpc.Error {
	switch refusal := a.translate(ctx, method, c.Session.ID, err); refusal.Code {
	case fault.Invalid:
		return jsonrpc.NewError(jsonrpc.CodeInvalidParams, refusal)
	case fault.Unavailable:
		return jsonrpc.NewError(jsonrpc.CodeInternal, refusal)
	default:
		return jsonrpc.NewError(jsonrpc.CodeRefused, refusal)
	}
}

// translate returns what a client may know of an error, and logs the rest.
func (a *API) translate(ctx context.Context, doing, sessionID string, err error) (refusal *fault.Error) {
	defer func() { a.Meter.Refused(string(refusal.Code)) }()
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return refusal
	}
	if ctx.Err() == nil {
		a.Log.Error("a call failed", "call", doing, "session", sessionID, "error", err)
	}
	if status := a.Health.Status(err); status.Trouble != "" {
		return troubled(status)
	}
	return fault.New(fault.Unavailable, "the server could not do this; try again, and see its log if it keeps failing")
}

// socketHandler serves the calls of one socket.
type socketHandler struct {
	api  *API
	user auth.Principal
}

func (h *socketHandler) Ordered(name string) bool {
	m := h.api.table[name]
	return m != nil && m.socketOnly
}

func (h *socketHandler) Handle(ctx context.Context, socket *ws.Socket, request jsonrpc.Request) {
	headroom.Stack()
	c := &Call{User: h.user, socket: socket}
	reply, ok := h.api.serve(ctx, c, request)
	if reply != nil {
		socket.Reply(reply)
	}
	switch {
	case c.held == nil:
	case ok:
		c.held.Release()
	default:
		c.held.Drop()
	}
}
