package builtin_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"keel/internal/boundary"
	"keel/internal/sandbox"
	"keel/internal/sandbox/sandboxtest"
	"keel/internal/tool"
	"keel/internal/tool/builtin"
)

// processesWith returns the command lines on this machine that hold a marker.
func processesWith(marker string) []string {
	var found []string
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range lines {
		if line, _ := os.ReadFile(path); strings.Contains(string(line), marker) {
			found = append(found, string(line))
		}
	}
	return found
}

// escapee starts a marked process in a session of its own that holds the output open, and says "up".
func escapee(marker string) string {
	return fmt.Sprintf(`mkfifo ~/%[1]s; setsid bash -c 'echo > ~/%[1]s; exec -a %[1]s sleep 600' & read < ~/%[1]s; echo up`, marker)
}

func awaitNoProcess(t *testing.T, marker string) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.Empty(t, processesWith(marker)) }, patience, 50*time.Millisecond)
}

func TestCommandReportsItsOutputAndExitCode(t *testing.T) {
	t.Parallel()
	a := newAgent(t)
	result := a.call("Bash", args{"command": "echo out; echo err >&2; echo 'it''s é' > /dev/stdout; cat; exit 7"})
	assert.Equal(t, tool.Result{Output: "out\nerr\nits é\n[Exit code 7.]", Failure: tool.NonZeroExit, ExitCode: new(7)}, result)
	assert.Equal(t, "[Exit code 137.]", a.shFails("kill -KILL $$"))
	assert.Equal(t, "y\n", a.sh("yes | head -1"))
	assert.Equal(t, "[No output.]", a.sh("cd /; export LEFT=over; umask 077"))
	assert.Equal(t, a.env.Workspace+"\n", a.sh("echo $PWD$LEFT"))
	assert.Equal(t, "long\n", a.sh("echo long #"+strings.Repeat("'é", 35_000)))
}

func TestCommandCannotUpsetTheNextOne(t *testing.T) {
	t.Parallel()
	a := newAgent(t)
	for _, command := range []string{"kill -INT 0", "kill -TERM 0", "kill -KILL -1", "kill -STOP 1", "kill -HUP 1"} {
		a.call("Bash", args{"command": command})
		assert.Equal(t, "fine\n", a.sh("echo fine"), command)
	}
	a.shFails("echo 0 > /proc/1/fd/3 || cat /proc/1/environ || readlink /proc/1/fd/0")
	assert.Equal(t, "0\n1\n2\n3\n", a.sh("ls /proc/self/fd"), "only the standard three and the listing itself")
}

func TestOutputStreamsWhileTheCommandRuns(t *testing.T) {
	t.Parallel()
	a := newAgent(t)
	a.sh("mkfifo gate")
	var live strings.Builder
	var release sync.WaitGroup
	defer release.Wait()
	result := a.callWith(t.Context(), onWrite(func(text string) {
		if live.WriteString(text); live.String() == "first " {
			release.Go(func() { assert.NoError(t, os.WriteFile(a.path("gate"), []byte("\n"), 0)) })
		}
	}), "Bash", args{"command": `printf 'first \xc3'; read < gate; printf '\xa9 \e[31msecond\e[0m'`})
	assert.Equal(t, "first é second", live.String())
	assert.Equal(t, live.String(), result.Output)
}

func TestNothingOfTheServerIsVisible(t *testing.T) {
	t.Parallel()
	a := newAgent(t)
	a.env.Vars = map[string]string{"FROM_WORKSPACE": "it's $set", "not a name": "ignored"}
	assert.Equal(t, "it's $set\n", a.sh(`echo "$FROM_WORKSPACE"`))
	a.shFails("cat /proc/*/environ 2>/dev/null | grep -a server-only")
	a.shFails("cat /etc/shadow || ls " + a.data + " || touch /usr/x || touch /x || touch /dev/x || echo x > /proc/sys/kernel/hostname")
	assert.Equal(t, "CapEff:\t0000000000000000\nNoNewPrivs:\t1\n", a.sh("grep -E 'CapEff|NoNewPrivs' /proc/self/status"))
	a.shFails("unshare --user true")
	assert.Equal(t, "lo\n", a.sh(`awk -F: 'NR > 2 { print $1 }' /proc/net/dev | tr -d ' '`))

	marker := rand.Text()
	a.awaitOutput(a.background(escapee(marker)+"; wait"), "up")
	a.env.SessionID = "session-2"
	a.shFails(fmt.Sprintf("grep -qa '%s[%s]' /proc/*/cmdline", marker[:25], marker[25:]))
	assert.Empty(t, a.box.Jobs("session-2"))
}

func TestNoProcessOutlivesItsCommand(t *testing.T) {
	t.Parallel()
	t.Run("that ends", func(t *testing.T) {
		a, marker := newAgent(t), rand.Text()
		assert.Equal(t, "up\n", a.sh(escapee(marker)))
		assert.Empty(t, processesWith(marker))
	})
	t.Run("that times out", func(t *testing.T) {
		a, marker := newAgent(t), rand.Text()
		assert.Contains(t, a.fails(tool.TimedOut, "Bash", args{"command": escapee(marker) + "; wait", "timeout_ms": 300}), "timed out after 300ms")
		assert.Empty(t, processesWith(marker))
		a.sh("true")
	})
	t.Run("that is stopped", func(t *testing.T) {
		a, marker := newAgent(t), rand.Text()
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		result := a.callWith(ctx, onWrite(func(string) { stop() }), "Bash", args{"command": escapee(marker) + "; wait"})
		assert.Equal(t, "up\n[The command was killed: it was stopped.]", result.Output)
		assert.Nil(t, result.ExitCode)
		assert.Empty(t, processesWith(marker))
	})
	t.Run("that is unconfined", func(t *testing.T) {
		a, marker := newAgent(t), rand.Text()
		a.env.Mode = boundary.Bypass
		assert.Equal(t, "up\n", a.sh(strings.Replace(escapee(marker), "setsid", "", 1)))
		awaitNoProcess(t, marker)
	})
}

// TestServerToKill is the server of TestKillingTheServerLeavesNoProcess.
func TestServerToKill(t *testing.T) {
	command := os.Getenv("COMMAND_TO_OUTLIVE")
	if command == "" {
		t.Skip("it is run by another test")
	}
	a := newAgent(t)
	a.env.Mode = boundary.Mode(os.Getenv("MODE"))
	if os.Getenv("FOREIGN") == "true" {
		require.NoError(t, os.Chown(a.env.Workspace, nobody, nobody))
	}
	a.callWith(t.Context(), os.Stdout, "Bash", args{"command": command})
}

func TestKillingTheServerLeavesNoProcess(t *testing.T) {
	t.Parallel()
	for name, setting := range map[string]string{"confined": "", "unconfined": "MODE=bypass", "another owner": fmt.Sprint("FOREIGN=", os.Geteuid() == 0)} {
		t.Run(name, func(t *testing.T) {
			marker := rand.Text()
			command := escapee(marker) + "; wait"
			if name == "unconfined" {
				command = strings.Replace(command, "setsid", "", 1)
			}
			server := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^TestServerToKill$")
			server.Env = append(os.Environ(), "TMPDIR="+t.TempDir(), "GOTMPDIR=", "COMMAND_TO_OUTLIVE="+command, "MODE=auto", setting)
			output, err := server.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, server.Start())
			line, _ := bufio.NewReader(output).ReadString('\n')
			require.Equal(t, "up\n", line)
			require.NotEmpty(t, processesWith(marker))

			require.NoError(t, server.Process.Kill())
			require.Error(t, server.Wait())
			awaitNoProcess(t, marker)
		})
	}
}

func TestIdleSessionKeepsItsFilesButNoProcess(t *testing.T) {
	t.Parallel()
	a := newAgent(t, func(cfg *builtin.Config) { cfg.IdleTimeout, cfg.JobTimeout = time.Millisecond, 200*time.Millisecond })
	a.sh("echo kept > ~/cache; echo too > /tmp/scratch")
	a.background("sleep 600")
	require.Eventually(t, func() bool { return a.box.Jobs(a.env.SessionID) == nil }, patience, 10*time.Millisecond)
	awaitNoProcess(t, a.env.Workspace) // bubblewrap's arguments name it
	assert.Equal(t, "kept\ntoo\n", a.sh("cat ~/cache /tmp/scratch"))
}

func TestForgetEndsProcessesAndRemovesFolders(t *testing.T) {
	t.Parallel()
	a, marker := newAgent(t), rand.Text()
	a.sh("mkdir -p ~/mod/x && touch ~/mod/x/y && chmod -R a-w ~/mod && ln -s " + a.outside + " ~/link")
	a.awaitOutput(a.background(escapee(marker)+"; wait"), "up")
	require.NoError(t, a.box.Forget(a.env.SessionID))
	assert.Empty(t, processesWith(marker))
	assert.NoDirExists(t, a.data+"/sessions/"+a.env.SessionID)
	assert.FileExists(t, a.outside+"/note.txt")
	require.Error(t, a.box.Forget(".."))
}

func TestLimitsEndTheCommandThatPassesThem(t *testing.T) {
	t.Parallel()
	a := newAgent(t, func(cfg *builtin.Config) {
		cfg.Limits = sandbox.Limits{Processes: 20, Memory: 32 << 20, Tmp: 1 << 20, Home: 1 << 20}
	})
	killed := func(command string) string { return a.fails(tool.Failed, "Bash", args{"command": command}) }
	assert.Contains(t, killed("for i in {1..25}; do sleep 600 & done; wait"), "more than 20 processes")
	assert.Contains(t, killed("{ head -c 64M /dev/zero; sleep 600; } | tail -c 64M"), "more than 32 MiB of memory")
	assert.Contains(t, killed("head -c 2M /dev/zero > /tmp/big; sleep 600"), "/tmp holds more than 1 MiB")
	a.sh("rm /tmp/big")
	assert.Contains(t, killed("head -c 2M /dev/zero > ~/big; sleep 600"), "$HOME holds more than 1 MiB")
	a.sh("rm ~/big")
	assert.Contains(t, a.shFails("head -c 9M /dev/zero > /dev/shm/big"), "No space left")
	assert.Equal(t, "1000\n", a.sh("exec 2>/dev/null; echo 0 > /proc/self/oom_score_adj; cat /proc/self/oom_score_adj"))
}

func TestAFolderThatWasOverItsLimitBeforeACommandCanBeCleanedUp(t *testing.T) {
	t.Parallel()
	a := newAgent(t, func(cfg *builtin.Config) { cfg.Limits.Home = 1 << 20 })
	// As after an idle minute or a restart, nothing has measured it.
	big := a.data + "/sessions/" + a.env.SessionID + "/home/big"
	a.put(big, strings.Repeat("x", 2<<20))
	require.NoError(t, os.Chtimes(big, time.Time{}, time.Now().Add(-time.Minute)))
	a.sh("sleep 0.5; rm ~/big")
}

func TestDiskSpaceCannotBeTakenWithoutWritingIt(t *testing.T) {
	t.Parallel()
	a := newAgent(t)
	assert.Contains(t, a.shFails("fallocate -l 1M /tmp/big"), "not supported")
	a.put("reserve.py", `import fcntl, os, struct
file = os.open("/tmp/big", os.O_RDWR)
for request in 0x40305828, 0x4030582a, 0x40305839:
    try: fcntl.ioctl(file, request, struct.pack("hhqq24x", 0, 0, 0, 1 << 20))
    except OSError: pass
print(os.fstat(file).st_blocks)
os.posix_fallocate(file, 0, 8192)
print(os.fstat(file).st_size)`)
	assert.Equal(t, "0\n8192\n", a.sh("python3 reserve.py"), "the C library falls back to writing")
}

func TestACommandIsKilledBeforeItFillsTheServersDisk(t *testing.T) {
	disk := sandboxtest.OnSmallDisk(t, 32<<20)
	if disk == "" {
		return
	}
	a := newAgent(t, func(cfg *builtin.Config) { cfg.StateDir = disk + "/sessions" })
	a.env.Workspace = disk + "/workspace"
	a.put("small", "")
	for _, fill := range []string{"> big", "> /tmp/gone; rm /tmp/gone"} {
		command := "exec 3" + fill + "; head -c 20M /dev/zero >&3; sleep 600"
		assert.Contains(t, a.fails(tool.Failed, "Bash", args{"command": command}), "disk was filling up")
		a.sh("rm -f big")
	}
}

func TestBackgroundServerIsReadReachedAndStopped(t *testing.T) {
	t.Parallel()
	a := newAgent(t)
	const serve = `node -e 'http.createServer((_, r) => { console.log("asked"); r.end("served") }).listen(8000, () => console.log("ready"))'`
	id := a.background(serve)
	a.awaitOutput(id, "ready")
	assert.Equal(t, []tool.Job{{ID: id, Command: serve, Running: true}}, a.box.Jobs(a.env.SessionID))

	a.grant(a.outside, read, subtree) // a new boundary keeps the session's network
	assert.Equal(t, "served", a.sh("curl -sS localhost:8000"))
	assert.NotContains(t, a.awaitOutput(id, "asked"), "ready")
	other := *a
	other.env.SessionID = "session-2"
	other.shFails("curl -sS localhost:8000")
	other.fails(tool.NotFound, "StopJob", args{"id": id})

	assert.Contains(t, a.ok("StopJob", args{"id": id}), "has ended")
	assert.Contains(t, a.shFails("curl -s localhost:8000"), "localhost is the sandbox itself")
	assert.False(t, a.box.Jobs(a.env.SessionID)[0].Running)

	failing := a.background("echo bye; exit 3")
	assert.Equal(t, "bye\n[Exit code 3.]\n["+failing+" has ended.]", a.ok("ReadJob", args{"id": failing, "wait_ms": patience.Milliseconds()}))
	assert.Equal(t, new(3), a.box.Jobs(a.env.SessionID)[1].ExitCode)
}

func TestBackgroundCommandsAreBounded(t *testing.T) {
	t.Parallel()
	a := newAgent(t)
	first := a.background("sleep 600")
	for range 7 {
		a.background("sleep 600")
	}
	assert.Contains(t, a.fails(tool.Failed, "Bash", args{"command": "true", "run_in_background": true}), first)
	require.NoError(t, a.box.StopJob(a.env.SessionID, first))
	a.background("true")
}

func TestRevokingAPathEndsOnlyTheCommandsThatHeldIt(t *testing.T) {
	t.Parallel()
	a, marker := newAgent(t), rand.Text()
	before := a.background("echo up; sleep 600")
	a.awaitOutput(before, "up")
	a.grant(a.outside, read, subtree)
	holder := a.background(escapee(marker) + "; wait")
	a.awaitOutput(holder, "up")
	planned, err := a.plan("Bash", args{"command": "cat ../outside/note.txt"})
	require.NoError(t, err)
	assert.Empty(t, a.box.Narrow(a.env))

	a.env.Reach = boundary.Expansion{}
	ended := a.box.Narrow(a.env)
	require.Len(t, ended, 1)
	assert.Equal(t, holder, ended[0].ID)
	assert.Empty(t, processesWith(marker))
	result, err := planned.Run(t.Context(), io.Discard)
	require.NoError(t, err)
	assert.Equal(t, "[The command was killed: access that it held was revoked.]", result.Output)

	a.env.Mode = boundary.Explore
	ended = a.box.Narrow(a.env)
	require.Len(t, ended, 1)
	assert.Equal(t, before, ended[0].ID)
}

func TestBackgroundCommandGetsNoGrantMadeForOneCall(t *testing.T) {
	t.Parallel()
	a := newAgent(t)
	a.env.Once = paths(a.outside, read, subtree)
	a.awaitOutput(a.background("cat ../outside/note.txt"), "No such file")
}
