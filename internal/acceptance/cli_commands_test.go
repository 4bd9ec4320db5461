package acceptance

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"keel/internal/model/scripted"
	"keel/internal/server/servertest"
)

func TestWithoutATerminalRunPrintsThePromptsLinkAndWaits(t *testing.T) {
	w := newWorld(t)
	w.byPrompt(map[string][]scripted.Reply{
		"Go":    {calls(requestPath(w.outside, "read")), calls(askColour()), calls(subagent("Reach"))},
		"Reach": {calls(requestPath(w.outside, "write"))},
	})
	run := w.runTask("Go").begin().shows("or by: keel approve")
	s := run.session()
	link := regexp.MustCompile(`http\S+/prompts/\S+`).FindString(run.stderr.String())
	assert.Equal(t, w.url+"/sessions/"+s.id+"/prompts/"+pending(s.settled())[0].ID, link)
	assert.Equal(t, "The prompt was approved for this turn.\n", w.invoke("approve", link, "--lifetime", "turn").exits(0))
	w.invoke("deny", link).fails(1, "already")

	run.shows("--answer TEXT")
	w.invoke("approve", s.id).fails(2, "one --answer for each question")
	assert.Contains(t, w.invoke("approve", s.id, "--answer", "1").exits(0), "Blue")

	run.shows("A subagent asks")
	attached := w.invoke("attach", s.id).begin().shows("A subagent asks")
	w.invoke("deny", s.id, "--note", "Only reading.").exits(0)
	assert.Contains(t, run.exits(0), "Only reading.")
	assert.Equal(t, run.stdout.String(), attached.exits(0))
	w.invoke("approve", s.id).fails(1, "no prompt waits")
}

func TestLoginKeepsATokenPerServerForItsOwnerAlone(t *testing.T) {
	w := newWorld(t)
	userID, _ := w.member("member", "member")
	token := servertest.Call[map[string]any](w.admin, "token.create", params{"name": "laptop", "userId": userID})["token"].(string)
	laptop := t.TempDir()
	remote := func(args ...string) *invocation {
		return w.invoke(append(args, "--server", strings.TrimPrefix(w.url, "http://")+"/", "--data-dir", laptop)...)
	}
	remote("sessions").fails(4, "keel login --server")
	remote("login").given("keel_wrong\n").fails(4, "unknown, revoked or expired")
	assert.Contains(t, remote("login").given(token+"\r\n").exits(0), "member@example.com")
	kept, _ := filepath.Glob(filepath.Join(laptop, "logins", "*"))
	require.Len(t, kept, 1)
	info, err := os.Stat(kept[0])
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	w.invoke("sessions", "--server", w.modelURL, "--data-dir", laptop).fails(4, "not signed in")

	w.script(calls(requestPath(w.outside, "read")))
	remote("run", "Go").fails(2, "--workspace must name one")
	run := remote("run", "Go", "--workspace", "project", "--model", scripted.ModelID).in(laptop).atTerminal()
	run.shows("Allow?").types("y\n").shows("Refused:").shows("Allow?").types("\x04").shows("answer from elsewhere")
	s := run.session()
	remote("approve", s.id).fails(4, "approver")
	w.invoke("approve", s.id).exits(0)
	run.exits(0)
	assert.Equal(t, userID, s.current().Turns[0].UserID)

	assert.Contains(t, remote("doctor").exits(0), "where you are member@example.com")
	remote("logout").exits(0)
	assert.NoFileExists(t, kept[0])
}

func TestSessionsInspectExportAndDoctorReportOnTheLocalServer(t *testing.T) {
	w := newWorld(t)
	w.script(calls(bash("true")))
	w.newSession(params{"title": "Older"})
	s := w.newSession()
	turn := s.turn("Fix the greeting").Turns[0]

	listed := w.invoke("sessions", "--limit", "1").exits(0)
	assert.Regexp(t, s.id+` +idle .* Project +Fix the greeting\n$`, listed)
	assert.Equal(t, 2, strings.Count(w.invoke("sessions", "--json", "--workspace", "Project").exits(0), "\n"))

	w.eventually("the trace", func() bool { return strings.Contains(w.encode(s.inspect(turn)), "run_ended") })
	assert.Regexp(t, `(?s)`+turn.RunID+`.*completed.*tool_started +Bash.*run_ended`, w.invoke("inspect", s.id).exits(0))
	assert.JSONEq(t, w.encode(s.inspect(turn)), w.invoke("inspect", s.id, turn.RunID, "--json").exits(0))

	assert.Contains(t, w.invoke("export", s.id).exits(0), "Fix the greeting")
	assert.Contains(t, w.invoke("export", s.id, "--format", "jsonl").exits(0), `"seq":1`)
	w.invoke("export", "nothing").fails(1, "session")

	assert.Regexp(t, `--database-url answers(?s).*Keel test answers at`, w.keel("doctor"))
	assert.Regexp(t, `^keel \S+\n$`, w.invoke("version").exits(0))
}

func TestShellsCompleteCommandsFlagsAndValues(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	bin := t.TempDir()
	require.NoError(t, os.Symlink(self, filepath.Join(bin, "keel")))
	complete := func(line string) string {
		cmd := exec.Command("bash", "-c", `source <(keel completion bash) && hook=($(complete -p keel)) && COMP_LINE=$0 eval "${hook[-2]}"`, line)
		cmd.Env = append(os.Environ(), asKeel+"=1", "PATH="+bin+":"+os.Getenv("PATH"))
		output, err := cmd.Output()
		require.NoError(t, err)
		return string(output)
	}
	assert.Equal(t, "attach\n", complete("keel at"))
	assert.Equal(t, "--workspace\n", complete("keel run --w"))
	assert.Equal(t, "explore\n", complete("keel run --mode e"))
}

func TestAWrongFlagIsMisuseWhicheverCommandTakesIt(t *testing.T) {
	w := newWorld(t)
	s := w.newSession()
	for message, args := range map[string][]string{
		"--mode must be":     {"run", "Go", "--session", s.id, "--mode", "fast"},
		"--lifetime must be": {"approve", s.id, "--lifetime", "ever"},
		"--log-level must":   {"serve", "--log-level", "loud"},
		"cannot be negative": {"serve", "--drain-delay=-1s"},
		"name a server":      {"logout"},
	} {
		command := w.invoke(args...)
		_ = command.cmd.Run()
		assert.Equal(t, 2, command.cmd.ProcessState.ExitCode(), args)
		assert.Contains(t, command.stderr.String(), message)
	}
	assert.Equal(t, w.invoke("version").exits(0), w.invoke("--version").exits(0))
}
