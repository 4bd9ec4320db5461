// Package worktree gives a session a git repository and a branch of its own,
// and carries its commits to a remote.
//
// There are two kinds of repository, and they never mix. A workspace's mirror
// is Keel's alone: git runs on it outside the sandbox, with the credential. A
// worktree is the agent's: once it is made, git runs on it only inside the
// sandbox, without the credential. Commits pass from one to the other as a
// bundle, which is data. So a worktree is a whole clone and not a linked one,
// whose objects and branches every other session could rewrite.
//
// A [Store] owns its directories. No sandbox may show anything of them but the
// one worktree that it works in.
package worktree

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"keel/internal/fault"
	"keel/internal/ledger"
	"keel/internal/program"
)

// Store keeps mirrors and worktrees. It is safe for concurrent use.
type Store struct {
	dir, scratch           string
	gitProgram, sshProgram string
	locks                  sync.Map // of *sync.Mutex, by workspace
	trashed                chan struct{}
}

// Open makes a store in dir, which is absolute and has its symlinks resolved. Several
// nodes may share it. Scratch is this node's alone, and is emptied.
func Open(dir, scratch string) (*Store, error) {
	s := &Store{dir: dir, scratch: scratch, trashed: make(chan struct{}, 1)}
	// Found once, so that a file which an agent later puts on the PATH is never run. What is missing is reported on use.
	s.gitProgram, s.sshProgram = program.Find(os.Getenv("PATH"), "git"), program.Find(os.Getenv("PATH"), "ssh")
	err := errors.Join(os.RemoveAll(scratch), os.MkdirAll(scratch, 0o700)) // a crash may have left a key there
	for _, kind := range []string{"mirrors", "workspaces", "worktrees", "pushed", "holds", "trash"} {
		err = errors.Join(err, os.MkdirAll(s.path(kind, ""), 0o700))
	}
	return s, err
}

func (s *Store) path(kind, id string) string { return filepath.Join(s.dir, kind, id) }

// Dir is the folder of a worktree.
func (s *Store) Dir(w ledger.Worktree) string { return s.path("worktrees", w.ID) }

// inMirror calls fn with a workspace's mirror to itself, and a folder that is removed afterwards.
func (s *Store) inMirror(ctx context.Context, workspaceID string, fn func(mirror git, scratch string) error) error {
	held, _ := s.locks.LoadOrStore(workspaceID, &sync.Mutex{})
	lock, _ := held.(*sync.Mutex)
	lock.Lock()
	defer lock.Unlock()
	return s.withScratch(func(scratch string) error {
		dir := s.path("mirrors", workspaceID)
		if _, err := os.Stat(filepath.Join(dir, "objects")); err != nil {
			if _, err := s.git(nowhere).run(ctx, "init", "--quiet", "--bare", dir); err != nil {
				return err
			}
		}
		return fn(s.git(dir), scratch)
	})
}

func (s *Store) withScratch(fn func(dir string) error) error {
	dir, err := os.MkdirTemp(s.scratch, "")
	if err != nil {
		return err
	}
	return errors.Join(fn(dir), os.RemoveAll(dir))
}

// Clone makes the folder of a new workspace, with the remote's default branch in it.
func (s *Store) Clone(ctx context.Context, workspaceID string, r Remote) (dir string, err error) {
	dir = s.path("workspaces", workspaceID)
	err = s.inMirror(ctx, workspaceID, func(mirror git, scratch string) error {
		branch, commit, err := s.fetch(ctx, mirror, r, scratch)
		if err != nil {
			return err
		}
		return s.checkOut(ctx, mirror, dir, r.URL, branch, commit)
	})
	if err != nil {
		err = errors.Join(err, s.RemoveClone(workspaceID))
	}
	return dir, err
}

// RemoveClone takes back a [Store.Clone].
func (s *Store) RemoveClone(workspaceID string) error {
	return errors.Join(os.RemoveAll(s.path("workspaces", workspaceID)), os.RemoveAll(s.path("mirrors", workspaceID)))
}

// Check reports why a remote cannot be read.
func (s *Store) Check(ctx context.Context, r Remote) error {
	return s.withScratch(func(scratch string) error {
		g, err := s.reaching(s.git(nowhere), r, scratch)
		if err == nil {
			_, err = g.listRemote(ctx, "--", r.URL, "HEAD")
		}
		return err
	})
}

// fetch updates a mirror, and returns the remote's default branch as it is now.
func (s *Store) fetch(ctx context.Context, mirror git, r Remote, scratch string) (branch, commit string, err error) {
	remote, err := s.reaching(mirror, r, scratch)
	if err != nil {
		return "", "", err
	}
	head, err := remote.listRemote(ctx, "--symref", "--", r.URL, "HEAD")
	if err != nil {
		return "", "", err
	}
	head, _, _ = strings.Cut(head, "\t")
	branch, found := strings.CutPrefix(head, "ref: refs/heads/")
	if !found {
		return "", "", fault.New(fault.Conflict, "The remote has no default branch. Push a first commit to it.")
	}
	if _, err = remote.run(ctx, "fetch", "--quiet", "--prune", "--", r.URL, "+refs/heads/*:refs/heads/*"); err == nil {
		commit, err = mirror.run(ctx, "rev-parse", "--verify", "refs/heads/"+branch+"^{commit}")
	}
	return branch, commit, err
}

// checkOut makes a clone that shares no file with the mirror. No agent has had it yet.
func (s *Store) checkOut(ctx context.Context, mirror git, dir, url, branch, commit string) error {
	origin := []string{"remote", "remove", "origin"}
	if url != "" {
		origin = []string{"remote", "set-url", "origin", url}
	}
	err := mirror.all(ctx,
		[]string{"update-ref", "refs/keel/" + commit, commit}, // later bundles build on it
		[]string{"clone", "--quiet", "--no-checkout", "--no-hardlinks", "--", mirror.dir, dir})
	if err != nil {
		return err
	}
	return s.git(dir).all(ctx, []string{"checkout", "--quiet", "-B", branch, commit}, origin)
}

// Source is where a worktree starts.
type Source struct {
	WorkspaceID string
	// Dir is the workspace's folder. Its owner gets the worktree.
	Dir    string
	Remote Remote
	// Folder runs in Dir, whose HEAD is the start. If it is nil, the start is the remote's default branch, fetched now.
	Folder Shell
}

// Create makes a worktree on a new branch.
func (s *Store) Create(ctx context.Context, from Source) (w ledger.Worktree, err error) {
	w.ID = strings.ToLower(rand.Text()[:16])
	w.Branch = "keel/" + w.ID[:10]
	err = s.inMirror(ctx, from.WorkspaceID, func(mirror git, scratch string) (err error) {
		if from.Folder == nil {
			_, w.Base, err = s.fetch(ctx, mirror, from.Remote, scratch)
		} else {
			w.Base, err = from.Folder.carryNew(ctx, mirror, scratch)
		}
		if err != nil {
			return err
		}
		return s.checkOut(ctx, mirror, s.Dir(w), from.Remote.URL, w.Branch, w.Base)
	})
	if err == nil {
		err = handOver(s.Dir(w), from.Dir)
	}
	if err != nil {
		err = errors.Join(err, s.Remove(w))
	}
	return w, err
}

// handOver gives a tree to the owner of another, since commands run as the owner of their folder.
func handOver(dir, like string) error {
	var owner syscall.Stat_t
	if err := syscall.Stat(like, &owner); err != nil || os.Geteuid() != 0 || owner.Uid == 0 {
		return err
	}
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, int(owner.Uid), int(owner.Gid)))
	})
}
