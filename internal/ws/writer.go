package ws

import (
	"math"
	"sync"

	"github.com/gorilla/websocket"
)

// Reply queues the reply to a call. It waits while earlier replies fill their
// allowance, which holds back only the client that does not read them.
func (s *Socket) Reply(data []byte) {
	s.share.Unsent(len(data))
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.closing == nil && s.queue.replyBytes > s.hub.limits.QueueBytes {
		s.drained.Wait()
	}
	if s.closing == nil {
		s.queue.reply(data)
		s.wake()
	} else {
		s.share.Unsent(-len(data))
	}
}

func (s *Socket) notify(m message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.enqueue(&s.queue, m)
}

// enqueue adds a notification to the socket's queue or to a held one. A socket
// that cannot be given it is closed, so no client sees a gap. It needs s.mu.
func (s *Socket) enqueue(q *queue, m message) {
	switch {
	case s.closing != nil:
	case m.data == nil:
		s.closeLocked(broken)
	case q.backlog() > s.hub.limits.QueueBytes:
		s.closeLocked(tooSlow)
	default:
		q.notify(m)
		switch {
		case q != &s.queue:
		case m.span.start > 0 && q.bytes < gatherBytes:
			s.wakeSoon()
		default:
			s.wake()
		}
	}
}

// close starts the closing handshake. The first reason stands.
func (s *Socket) close(reason *closure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeLocked(reason)
}

func (s *Socket) closeLocked(reason *closure) {
	if s.closing != nil {
		return
	}
	s.closing = reason
	if !reason.flush {
		s.dropQueue()
	}
	s.drained.Broadcast()
	s.timer.Reset(closeTimeout)
	s.wake()
}

// dropQueue needs s.mu.
func (s *Socket) dropQueue() {
	s.share.Unsent(-s.queue.replyBytes)
	s.queue = queue{}
}

func (s *Socket) isClosing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closing != nil
}

// wake starts the socket's one writer unless it is running. It needs s.mu.
func (s *Socket) wake() {
	if !s.writing {
		s.writing = true
		s.hub.crew.serve(s)
	}
}

// write sends until the queue is empty. After the close frame or a failure it
// leaves s.writing set, so that no writer starts again.
func (s *Socket) write() {
	var sent []message
	for {
		s.mu.Lock()
		messages, replyBytes, ping, closing := s.queue.messages, s.queue.replyBytes, s.pingDue, s.closing
		if len(messages) == 0 && !ping && closing == nil {
			s.writing = false
			if sent != nil {
				s.queue.messages = sent
			}
			s.mu.Unlock()
			return
		}
		s.queue, s.pingDue = queue{}, false
		s.drained.Broadcast()
		s.mu.Unlock()

		err := s.send(messages, ping, closing)
		if s.share.Unsent(-replyBytes); err != nil {
			s.mu.Lock()
			s.closeLocked(gone)
			s.dropQueue() // An earlier reason may have kept it.
			s.mu.Unlock()
			_ = s.conn.Close()
			return
		}
		if closing != nil {
			return
		}
		sent = reusable(messages)
	}
}

// reusable empties a short slice for the next messages, and lets a long one go.
func reusable(messages []message) []message {
	const short = 4
	if cap(messages) > short {
		return nil
	}
	clear(messages)
	return messages[:0]
}

func (s *Socket) send(messages []message, ping bool, closing *closure) error {
	if ping {
		if err := s.writeFrame(websocket.PingMessage, nil); err != nil {
			return err
		}
	}
	for len(messages) > 0 {
		n := fitting(messages)
		if err := s.writeMessages(messages[:n]); err != nil {
			return err
		}
		messages = messages[n:]
	}
	if closing != nil {
		return s.writeFrame(websocket.CloseMessage, websocket.FormatCloseMessage(closing.code, closing.text))
	}
	return nil
}

// fitting counts the messages that go into the next frame: at least one.
func fitting(messages []message) int {
	size := 0
	for i := range messages {
		if size += len(messages[i].data); size > frameBytes {
			return max(i, 1)
		}
	}
	return len(messages)
}

// notWriting is more ticks than any socket lives.
const notWriting = math.MaxInt32

var frames = sync.Pool{New: func() any { return new([]byte) }}

func (s *Socket) writeMessages(messages []message) error {
	if len(messages) == 1 {
		return s.writeFrame(websocket.TextMessage, messages[0].data)
	}
	buffer, _ := frames.Get().(*[]byte)
	defer frames.Put(buffer)
	frame := (*buffer)[:0]
	for i := range messages {
		frame = append(append(frame, ','), messages[i].data...)
	}
	frame[0] = '['
	*buffer = append(frame, ']')
	return s.writeFrame(websocket.TextMessage, *buffer)
}

func (s *Socket) writeFrame(kind int, data []byte) error {
	s.ticksToWrite.Store(int32(writeTicks * (1 + len(data)/frameBytes)))
	defer s.ticksToWrite.Store(notWriting)
	return s.conn.WriteMessage(kind, data)
}
