package egress

import (
	"net"

	"golang.org/x/net/netutil"
)

// maxConnections bounds the sockets that one listener can make the server hold.
const maxConnections = 256

// limit bounds a listener's connections. One goroutine accepts from the result.
func limit(listener net.Listener) net.Listener {
	inner := &remembering{Listener: listener}
	return limited{netutil.LimitListener(inner, maxConnections), inner}
}

// limited gives its connections back the CloseWrite that netutil hides.
type limited struct {
	net.Listener
	inner *remembering
}

func (l limited) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return halfClosable{conn, l.inner.last}, nil
}

type remembering struct {
	net.Listener
	last net.Conn
}

func (l *remembering) Accept() (_ net.Conn, err error) {
	l.last, err = l.Listener.Accept()
	return l.last, err
}

type halfClosable struct {
	net.Conn
	socket net.Conn
}

func (c halfClosable) CloseWrite() error { return closeWrite(c.socket) }
