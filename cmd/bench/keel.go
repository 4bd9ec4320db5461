package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"keel/internal/client"
	"keel/internal/model"
	"keel/internal/model/scripted"
	"keel/internal/readmodel"
)

const (
	adminToken = "the-benchmarks-admin-token"
	// hugeWindow keeps every subject from compacting.
	hugeWindow = 100_000_000
)

type object = map[string]any

// keel is the server as shipped: its own Postgres with durable commits, the sandbox, authentication and the trace.
type keel struct {
	binary string
	env    []string
	// api is that of new sessions; it is openai-chat if empty.
	api model.API

	url         string
	metricsURL  string
	site        site
	workspaceID string
	connections map[model.API]string
	conn        *client.Client
	listeners
	// sockets holds the connection on which each session is followed.
	sockets sync.Map
	// ownSockets gives each session a connection of its own.
	ownSockets bool
}

func (*keel) name() string { return "Keel" }

func (*keel) shell(command string) scripted.Call {
	return scripted.NewCall("Bash", object{"command": command})
}

func (k *keel) start(ctx context.Context, s site) (*process, error) {
	address, err := freeAddress()
	metrics, metricsErr := freeAddress()
	if err := errors.Join(err, metricsErr); err != nil {
		return nil, err
	}
	k.url, k.metricsURL = "http://"+address, "http://"+metrics+"/metrics"
	p, err := launch(ctx, s, append([]string{"KEEL_ADMIN_TOKEN=" + adminToken}, k.env...), func() (err error) {
		k.conn, err = k.dial(ctx)
		return err
	}, k.binary, "serve", "--listen", address, "--metrics-listen", metrics, "--data-dir", filepath.Join(s.home, "keel"))
	if err != nil {
		return p, err
	}
	p.hangUp = func() {
		k.conn.Close()
		k.leaveAll()
	}
	if k.site == s {
		return p, k.conn.Call(ctx, "session.list", object{"limit": 1}, nil)
	}
	k.site, k.connections, k.ownSockets = s, map[model.API]string{}, false
	k.workspaceID, err = k.create(ctx, "workspace.create", object{"name": "Project", "path": s.workspace})
	for _, api := range model.APIs {
		if err == nil {
			k.connections[api], err = k.create(ctx, "connection.create", object{
				"name": string(api), "api": api, "baseUrl": scripted.Connection(api, s.modelURL).BaseURL, "apiKey": "key", "contextWindow": hugeWindow,
			})
		}
	}
	return p, err
}

func (k *keel) dial(ctx context.Context) (*client.Client, error) {
	return client.Dial(ctx, k.url, adminToken, func(n client.Notification) {
		var heard struct {
			SessionID string `json:"sessionId"`
			Kind      string `json:"kind"`
			Text      string `json:"text"`
			Turns     []struct {
				Status         readmodel.TurnStatus `json:"status"`
				FailureMessage string               `json:"failureMessage"`
			} `json:"turns"`
		}
		if err := n.Decode(&heard); err != nil {
			panic(err)
		}
		if n.Method == "session.delta" && heard.Kind == string(readmodel.RowAssistant) {
			k.delta(heard.SessionID, heard.Text)
		}
		for _, turn := range heard.Turns {
			switch turn.Status {
			case readmodel.TurnRunning:
			case readmodel.TurnCompleted, readmodel.TurnWaiting:
				k.end(heard.SessionID, nil)
			default:
				k.end(heard.SessionID, fmt.Errorf("the turn is %s: %s", turn.Status, turn.FailureMessage))
			}
		}
	})
}

// metric returns a gauge that has no labels.
func (k *keel) metric(ctx context.Context, name string) (float64, error) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, k.metricsURL, nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), "\n"+name+" ")
	value, _, _ := strings.Cut(rest, "\n")
	return strconv.ParseFloat(value, 64)
}

func (k *keel) create(ctx context.Context, method string, params object) (string, error) {
	var created struct {
		ID string `json:"id"`
	}
	err := k.conn.Call(ctx, method, params, &created)
	return created.ID, err
}

func (k *keel) newSession(ctx context.Context) (string, error) {
	id, err := k.create(ctx, "session.create", object{
		"workspaceId": k.workspaceID, "connectionId": k.connections[cmp.Or(k.api, model.OpenAIChat)], "model": scripted.ModelID,
	})
	if err == nil {
		_, err = k.follow(ctx, id)
	}
	return id, err
}

func (k *keel) follow(ctx context.Context, sessionID string) (conn *client.Client, err error) {
	if known, ok := k.sockets.Load(sessionID); ok {
		return known.(*client.Client), nil
	}
	if conn = k.conn; k.ownSockets {
		if conn, err = k.dial(ctx); err != nil {
			return nil, err
		}
	}
	k.sockets.Store(sessionID, conn)
	return conn, conn.Call(ctx, "session.subscribe", object{"sessionId": sessionID}, nil)
}

// leaveAll closes the sockets that sessions have to themselves.
func (k *keel) leaveAll() {
	for _, conn := range k.sockets.Range {
		if conn != k.conn {
			conn.(*client.Client).Close()
		}
	}
	k.sockets.Clear()
}

func (k *keel) turn(ctx context.Context, sessionID, text string, hear func(string)) error {
	conn, err := k.follow(ctx, sessionID)
	if err != nil {
		return err
	}
	return k.during(ctx, sessionID, hear, func() error {
		return conn.Call(ctx, "turn.send", object{"sessionId": sessionID, "text": text, "clientId": rand.Text()}, nil)
	})
}

func (k *keel) load(ctx context.Context, sessionID string, turns int) (got int, err error) {
	for before := new(""); before != nil && got < turns && err == nil; {
		var view struct {
			Turns  []struct{} `json:"turns"`
			Before *string    `json:"before"`
		}
		err = k.conn.Call(ctx, "session.view", object{"sessionId": sessionID, "limit": turns - got, "before": *before}, &view)
		got, before = got+len(view.Turns), view.Before
	}
	return got, err
}
