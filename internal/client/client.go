// Package client speaks Keel's protocol over one WebSocket.
//
// A [Client] owns one goroutine, which reads the socket, so notifications
// arrive in the server's order. It does not reconnect; a [Remote] does.
package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gorilla/websocket"

	"keel/internal/jsonrpc"
)

// Notification is a message that the server sent of its own accord.
type Notification struct {
	Method string
	Params jsontext.Value
}

// Decode reads the params into v.
func (n Notification) Decode(v any) error { return json.Unmarshal(n.Params, v) }

// Client is a connection to a server. It is safe for concurrent use.
type Client struct {
	conn   *websocket.Conn
	notify func(Notification)
	done   chan struct{}
	err    error // set before done is closed

	writing sync.Mutex

	mu      sync.Mutex
	lastID  int64
	pending map[int64]chan *incoming
}

type incoming struct {
	ID     int64          `json:"id"`
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
	Result jsontext.Value `json:"result"`
	Error  *jsonrpc.Error `json:"error"`
}

var dialer = websocket.Dialer{Proxy: http.ProxyFromEnvironment, WriteBufferPool: &sync.Pool{}}

// Dial connects to the server at serverURL, such as http://127.0.0.1:7420.
//
// Notify, which may be nil, hears each notification and may keep it. No reply
// is read while it runs, so it must not wait for a call. A notification that
// follows a reply may be heard before the call that got the reply has returned.
func Dial(ctx context.Context, serverURL, token string, notify func(Notification)) (*Client, error) {
	url := "ws" + strings.TrimPrefix(strings.TrimRight(serverURL, "/"), "http") + "/api/v1/ws"
	conn, response, err := dialer.DialContext(ctx, url, http.Header{"Authorization": {"Bearer " + token}})
	if response != nil {
		defer response.Body.Close()
	}
	if err != nil {
		if response != nil {
			err = refusalIn(response)
		}
		return nil, fmt.Errorf("connect to %s: %w", serverURL, err)
	}
	c := &Client{conn: conn, notify: notify, done: make(chan struct{}), pending: map[int64]chan *incoming{}}
	go func() {
		c.err = c.read()
		_ = conn.Close()
		close(c.done)
	}()
	return c, nil
}

// Call makes a call and decodes its result, unless result is nil. A refusal is a *fault.Error.
func (c *Client) Call(ctx context.Context, method string, params, result any) error {
	replies := make(chan *incoming, 1)
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.pending[id] = replies
	c.mu.Unlock()
	defer c.take(id)

	request, err := jsonrpc.Call(id, method, params)
	if err != nil {
		return fmt.Errorf("encode %s: %w", method, err)
	}
	if len(request) > jsonrpc.MaxBytes {
		return jsonrpc.Oversized().Err.Fault() // The server would close the socket for it.
	}
	if err := c.write(ctx, request); err != nil {
		return fmt.Errorf("send %s: %w", method, err)
	}
	select {
	case reply := <-replies:
		return reply.decode(result)
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.done:
		if len(replies) > 0 {
			return (<-replies).decode(result)
		}
		return fmt.Errorf("%s got no reply: %w", method, c.err)
	}
}

func (c *Client) write(ctx context.Context, request []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	// Half a frame cannot be taken back, so giving up on a write ends the connection.
	if err := context.Cause(ctx); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = c.conn.Close() })()
	return c.conn.WriteMessage(websocket.TextMessage, request)
}

func (m *incoming) decode(result any) error {
	if m.Error != nil {
		return m.Error.Fault()
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(m.Result, result)
}

func (c *Client) take(id int64) chan *incoming {
	c.mu.Lock()
	defer c.mu.Unlock()
	replies := c.pending[id]
	delete(c.pending, id)
	return replies
}

func (c *Client) read() error {
	var frame bytes.Buffer
	for {
		_, reader, err := c.conn.NextReader()
		if err != nil {
			return err
		}
		frame.Reset()
		if _, err := frame.ReadFrom(reader); err != nil {
			return err
		}
		messages := make([]incoming, 1)
		var target any = &messages[0]
		if jsontext.Value(frame.Bytes()).Kind() == '[' {
			target = &messages
		}
		// Results and params are checked when they are decoded.
		if err := json.Unmarshal(frame.Bytes(), target, jsontext.AllowDuplicateNames(true)); err != nil {
			return fmt.Errorf("read a frame: %w", err)
		}
		for i := range messages {
			c.deliver(&messages[i])
		}
	}
}

func (c *Client) deliver(m *incoming) {
	if m.Method == "" {
		if replies := c.take(m.ID); replies != nil {
			replies <- m
		}
	} else if c.notify != nil {
		c.notify(Notification{m.Method, m.Params})
	}
}

// Done is closed when the connection has ended.
func (c *Client) Done() <-chan struct{} { return c.done }

// CloseCode waits for the connection to end and returns the server's close code, or 0 if it sent none.
func (c *Client) CloseCode() int {
	<-c.done
	if closed, ok := errors.AsType[*websocket.CloseError](c.err); ok && closed.Code != websocket.CloseAbnormalClosure {
		return closed.Code
	}
	return 0
}

// Close ends the connection and waits for the last notification to be heard.
func (c *Client) Close() {
	_ = c.conn.Close()
	<-c.done
}
