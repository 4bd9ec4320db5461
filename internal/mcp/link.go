package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"keel/internal/boundary"
	"keel/internal/sandbox"
	"keel/internal/tool"
	"keel/internal/tool/builtin"
)

// Why a link ends.
var (
	errHung     = errors.New("it did not answer in time")
	errIdle     = errors.New("it was idle")
	errChanged  = errors.New("its settings or the session's boundary changed")
	errFinished = errors.New("it is no longer needed")
	errHungUp   = errors.New("it closed the connection")
)

// place is a session's boundary at one moment.
type place struct {
	env  tool.Env
	view *sandbox.View
}

// placeOf leaves out what was granted for one call, which a server would outlive.
func (p *Pool) placeOf(env tool.Env) place {
	env.Once, env.Seen, env.Output = boundary.Expansion{}, nil, nil
	return place{env, p.Host.View(env)}
}

// link is one session's connection to one server, with the server's process if it has one.
type link struct {
	pool   *Pool
	server Server
	place
	mask  *strings.Replacer
	began time.Time

	life context.Context
	end  context.CancelCauseFunc
	// ready is closed once session and report, or else err, are set; done once all is gone.
	ready, done chan struct{}
	session     *sdk.ClientSession
	report      Report
	err         error
	toolsMoved  atomic.Bool

	users int // guarded by the pool's mu
	// rights are those by which an unconfined process was started or called. They are guarded by the pool's mu.
	rights []tool.Right
	idle   *time.Timer
}

// serves reports whether the link is what a new one for this server and boundary would be.
func (l *link) serves(s Server, env tool.Env) bool {
	return l.life.Err() == nil && l.server.Revision == s.Revision && l.fits(env)
}

func (l *link) fits(env tool.Env) bool {
	if !maps.Equal(l.env.Vars, env.Vars) || l.env.Workspace != env.Workspace || !l.env.Reach.Covers(env.Reach) {
		return false
	}
	return !l.exceeds(env) && sandboxOf(l.env.Mode) == sandboxOf(env.Mode)
}

// exceeds reports whether the link reaches something that the session no longer may.
func (l *link) exceeds(env tool.Env) bool {
	held := sandboxOf(l.env.Mode)
	return !env.Reach.Covers(l.env.Reach) || held.AtMost(sandboxOf(env.Mode)) != held
}

// sandboxOf maps the modes that differ only in their prompts to one.
func sandboxOf(mode boundary.Mode) boundary.Mode {
	if mode == boundary.Ask {
		return boundary.Auto
	}
	return mode
}

// serve is the link's goroutine.
func (l *link) serve() {
	defer close(l.done)
	var helpers sync.WaitGroup
	defer helpers.Wait()

	if err := l.start(&helpers); err != nil {
		l.end(err)
		l.err = l.explain(err)
		l.report = l.server.Report
		l.report.Problem = l.err.Error()
	}
	if l.err == nil || !l.dismissed() {
		l.pool.remember(l.server, l.report)
	}
	close(l.ready)
	l.release()
	if l.session == nil {
		return
	}
	helpers.Go(func() { l.end(cmp.Or(l.session.Wait(), errHungUp)) })
	<-l.life.Done()
	_ = l.session.Close() // the link is over either way
}

// dismissed reports whether Keel ended the link, for no fault of the server's.
func (l *link) dismissed() bool {
	cause := context.Cause(l.life)
	return errors.Is(cause, errIdle) || errors.Is(cause, errChanged) || errors.Is(cause, errFinished) || errors.Is(cause, sandbox.ErrRevoked)
}

func (l *link) start(helpers *sync.WaitGroup) error {
	if l.server.Unreadable {
		return errors.New("its secrets were encrypted with another secret key; enter them again")
	}
	late := time.AfterFunc(l.pool.StartTimeout, func() { l.end(fmt.Errorf("it did not answer within %v", l.pool.StartTimeout)) })
	defer late.Stop()
	transport, err := l.transport(helpers)
	if err != nil {
		return err
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "keel", Version: l.pool.Version}, &sdk.ClientOptions{
		Capabilities:           &sdk.ClientCapabilities{},
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { l.toolsMoved.Store(true) },
	})
	if l.session, err = client.Connect(l.life, transport, nil); err != nil {
		return err
	}
	l.report.Tools, err = l.listTools(l.life)
	l.report.Listed = err == nil
	return err
}

// await returns once the server is up, or says why it is not.
func (l *link) await(ctx context.Context) error {
	select {
	case <-l.ready:
		return l.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// refresh lists the tools again, for later runs, if the server said that they changed.
func (l *link) refresh(ctx context.Context) {
	if !l.toolsMoved.Swap(false) {
		return
	}
	if tools, err := l.listTools(ctx); err == nil {
		l.pool.remember(l.server, Report{Listed: true, Tools: tools})
	}
}

// explain words a failure for people and models: by its root cause, briefly, and without secrets.
func (l *link) explain(err error) error {
	text := l.mask.Replace(l.server.withoutURL(cmp.Or(context.Cause(l.life), err).Error()))
	return fmt.Errorf("%.2000s", builtin.Excerpt(text).Output)
}

// use counts one more user. The pool's mu is held.
func (l *link) use(by tool.Right) {
	l.users++
	if l.env.Mode == boundary.Bypass && l.server.Command != "" && !slices.Contains(l.rights, by) {
		l.rights = append(l.rights, by)
	}
}

func (l *link) release() {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	if l.users--; l.users == 0 && l.life.Err() == nil {
		l.idle.Reset(l.pool.IdleTimeout)
	}
}

func (l *link) reap() {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	if l.users == 0 {
		l.end(errIdle)
	}
}
