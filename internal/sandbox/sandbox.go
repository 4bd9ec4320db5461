// Package sandbox confines what agents do on the server.
//
// A [View] is a session's boundary as a table of mounts. File tools look paths
// up in it and bubblewrap is given the same table, so the two cannot disagree.
//
// Commands run in cells: bubblewrap sandboxes that run one command at a time
// and are kept for the next one while the table stays the same. The cells of a
// session share a network namespace whose only way out is the egress proxy.
//
// A [Sandbox] owns every process that it starts. None outlives its command,
// the Sandbox or the server, and a session that sits idle soon holds none.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"keel/internal/boundary"
	"keel/internal/sandbox/egress"
)

// Config sets up a [Sandbox].
type Config struct {
	// StateDir holds each session's home and /tmp.
	StateDir string
	// Protected paths are out of reach, even under a granted parent.
	Protected []string
	// Path is where programs and toolchains are looked for; the server's PATH by default.
	Path   string
	Limits Limits
	// Dialer makes the connections of commands.
	Dialer *egress.Dialer
	// IdleTimeout is how long a session that runs nothing keeps its cells; a minute by default.
	IdleTimeout time.Duration
}

// Sandbox runs the commands of all sessions. It is safe for concurrent use.
type Sandbox struct {
	stateDir     string
	protected    []string
	limits       Limits
	idleTimeout  time.Duration
	system       system
	dialer       *egress.Dialer
	status       Status
	indexes      *lru.Cache[indexVersion, []string]
	placeholders placeholders

	mu       sync.Mutex
	sessions map[string]*session // guarded by mu; nil once closed
}

// New finds out whether a sandbox can start here. If none can, it still
// succeeds, and [Sandbox.Status] says why.
func New(cfg Config) (*Sandbox, error) {
	if cfg.StateDir == "" {
		return nil, errors.New("the sandbox needs a state directory")
	}
	if err := os.MkdirAll(cfg.StateDir, 0o700); err != nil {
		return nil, fmt.Errorf("create the sandbox's state directory: %w", err)
	}
	s := &Sandbox{
		stateDir:     realPath(cfg.StateDir),
		limits:       cfg.Limits.withDefaults(),
		idleTimeout:  cmp.Or(cfg.IdleTimeout, time.Minute),
		system:       surveySystem(cmp.Or(cfg.Path, os.Getenv("PATH"))),
		dialer:       cmp.Or(cfg.Dialer, &egress.Dialer{}),
		placeholders: placeholders{byPath: map[string]*placeholder{}},
		sessions:     map[string]*session{},
	}
	s.indexes, _ = lru.New[indexVersion, []string](4 * maxNested) // the size is positive
	s.protected = []string{s.stateDir}
	for _, path := range cfg.Protected {
		if path != "" {
			s.protected = append(s.protected, realPath(path))
		}
	}
	s.status = s.probe()
	return s, nil
}

// Status says whether commands can be confined.
func (s *Sandbox) Status() Status { return s.status }

// Program returns where one of the programs that Keel needs was found at start-up, or "".
func (s *Sandbox) Program(name string) string { return s.system.programs[name] }

// Forget ends a session's processes and removes its home and /tmp.
func (s *Sandbox) Forget(sessionID string) error {
	if !filepath.IsLocal(sessionID) || filepath.Base(sessionID) != sessionID || sessionID == "." {
		return fmt.Errorf("%q is not a session id", sessionID)
	}
	s.mu.Lock()
	sess := s.sessions[sessionID]
	delete(s.sessions, sessionID)
	s.mu.Unlock()
	if sess != nil {
		sess.close()
	}
	return RemoveTree(context.Background(), filepath.Join(s.stateDir, sessionID))
}

// WithScratch lends out the policy of a throwaway session with an empty, read-only workspace.
func (s *Sandbox) WithScratch(use func(Policy) error) error {
	dir, err := os.MkdirTemp(s.stateDir, "scratch-")
	if err != nil {
		return err
	}
	id := filepath.Base(dir)
	return errors.Join(use(Policy{SessionID: id, Workspace: dir, Mode: boundary.Explore}), s.Forget(id))
}

// Close ends every command and waits until all processes are gone.
func (s *Sandbox) Close() {
	s.mu.Lock()
	sessions := s.sessions
	s.sessions = nil
	s.mu.Unlock()
	var closing sync.WaitGroup
	for _, sess := range sessions {
		closing.Go(sess.close)
	}
	closing.Wait()
}

// realPath resolves the symlinks of as much of path as exists.
func realPath(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
}

var errClosed = fmt.Errorf("the sandbox is closed: %w", context.Canceled)
