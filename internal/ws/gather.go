package ws

import (
	"sync"
	"time"
)

// A delta waits for company for a third of a screen's frame, or until there is
// enough to send. That saves a busy node most of its wake-ups and many of its writes.
const (
	gatherFor   = 5 * time.Millisecond
	gatherBytes = 16 << 10
)

// gathering holds the sockets whose queues have nothing but deltas that go on with
// a row. Any other message, a row's first delta too, sends its queue at once.
type gathering struct {
	mu      sync.Mutex
	sockets []*Socket
}

// wakeSoon has the socket's writer run within gatherFor. It needs s.mu.
func (s *Socket) wakeSoon() {
	if s.writing || s.gathering {
		return
	}
	s.gathering = true
	g := &s.hub.gathering
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.sockets = append(g.sockets, s); len(g.sockets) == 1 {
		time.AfterFunc(gatherFor, g.end)
	}
}

func (g *gathering) end() {
	g.mu.Lock()
	sockets := g.sockets
	g.sockets = nil
	g.mu.Unlock()
	for _, s := range sockets {
		s.mu.Lock()
		if s.gathering = false; len(s.queue.messages) > 0 {
			s.wake()
		}
		s.mu.Unlock()
	}
}
