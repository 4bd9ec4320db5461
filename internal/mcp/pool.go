// Package mcp gives sessions the tools of their workspace's Model Context Protocol servers.
//
// A [Pool] owns one link for each session and server in use: a connection and,
// for a command, its process in the session's sandbox. A link ends when it is
// idle, when the server's settings or the session's boundary change, when a call
// hangs, and with the session or the pool. An unconfined one also ends with the
// right of anyone who used it. The next call makes a new one.
//
// The tools that a server listed are stored with it. So a run offers them without
// starting anything, and offers the same ones after a restart and on every node.
package mcp

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"keel/internal/ledger"
	"keel/internal/sandbox"
	"keel/internal/sandbox/egress"
	"keel/internal/tool"
	"keel/internal/workspace"
)

// Store keeps the servers. What is missing is a fault.NotFound.
type Store interface {
	// MCPServers returns a workspace's servers, by name.
	MCPServers(ctx context.Context, workspaceID string) ([]Server, error)
	MCPServer(ctx context.Context, workspaceID, name string) (Server, error)
	// ReportMCPServer does nothing if the server has been set again since s was read.
	ReportMCPServer(ctx context.Context, s Server, r Report) error
}

// Host runs programs inside a session's boundary.
type Host interface {
	View(env tool.Env) *sandbox.View
	Run(ctx context.Context, env tool.Env, view *sandbox.View, cmd sandbox.Command) (sandbox.Exit, error)
}

// Timing says how long a [Pool] waits. A zero field has its default.
type Timing struct {
	// Patience is how long a run waits for servers that have never been started; 3 seconds by default.
	Patience time.Duration
	// StartTimeout is how long a server may take to start and list its tools; a minute by default.
	StartTimeout time.Duration
	// IdleTimeout is how long a server that gets no call is kept; 10 minutes by default.
	IdleTimeout time.Duration
}

// Config is what a [Pool] is made of.
type Config struct {
	Store   Store
	Host    Host
	Dialer  *egress.Dialer
	Log     *slog.Logger
	Version string
	Timing
}

// Pool is one node's links. It is safe for concurrent use.
type Pool struct {
	Config
	life    context.Context
	endLife context.CancelCauseFunc
	serving sync.WaitGroup

	mu    sync.Mutex
	links map[*link]struct{} // guarded by mu
	// testing holds the sessions that exist only for [Pool.Test]. It is guarded by mu.
	testing map[string]bool
}

// NewPool starts nothing until a session needs it.
func NewPool(cfg Config) *Pool {
	cfg.Timing = Timing{cmp.Or(cfg.Patience, 3*time.Second), cmp.Or(cfg.StartTimeout, time.Minute), cmp.Or(cfg.IdleTimeout, 10*time.Minute)}
	p := &Pool{Config: cfg, links: map[*link]struct{}{}, testing: map[string]bool{}}
	p.life, p.endLife = context.WithCancelCause(context.Background())
	return p
}

// Close ends every link, and waits until all processes are gone.
func (p *Pool) Close() {
	p.endLife(errFinished)
	p.serving.Wait()
}

// maxOffered leaves room for Keel's own tools under OpenAI's limit of 128 in a request.
const maxOffered = 100

// Tools returns what a run may call, and what people should know about the rest.
func (p *Pool) Tools(ctx context.Context, ws workspace.Workspace, env func() (tool.Env, error)) (tools []tool.Tool, notices []ledger.Notice, err error) {
	if !ws.HasMCP {
		return nil, nil, nil
	}
	servers, err := p.Store.MCPServers(ctx, ws.ID)
	servers = slices.DeleteFunc(servers, func(s Server) bool { return s.Disabled })
	if err == nil {
		err = p.discover(ctx, servers, env)
	}
	for _, s := range servers {
		own := slices.DeleteFunc(slices.Clone(s.Tools), func(t Tool) bool { return !s.offers(t) })
		room := min(len(own), maxOffered-len(tools))
		for _, t := range own[:room] {
			tools = append(tools, offered{Tool: t, pool: p, workspaceID: ws.ID, server: s.Name})
		}
		switch {
		case !s.Listed && s.Problem != "":
			notices = append(notices, s.notice("failed", "did not start, so its tools are missing: "+s.Problem))
		case !s.Listed:
			notices = append(notices, s.notice("slow", "is still starting. Its tools will be there in a later turn."))
		case room < len(own):
			notices = append(notices, s.notice("cut", fmt.Sprintf(
				"has %d tools, of which %d are offered: a workspace offers at most %d. An owner can pick them in the server's settings.", len(own), room, maxOffered)))
		}
	}
	return tools, notices, err
}

func (s Server) notice(kind, text string) ledger.Notice {
	return ledger.Notice{Code: ledger.NoticeMCP, Key: fmt.Sprintf("mcp %d %s", s.Revision, kind), Text: "The MCP server " + s.Name + " " + text}
}

// discover starts the servers whose tools are unknown, and fills in the reports of those that
// settle soon. It does not wait for one that failed before. The others go on in the background.
func (p *Pool) discover(ctx context.Context, servers []Server, readEnv func() (tool.Env, error)) error {
	links := map[int]*link{}
	for i, s := range servers {
		if s.Listed {
			continue
		}
		env, err := readEnv()
		if err != nil {
			return err
		}
		links[i] = p.acquire(s, p.placeOf(env))
		links[i].release()
	}
	for i, l := range links {
		if servers[i].Problem != "" {
			continue
		}
		select {
		case <-l.ready:
			servers[i].Report = l.report
		case <-time.After(max(time.Until(l.began.Add(p.Patience)), time.Millisecond)):
		case <-ctx.Done():
		}
	}
	return nil
}

// Test starts a server in a session that exists for nothing else, and ends it again.
func (p *Pool) Test(ctx context.Context, s Server, env tool.Env) (Report, error) {
	p.setTesting(env.SessionID, true)
	defer p.setTesting(env.SessionID, false)
	defer p.Forget(env.SessionID)
	l := p.acquire(s, p.placeOf(env))
	defer l.release()
	select {
	case <-l.ready:
		return l.report, nil
	case <-ctx.Done():
		return Report{}, ctx.Err()
	}
}

func (p *Pool) setTesting(sessionID string, on bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.testing[sessionID] = on; !on {
		delete(p.testing, sessionID)
	}
}

// acquire returns the session's link to a server, which is not reaped until it is released.
func (p *Pool) acquire(s Server, at place) *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	var before []*link
	for l := range p.links {
		if l.env.SessionID != at.env.SessionID || l.server.Name != s.Name {
			continue
		} else if l.serves(s, at.env) {
			l.use(at.env.Origin.Right)
			return l
		}
		l.end(errChanged)
		if l.server.Command != "" {
			before = append(before, l)
		}
	}
	// Its first user is its own start.
	l := &link{pool: p, server: s, place: at, mask: s.masker(at.env), began: time.Now(), users: 1, ready: make(chan struct{}), done: make(chan struct{})}
	l.life, l.end = context.WithCancelCause(p.life)
	l.idle = time.AfterFunc(p.IdleTimeout, l.reap)
	l.use(at.env.Origin.Right)
	p.links[l] = struct{}{}
	p.serving.Go(func() {
		for _, old := range before {
			<-old.done // it may hold a port or a lock
		}
		l.serve()
		p.mu.Lock()
		defer p.mu.Unlock()
		l.idle.Stop()
		delete(p.links, l)
	})
	return l
}

func (p *Pool) remember(s Server, r Report) {
	ctx, cancel := context.WithTimeout(p.life, 15*time.Second)
	defer cancel()
	if err := p.Store.ReportMCPServer(ctx, s, r); err != nil && p.life.Err() == nil {
		p.Log.Warn("cannot store an MCP server's tools", "workspace", s.WorkspaceID, "server", s.Name, "error", err)
	}
}

func (p *Pool) matching(match func(*link) bool) (links []*link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		if match(l) {
			links = append(links, l)
		}
	}
	return links
}

// dismiss ends links and waits until their processes are gone.
func dismiss(links []*link, cause error) {
	for _, l := range links {
		l.end(cause)
	}
	for _, l := range links {
		if l.server.Command != "" {
			<-l.done
		}
	}
}

// Narrow ends a session's links that reach more than env allows, with a notice for each process.
func (p *Pool) Narrow(env tool.Env) []ledger.Notice {
	return p.revoke(env.SessionID, func(l *link) bool { return l.exceeds(env) })
}

// Rights lists those by which a session's unconfined processes were started or called.
func (p *Pool) Rights(sessionID string) (rights []tool.Right) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		if l.env.SessionID == sessionID && l.life.Err() == nil {
			rights = append(rights, l.rights...)
		}
	}
	return rights
}

// Forfeit ends a session's unconfined processes that were used by a right, with a notice for each.
func (p *Pool) Forfeit(sessionID string, lost tool.Right) []ledger.Notice {
	return p.revoke(sessionID, func(l *link) bool { return slices.Contains(l.rights, lost) })
}

func (p *Pool) revoke(sessionID string, match func(*link) bool) (notices []ledger.Notice) {
	links := p.matching(func(l *link) bool { return l.env.SessionID == sessionID && l.life.Err() == nil && match(l) })
	dismiss(links, sandbox.ErrRevoked)
	for _, l := range links {
		if l.server.Command != "" {
			notices = append(notices, ledger.Notice{Code: ledger.NoticeMCP, Text: "The MCP server " + l.server.Name +
				" was ended, because access that it had was taken away. The next call starts it anew."})
		}
	}
	return notices
}

// Sessions maps the sessions that have links to their workspaces.
func (p *Pool) Sessions() map[string]string {
	workspaces := map[string]string{}
	for _, l := range p.matching(func(l *link) bool { return l.life.Err() == nil && !p.testing[l.env.SessionID] }) {
		workspaces[l.env.SessionID] = l.server.WorkspaceID
	}
	return workspaces
}

// HasProcess reports whether one of a session's servers is a command that is running.
func (p *Pool) HasProcess(sessionID string) bool {
	return p.matching(func(l *link) bool {
		return l.env.SessionID == sessionID && l.server.Command != "" && l.life.Err() == nil
	}) != nil
}

// Forget ends a session's links.
func (p *Pool) Forget(sessionID string) {
	dismiss(p.matching(func(l *link) bool { return l.env.SessionID == sessionID }), errFinished)
}

// Changed ends the links to a server that was set again or deleted.
func (p *Pool) Changed(workspaceID, name string) {
	dismiss(p.matching(func(l *link) bool { return l.server.WorkspaceID == workspaceID && l.server.Name == name }), errChanged)
}
