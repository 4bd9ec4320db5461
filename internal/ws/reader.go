package ws

import (
	"context"
	"io"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"keel/internal/jsonrpc"
	"keel/internal/limit"
)

// callBytes bounds the params of a socket's calls in flight.
const callBytes = 2 * jsonrpc.MaxBytes

// reader is the state of the goroutine that reads a socket. Whenever a limit is
// reached it stops reading, which holds back that client alone.
type reader struct {
	*Socket
	handler     Handler
	budget      *semaphore.Weighted
	lastOrdered chan struct{}
}

// frame keeps its room until the reader and the last of its calls are done with it.
type frame struct {
	requests []jsonrpc.Request
	room     limit.Reservation
	users    atomic.Int32
}

func (f *frame) done() {
	if f.users.Add(-1) == 0 {
		f.room.Release()
	}
}

// read starts a call for each request until the connection ends.
func (s *Socket) read(ctx context.Context, handler Handler) {
	r := reader{Socket: s, handler: handler, budget: semaphore.NewWeighted(callBytes)}
	s.conn.SetPingHandler(r.paced(ctx, s.conn.PingHandler()))
	s.conn.SetPongHandler(r.paced(ctx, s.conn.PongHandler()))
	for {
		f, err := r.next(ctx)
		for i := 0; err == nil && i < len(f.requests); i++ {
			err = r.start(ctx, f, f.requests[i])
		}
		if f.done(); err != nil {
			return
		}
	}
}

// paced counts a ping or a pong as a call.
func (r *reader) paced(ctx context.Context, handle func(string) error) func(string) error {
	return func(data string) error {
		if err := r.share.Count(ctx); err != nil {
			return err
		}
		return handle(data)
	}
}

// next reads one frame. A closing socket is still read, and what it says is
// discarded: closing with unread input would reset the connection, and the
// peer would never learn why.
func (r *reader) next(ctx context.Context) (*frame, error) {
	f := &frame{}
	f.users.Store(1)
	_, content, err := r.conn.NextReader()
	if err != nil || r.isClosing() {
		return f, err
	}
	r.unanswered.Store(0)
	var data []byte
	switch data, f.room, err = r.share.Read(ctx, &upload{from: content, socket: r.Socket}, jsonrpc.MaxBytes+1); {
	case err != nil:
	case len(data) > jsonrpc.MaxBytes:
		r.handler.Handle(ctx, r.Socket, jsonrpc.Oversized())
		r.close(tooLarge)
	default:
		err = r.share.Digest(ctx, len(data), func() { f.requests, _ = jsonrpc.Decode(data) })
	}
	return f, err
}

// upload counts each frameBytes of a long frame as a pong, since the real ones wait behind it.
type upload struct {
	from   io.Reader
	socket *Socket
	bytes  int
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.from.Read(p)
	if u.bytes += n; u.bytes >= frameBytes {
		u.bytes = 0
		u.socket.unanswered.Store(0)
	}
	return n, err
}

func (r *reader) start(ctx context.Context, f *frame, request jsonrpc.Request) error {
	// Each call takes at least an equal part, so one bound covers number and size.
	weight := int64(max(callBytes/r.hub.limits.Calls, len(request.ID)+len(request.Method)+len(request.Params)))
	if err := r.budget.Acquire(ctx, weight); err != nil {
		return err
	}
	if err := r.share.Pace(ctx); err != nil {
		return err
	}
	r.unanswered.Store(0) // Its pongs are behind the calls that it is made to wait with.
	var after, done chan struct{}
	if r.handler.Ordered(request.Method) {
		after, done = r.lastOrdered, make(chan struct{})
		r.lastOrdered = done
	}
	f.users.Add(1)
	r.calls.Go(func() {
		defer r.budget.Release(weight)
		defer f.done()
		if done != nil {
			defer close(done)
		}
		if after != nil {
			<-after
		}
		r.handler.Handle(ctx, r.Socket, request)
	})
	return nil
}
