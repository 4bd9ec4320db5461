package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gorilla/websocket"

	"keel/internal/model/scripted"
)

const codexConfig = `model = "scripted"
model_provider = "fake"
model_context_window = %d
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel = { exporter = "none", metrics_exporter = "none" }

[features]
apps = false
plugins = false
remote_plugin = false
plugin_sharing = false
api_key_model_discovery = false
model_catalog_lookup = false
daemon_auto_start = false
daemon_updates = false
in_app_updates = false

[model_providers.fake]
name = "fake"
base_url = "%s/v1"
wire_api = "responses"
`

// codex is OpenAI's app-server, with its sandbox on.
type codex struct {
	modules   string
	workspace string
	listeners

	mu      sync.Mutex
	conn    *websocket.Conn
	lastID  int
	replies sync.Map
	// loaded holds the threads that this run of the server has in memory.
	loaded sync.Map
}

type codexMessage struct {
	ID     int            `json:"id"`
	Method string         `json:"method"`
	Result jsontext.Value `json:"result"`
	Error  jsontext.Value `json:"error"`
	Params struct {
		ThreadID string `json:"threadId"`
		Delta    string `json:"delta"`
	} `json:"params"`
}

func (*codex) name() string { return "Codex" }

func (*codex) shell(command string) scripted.Call {
	return scripted.NewCall("exec_command", object{"cmd": command})
}

func (c *codex) start(ctx context.Context, s site) (*process, error) {
	binaries, _ := filepath.Glob(filepath.Join(c.modules, "@openai/codex-linux-*/vendor/*/bin/codex"))
	if len(binaries) == 0 {
		return nil, errors.New("@openai/codex is not installed there")
	}
	address, err := freeAddress()
	if err = errors.Join(err, writeFile(filepath.Join(s.home, ".codex/config.toml"), fmt.Sprintf(codexConfig, hugeWindow, s.modelURL))); err != nil {
		return nil, err
	}
	p, err := launch(ctx, s, nil, func() (err error) {
		c.conn, _, err = websocket.DefaultDialer.DialContext(ctx, "ws://"+address, nil) //nolint:bodyclose // an upgrade has none
		return err
	}, binaries[0], "app-server", "--listen", "ws://"+address)
	if err != nil {
		return p, err
	}
	c.workspace = s.workspace
	c.loaded.Clear()
	var reading sync.WaitGroup
	reading.Go(c.read)
	p.hangUp = func() {
		_ = c.conn.Close()
		reading.Wait()
	}
	if err := c.call(ctx, "initialize", object{"clientInfo": object{"name": "bench", "version": "1"}}, nil); err != nil {
		return p, err
	}
	if err := c.conn.WriteJSON(object{"method": "initialized"}); err != nil {
		return p, err
	}
	return p, c.call(ctx, "thread/list", object{"limit": 1}, nil)
}

func (c *codex) read() {
	for {
		_, frame, err := c.conn.ReadMessage()
		if err != nil {
			return
		}
		var m codexMessage
		_ = json.Unmarshal(frame, &m) // other notifications have other shapes
		switch m.Method {
		case "":
			if reply, ok := c.replies.LoadAndDelete(m.ID); ok {
				reply.(chan codexMessage) <- m
			}
		case "item/agentMessage/delta":
			c.delta(m.Params.ThreadID, m.Params.Delta)
		case "turn/completed":
			c.end(m.Params.ThreadID, nil)
		}
	}
}

func (c *codex) call(ctx context.Context, method string, params object, result any) error {
	reply := make(chan codexMessage, 1)
	c.mu.Lock()
	c.lastID++
	c.replies.Store(c.lastID, reply)
	err := c.conn.WriteJSON(object{"id": c.lastID, "method": method, "params": params})
	c.mu.Unlock()
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case m := <-reply:
		if m.Error != nil {
			return fmt.Errorf("%s: %s", method, m.Error)
		} else if result == nil {
			return nil
		}
		return json.Unmarshal(m.Result, result)
	}
}

func (c *codex) newSession(ctx context.Context) (string, error) {
	var started struct {
		Thread struct {
			ID string `json:"id"`
		} `json:"thread"`
	}
	err := c.call(ctx, "thread/start", object{"cwd": c.workspace, "approvalPolicy": "never", "sandbox": "workspace-write"}, &started)
	c.loaded.Store(started.Thread.ID, true)
	return started.Thread.ID, err
}

func (c *codex) turn(ctx context.Context, threadID, text string, hear func(string)) error {
	if _, loaded := c.loaded.LoadOrStore(threadID, true); !loaded {
		if err := c.call(ctx, "thread/resume", object{"threadId": threadID}, nil); err != nil {
			return err
		}
	}
	return c.during(ctx, threadID, hear, func() error {
		return c.call(ctx, "turn/start", object{"threadId": threadID, "input": []object{{"type": "text", "text": text}}}, nil)
	})
}

func (c *codex) load(ctx context.Context, threadID string, turns int) (int, error) {
	var loaded struct {
		Data   []struct{} `json:"data"`
		Thread struct {
			Turns []struct{} `json:"turns"`
		} `json:"thread"`
	}
	method, params := "thread/turns/list", object{"threadId": threadID, "limit": turns, "itemsView": "full"}
	if turns > 20 {
		method, params = "thread/resume", object{"threadId": threadID}
	}
	err := c.call(ctx, method, params, &loaded)
	return len(loaded.Data) + len(loaded.Thread.Turns), err
}
