package worktree

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"keel/internal/fault"
	"keel/internal/ledger"
)

const (
	maxStatusFiles  = 1000
	maxMessageBytes = 16 << 10
	setUpTimeout    = 30 * time.Minute
)

var commitID = regexp.MustCompile(`^[0-9a-f]{40}$`)

// IsCommitID reports whether text is the whole id of a commit.
func IsCommitID(text string) bool { return commitID.MatchString(text) }

// Work is a worktree, with the sandbox that it is reached through.
type Work struct {
	ledger.Worktree
	Store *Store
	Shell Shell
}

// WorktreeStatus says what a worktree holds that is kept nowhere else.
type WorktreeStatus struct {
	// Head is the commit that is checked out.
	Head string `json:"head"`
	// Pushed is the commit that was last pushed to the session's branch, if any.
	Pushed string `json:"pushed,omitempty"`
	// Commits counts those from the worktree's base up to Head.
	Commits int `json:"commits"`
	// Unpushed counts the commits on any local branch, and the stashes, that the remote lacks.
	Unpushed int `json:"unpushed"`
	// Uncommitted counts the files that differ from Head and are not ignored.
	Uncommitted int `json:"uncommitted"`
	// Files are the first 1,000 of those.
	Files []UncommittedFile `json:"files"`
}

// UncommittedFile is a line of git status.
type UncommittedFile struct {
	Path string `json:"path"`
	// Code is git's two letters, such as " M" or "??".
	Code string `json:"code"`
}

// pushed returns the session's last push, and the latest commit of someone else's that it has pushed on top of.
func (w Work) pushed() (own, theirs string) {
	commits, _ := os.ReadFile(w.Store.path("pushed", w.ID)) // there is none before the first push
	own, theirs, _ = strings.Cut(string(commits), " ")
	return own, theirs
}

// Status changes nothing.
func (w Work) Status(ctx context.Context) (s WorktreeStatus, err error) {
	s.Pushed, _ = w.pushed()
	output, err := w.Shell.text(ctx, "git status", fmt.Sprintf(`base=%s pushed=%s
		head=$(git rev-parse HEAD)
		commits=$(git rev-list --count HEAD "^$base")
		unpushed=$(git rev-list --count --ignore-missing HEAD --branches --not --remotes "$base" $pushed)
		stashes=$(git stash list | wc -l)
		# A repository inside this one is committed and pushed as a mere pointer.
		inner=$(git ls-files -z --stage | { grep -z '^160000 ' || true; } | while IFS= read -r -d '' link; do
			git --git-dir="./${link#*$'\t'}/.git" rev-list --ignore-missing HEAD --branches refs/stash --not --remotes 2>/dev/null || true
		done | wc -l)
		echo $head $commits $((unpushed + stashes + inner))
		git status --porcelain -z --untracked-files=all --no-renames --ignore-submodules=none`, quote(w.Base), quote(s.Pushed)))
	if err != nil {
		return s, err
	}
	counts, files, _ := strings.Cut(output, "\n")
	if _, err := fmt.Sscan(counts, &s.Head, &s.Commits, &s.Unpushed); err != nil || !IsCommitID(s.Head) {
		return s, refusal("git status", "its output cannot be read")
	}
	for line := range strings.SplitSeq(files, "\x00") {
		if len(line) <= 3 {
			continue
		}
		if s.Uncommitted++; s.Uncommitted <= maxStatusFiles {
			s.Files = append(s.Files, UncommittedFile{Path: strings.ToValidUTF8(line[3:], "\ufffd"), Code: strings.ToValidUTF8(line[:2], "?")})
		}
	}
	return s, nil
}

// Commit commits every file that is not ignored, as whoever the shell says.
func (w Work) Commit(ctx context.Context, message string) error {
	switch message = strings.TrimSpace(strings.ReplaceAll(message, "\r\n", "\n")); {
	case message == "" || strings.ContainsRune(message, 0):
		return invalid("message must be text that is not empty.")
	case len(message) > maxMessageBytes:
		return fault.New(fault.TooLarge, "message has %d bytes; the limit is %d.", len(message), maxMessageBytes)
	}
	_, err := w.Shell.text(ctx, "git commit", "git add --all\ngit commit --quiet --cleanup=whitespace --message="+quote(message)+" >&2")
	return err
}

// Patch writes all that differs from the base, committed or not, in the form that git apply takes.
// It writes nothing unless it has the whole patch.
func (w Work) Patch(ctx context.Context, to io.Writer) error {
	return w.Store.withScratch(func(scratch string) error {
		path := filepath.Join(scratch, "patch")
		// The index and the new objects go to a folder of their own, so the repository is only read.
		err := w.Shell.save(ctx, "git diff", `own=$(mktemp -d); trap 'rm -rf "$own"' EXIT
			cp -p .git/index "$own"
			export GIT_INDEX_FILE=$own/index GIT_OBJECT_DIRECTORY=$own GIT_ALTERNATE_OBJECT_DIRECTORIES=.git/objects
			git add --all
			git diff-index --cached --patch --binary --find-renames `+quote(w.Base), path)
		if err != nil {
			return err
		}
		patch, err := os.Open(path)
		if err != nil {
			return err
		}
		defer patch.Close()
		_, err = io.Copy(to, patch)
		return err
	})
}

// Push sends HEAD to the worktree's branch on the remote, and to no other. If
// commit is given, HEAD must be that. Only its own last push is ever overwritten.
func (w Work) Push(ctx context.Context, workspaceID string, r Remote, commit string) (head string, err error) {
	status, err := w.Status(ctx)
	if err != nil {
		return "", err
	} else if status.Commits == 0 {
		return "", fault.New(fault.Conflict, "There is nothing to push: the worktree has no commit of its own.")
	}
	err = w.Store.inMirror(ctx, workspaceID, func(mirror git, scratch string) error {
		// What is not pushed in the end never enters the mirror, which other sessions are cloned from.
		stage := w.Store.git(filepath.Join(scratch, "stage"))
		if _, err := mirror.run(ctx, "clone", "--quiet", "--bare", "--shared", "--", mirror.dir, stage.dir); err != nil {
			return err
		}
		if head, err = w.Shell.carry(ctx, stage, scratch, w.Base); err != nil {
			return err
		} else if commit != "" && head != commit {
			return fault.New(fault.Conflict, "Nothing was pushed: HEAD is %s, not %s.", head, commit)
		}
		remote, err := w.Store.reaching(stage, r, scratch)
		if err != nil {
			return err
		}
		return w.send(ctx, remote, r.URL, head)
	})
	return head, err
}

// send overwrites what the session has pushed itself, as after an amend, and nothing else.
func (w Work) send(ctx context.Context, remote git, url, commit string) error {
	ref := "refs/heads/" + w.Branch
	listed, err := remote.listRemote(ctx, "--", url, ref)
	if err != nil {
		return err
	}
	tip, _, _ := strings.Cut(listed, "\t")
	own, theirs := w.pushed()
	if tip != own {
		theirs = tip
	}
	lost := fault.New(fault.Conflict, "Nothing was pushed: someone else has pushed to %s, and their commits would be lost.", w.Branch)
	if theirs != "" {
		if _, err := remote.run(ctx, "merge-base", "--is-ancestor", theirs, commit); err != nil {
			return cmp.Or(ctx.Err(), error(lost))
		}
	}
	_, err = remote.run(ctx, "push", "--quiet", "--force-with-lease="+ref+":"+tip, "--", url, commit+":"+ref)
	switch {
	case err == nil:
		return os.WriteFile(w.Store.path("pushed", w.ID), []byte(commit+" "+theirs), 0o600)
	case strings.Contains(err.Error(), "stale info"):
		return lost
	}
	return err
}

// SetUp runs a workspace's set-up command, and says how it failed, or "".
func (w Work) SetUp(ctx context.Context, command string) (failure string) {
	ctx, cancel := context.WithTimeoutCause(ctx, setUpTimeout, fmt.Errorf("it timed out after %v", setUpTimeout))
	defer cancel()
	var end tail
	code, err := w.Shell(ctx, command, &end)
	switch {
	case err != nil:
		failure = err.Error()
	case code != 0:
		failure = "exit code " + strconv.Itoa(code)
	default:
		return ""
	}
	return failure + ". Its output ends:\n" + cmp.Or(end.String(), "(nothing)")
}
