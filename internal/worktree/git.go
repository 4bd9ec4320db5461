package worktree

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"keel/internal/fault"
)

// gitTimeout bounds one transfer, such as the first fetch of a large repository.
const gitTimeout = 30 * time.Minute

// passedOn are the server's variables that git needs to reach a remote.
var passedOn = []string{
	"http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO",
}

var lockedDown = []string{
	"core.hooksPath=/dev/null", "core.fsmonitor=false", "core.attributesFile=/dev/null", "init.templateDir=",
	"fetch.recurseSubmodules=false", "gc.autoDetach=false", "maintenance.autoDetach=false",
	"http.followRedirects=false", "http.lowSpeedLimit=1", "http.lowSpeedTime=120",
}

// nowhere is where git runs when it needs no repository, and must find none above it.
const nowhere = "/"

// git runs the git program outside the sandbox, on a repository that no agent can write to.
type git struct {
	program string
	dir     string
	env     []string
	config  []string
}

func (s *Store) git(dir string) git {
	g := git{program: s.gitProgram, dir: dir, config: lockedDown, env: []string{
		// Not the server's PATH, which may name a folder that agents write to.
		"PATH=/usr/bin:/bin", "HOME=/nonexistent", "LC_ALL=C",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_ATTR_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0",
		"GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir), "GIT_ALLOW_PROTOCOL=file",
	}}
	for _, name := range passedOn {
		if value := os.Getenv(name); value != "" {
			g.env = append(g.env, name+"="+value)
		}
	}
	return g
}

// reaching lets git speak the remote's protocol and no other. Secrets go into
// its environment and into scratch, never into its arguments or a repository.
func (s *Store) reaching(g git, r Remote, scratch string) (git, error) {
	u, err := r.parse()
	if err != nil {
		return g, err
	}
	save := func(name, text string) string {
		path := filepath.Join(scratch, name)
		err = cmp.Or(err, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	c, env := r.Credential, []string{"GIT_ALLOW_PROTOCOL=" + u.Scheme}
	if c.Password != "" {
		login := base64.StdEncoding.EncodeToString([]byte(cmp.Or(c.Username, "git") + ":" + c.Password))
		g.config = append([]string{"http.extraHeader=Authorization: Basic " + login}, g.config...)
	}
	if c.CACertificate != "" {
		env = append(env, "GIT_SSL_CAINFO="+save("ca", c.CACertificate))
	}
	if u.Scheme == "ssh" {
		if s.sshProgram == "" {
			return g, fault.New(fault.Unavailable, "ssh is not on the server's PATH. Install the OpenSSH client and restart Keel.")
		}
		env = append(env, "GIT_SSH_VARIANT=ssh", "KEEL_SSH="+s.sshProgram,
			"KEEL_KEY="+save("key", c.PrivateKey), "KEEL_HOSTS="+save("hosts", c.KnownHosts), "GIT_SSH_COMMAND="+sshCommand)
	}
	g.env = append(g.env[:len(g.env):len(g.env)], env...)
	return g, err
}

const sshCommand = `"$KEEL_SSH" -F /dev/null -o 'IdentityFile="${KEEL_KEY}"' -o IdentitiesOnly=yes -o IdentityAgent=none -o BatchMode=yes` +
	` -o StrictHostKeyChecking=yes -o 'UserKnownHostsFile="${KEEL_HOSTS}"' -o GlobalKnownHostsFile=/dev/null -o UpdateHostKeys=no` +
	` -o ConnectTimeout=30 -o ServerAliveInterval=30`

// run returns git's output. Its failure carries git's own words.
func (g git) run(ctx context.Context, args ...string) (string, error) {
	if g.program == "" {
		return "", fault.New(fault.Unavailable, "git is not on the server's PATH. Install it and restart Keel.")
	}
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	var stdout bytes.Buffer
	var stderr tail
	cmd := exec.CommandContext(ctx, g.program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = g.dir, &stdout, &stderr, 5*time.Second
	cmd.Env = append([]string{fmt.Sprint("GIT_CONFIG_COUNT=", len(g.config))}, g.env...)
	for i, setting := range g.config {
		key, value, _ := strings.Cut(setting, "=")
		cmd.Env = append(cmd.Env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, value))
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) } // on which git removes its locks
	if err := cmd.Run(); err != nil {
		said := strings.ReplaceAll(stderr.String(), "terminal prompts disabled", "the server refused the credential, or needs one")
		return "", cmp.Or(context.Cause(ctx), refusal("git "+args[0], cmp.Or(said, err.Error())))
	}
	return strings.TrimSpace(stdout.String()), nil
}

// listRemote is each exchange's first contact with a remote, so its failure says what to check.
func (g git) listRemote(ctx context.Context, args ...string) (string, error) {
	listed, err := g.run(ctx, append([]string{"ls-remote"}, args...)...)
	if fault.Is(err, fault.Conflict) {
		err = fault.New(fault.Conflict, "The remote cannot be read. Check its URL and credential, and that Keel's server can reach it. %s", err)
	}
	return listed, err
}

// all runs commands until one fails.
func (g git) all(ctx context.Context, commands ...[]string) error {
	for _, args := range commands {
		if _, err := g.run(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

func refusal(doing, said string) error {
	return fault.New(fault.Conflict, "%s failed: %s", doing, said)
}
