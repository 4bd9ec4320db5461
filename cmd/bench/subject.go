package main

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"keel/internal/model/scripted"
)

// subject is an agent server, driven as its own clients drive it.
type subject interface {
	name() string
	// start returns once the server is ready. Started again on the same site, it has its
	// old sessions, and has listed the latest.
	start(ctx context.Context, s site) (*process, error)
	newSession(ctx context.Context) (id string, err error)
	// turn returns once the turn is complete. It passes on the text as it streams.
	turn(ctx context.Context, sessionID, text string, hear func(delta string)) error
	// load fetches a session's newest turns and returns how many came.
	load(ctx context.Context, sessionID string, turns int) (int, error)
	shell(command string) scripted.Call
}

// site is where a subject lives.
type site struct{ home, workspace, modelURL string }

type fakeModel struct {
	*httptest.Server
	responder atomic.Pointer[scripted.Responder]
}

func startModel() *fakeModel {
	m := &fakeModel{}
	server := scripted.New(func(req *scripted.Request) scripted.Reply { return (*m.responder.Load())(req) })
	server.SkipParsing = true
	m.Server = httptest.NewServer(server)
	return m
}

func (m *fakeModel) respond(r scripted.Responder) { m.responder.Store(&r) }

// trial is one workload on one freshly started subject.
type trial struct {
	subject
	options
	model   *fakeModel
	results *table
	site    site
	process *process
}

func (t *trial) perform(ctx context.Context, scratch string, w workload) (err error) {
	dir := filepath.Join(scratch, w.name+"-"+t.name())
	t.site = site{home: filepath.Join(dir, "home"), workspace: filepath.Join(dir, "project"), modelURL: t.model.URL}
	if err := errors.Join(os.MkdirAll(t.site.home, 0o700), os.MkdirAll(t.site.workspace, 0o700)); err != nil {
		return err
	}
	defer func() { t.process.stop() }()
	if !w.serverless {
		if err := t.restart(ctx); err != nil {
			return err
		}
	}
	return w.do(ctx, t)
}

func (t *trial) restart(ctx context.Context) (err error) {
	t.process.stop()
	t.process, err = t.start(ctx, t.site)
	return err
}

func (t *trial) tail() error {
	log, _ := os.ReadFile(filepath.Join(t.site.home, logName))
	return fmt.Errorf("its log ends:\n%s", log[max(0, len(log)-2000):])
}

func (t *trial) report(what string, value float64) { t.results.add(what, t.name(), value) }

// whole runs a turn and checks that exactly the expected reply arrived.
func (t *trial) whole(ctx context.Context, sessionID, text, want string, hear func(string)) error {
	var got strings.Builder
	err := t.turn(ctx, sessionID, text, func(delta string) {
		hear(delta)
		got.WriteString(delta)
	})
	if err == nil && got.String() != want {
		return fmt.Errorf("the reply has %d bytes (%.40q), not the %d that the model sent", got.Len(), got.String(), len(want))
	}
	return err
}
