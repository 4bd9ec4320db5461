package acceptance

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"keel/internal/api"
	"keel/internal/client"
	"keel/internal/fault"
	"keel/internal/ledger"
	"keel/internal/mcp"
	"keel/internal/model"
	"keel/internal/model/scripted"
	"keel/internal/readmodel"
	"keel/internal/server/servertest"
	"keel/internal/tool"
)

// mcpServersDir returns the folder of the test servers, which it has make install if they are missing.
var mcpServersDir = sync.OnceValues(func() (string, error) {
	if output, err := exec.Command("make", "-C", "../..", "mcp-test-servers").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	dir, err := filepath.Abs("../mcp/testdata/servers")
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
})

const (
	everything = "node_modules/@modelcontextprotocol/server-everything/dist/index.js"
	filesystem = "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"
	unruly     = "unruly.mjs"
	mcpSecret  = "tok-4f9a77c1e0b2"
)

var allowMCP = params{"tool": "mcp__*", "verdict": "allow"}

// patient keeps a loaded machine from making a server miss its first turn.
func patient(w *world) { w.config.MCP.Patience = servertest.Patience }

// mcpProcess finds the processes of one server by a word on their command line.
type mcpProcess string

func (p mcpProcess) running() bool {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	return slices.ContainsFunc(lines, func(path string) bool {
		line, _ := os.ReadFile(path)
		return bytes.Contains(line, []byte(p))
	})
}

func (w *world) mcpSettings(rules ...params) {
	w.t.Helper()
	dir, err := mcpServersDir()
	require.NoError(w.t, err)
	w.settings(params{"readablePaths": []string{dir}, "rules": append([]params{}, rules...)})
}

// serveMCP sets a server that node runs from a script.
func (w *world) serveMCP(name, script string, more params, args ...string) mcpProcess {
	w.t.Helper()
	dir, err := mcpServersDir()
	require.NoError(w.t, err)
	mark := "--conditions=" + rand.Text()
	p := params{"name": name, "command": "node", "args": append([]string{mark, filepath.Join(dir, script)}, args...)}
	maps.Copy(p, more)
	w.admin.Do("mcp.set", w.inWorkspace(p))
	return mcpProcess(mark)
}

func (w *world) inWorkspace(more params) params {
	p := params{"workspaceId": w.workspaceID}
	maps.Copy(p, more)
	return p
}

func (w *world) testMCP(name string) mcp.Report {
	w.t.Helper()
	return servertest.Call[mcp.Report](w.admin, "mcp.test", w.inWorkspace(params{"name": name}))
}

func (w *world) listMCP() []api.MCPServer {
	w.t.Helper()
	return servertest.Call[api.MCPServerList](w.admin, "mcp.list", w.inWorkspace(nil)).Servers
}

// use runs a turn of one call to a tool named server__tool, and returns its row.
func (s *session) use(name string, input params) readmodel.Row {
	s.t.Helper()
	s.respond(scripted.Sequence(calls(scripted.NewCall("mcp__"+name, input)), scripted.Say("Done.")))
	view := s.turn("Use " + name)
	require.Equal(s.t, readmodel.TurnCompleted, last(view.Turns).Status)
	return last(toolRows(view))
}

func noticesOf(v readmodel.View, code ledger.NoticeCode) (all []string) {
	for _, row := range rowsOf(v, readmodel.RowNotice) {
		if row.Notice == code {
			all = append(all, row.Text)
		}
	}
	return all
}

func TestTheReferenceServerWorksOnEveryAPIAndKeepsItsSecrets(t *testing.T) {
	w := newWorld(t, patient)
	w.mcpSettings(allowMCP)
	w.serveMCP("Everything", everything, params{"env": params{"API_TOKEN": mcpSecret, "NODE_ENV": "production"}})
	s := w.newSession()
	for _, api := range []model.API{model.OpenAIChat, model.OpenAIResponses, model.Anthropic} {
		s.do("session.update", params{"connectionId": w.connect(api), "model": scripted.ModelID})
		assert.Contains(t, s.use("everything__get-sum", params{"a": 2, "b": 40}).Output, "42")
		assert.Equal(t, api, w.lastRequest().API)
		assert.NotContains(t, string(w.lastRequest().Body), "$schema")
	}

	assert.Len(t, s.use("everything__get-tiny-image", nil).Images, 1)
	assert.Equal(t, "image/png", last(w.lastRequest().Results()).Images[0].MediaType)
	assert.Equal(t, ledger.CallFailed, s.use("everything__get-sum", params{"a": "two"}).Status)

	env := s.use("everything__get-env", nil).Output
	assert.Contains(t, env, `"API_TOKEN": "[secret]"`)
	assert.Contains(t, env, `"NODE_ENV": "production"`)
	assert.Contains(t, env, `"HOME": "/keel/home"`)
	w.script(calls(bash("env; cat /proc/*/environ")))
	s.turn("Look for it")
	assert.Empty(t, w.tablesHolding(mcpSecret))
	assert.Equal(t, []string{"API_TOKEN", "NODE_ENV"}, w.listMCP()[0].SecretNames)
	assert.NotContains(t, w.encode(w.listMCP()), mcpSecret)
}

func TestAServerStaysInsideTheBoundaryAndEndsWhenAPathIsRevoked(t *testing.T) {
	w := newWorld(t, patient)
	w.mcpSettings(allowMCP)
	process := w.serveMCP("files", filesystem, nil, "/")
	s := w.newSession()
	assert.Contains(t, s.use("files__read_text_file", params{"path": filepath.Join(w.dir, "greeting.txt")}).Output, "Helo")
	assert.Equal(t, ledger.CallFailed, s.use("files__read_text_file", params{"path": w.notes()}).Status)

	w.script(calls(requestPath(w.outside, "read")))
	s.answer(s.ask("Ask"), ledger.Allow, params{"lifetime": "session"})
	granted := s.settled()
	assert.Contains(t, s.use("files__read_text_file", params{"path": w.notes()}).Output, outsideText)

	require.True(t, process.running())
	s.do("grant.revoke", params{"grantId": granted.Boundary.Grants[0].ID})
	assert.False(t, process.running())
	assert.Contains(t, last(noticesOf(s.current(), ledger.NoticeMCP)), "files was ended")
	assert.Equal(t, ledger.CallFailed, s.use("files__read_text_file", params{"path": w.notes()}).Status)

	require.True(t, process.running())
	w.settings(params{})
	assert.False(t, process.running(), "the workspace no longer opens the server's folder")
}

func TestMCPToolsAskUnlessARuleAllowsThemAndExploreLetsNoneWrite(t *testing.T) {
	w := newWorld(t, patient)
	w.mcpSettings()
	w.serveMCP("files", filesystem, nil, "${workspaceFolder}")
	made := params{"path": "made.txt", "content": "made"}
	w.script(calls(scripted.NewCall("mcp__files__write_file", made)))
	s := w.newSession()
	prompt := s.ask("Write")
	assert.Equal(t, readmodel.PermissionPrompt, prompt.Kind)
	s.answer(prompt, ledger.Deny)
	assert.Equal(t, []ledger.CallStatus{ledger.CallDenied}, statuses(s.settled()))

	w.mcpSettings(params{"tool": "mcp__files__*", "verdict": "allow"})
	exploring := w.newSession(params{"mode": "explore"})
	assert.Equal(t, ledger.CallDenied, exploring.use("files__write_file", made).Status)
	assert.Contains(t, exploring.use("files__read_text_file", params{"path": "greeting.txt"}).Output, "Helo")
	assert.Empty(t, w.read("made.txt"))

	assert.Equal(t, ledger.CallCompleted, s.use("files__write_file", made).Status)
	assert.Equal(t, "made", w.read("made.txt"))
}

func TestAServerDiesWithKeelAndAParkedCallStillRunsAfterwards(t *testing.T) {
	w := newWorld(t, killable)
	w.mcpSettings(params{"tool": "mcp__odd__hang", "verdict": "allow"})
	process := w.serveMCP("odd", unruly, nil)
	require.True(t, w.testMCP("odd").Listed)
	assert.False(t, process.running(), "a test leaves nothing behind")

	w.script(calls(scripted.NewCall("mcp__odd__structured", nil)))
	s := w.newSession()
	prompt := s.ask("Go")
	assert.False(t, process.running(), "known tools are offered without starting the server")
	before := w.lastRequest()
	w.script(calls(scripted.NewCall("mcp__odd__hang", nil)))
	w.newSession().send("Hang")
	w.eventually("the server to start", process.running)

	w.restart()
	w.eventually("the server to die", func() bool { return !process.running() })
	s.reconnect()
	s.answer(prompt, ledger.Allow)
	assert.JSONEq(t, `{"answer":42}`, toolRows(s.settled())[0].Output)
	assert.Equal(t, before.System, w.lastRequest().System)
	assert.Equal(t, toolBytes(t, before), toolBytes(t, w.lastRequest()))
}

func toolBytes(t *testing.T, req *scripted.Request) string {
	var body struct {
		Tools jsontext.Value `json:"tools"`
	}
	require.NoError(t, json.Unmarshal(req.Body, &body))
	require.NotEmpty(t, body.Tools)
	return string(body.Tools)
}

func TestAHungOrCrashedServerFailsOnlyItsCall(t *testing.T) {
	w := newWorld(t, patient)
	w.mcpSettings(allowMCP)
	w.serveMCP("odd", unruly, params{"env": params{"API_TOKEN": mcpSecret}})
	s := w.newSession()
	first := s.use("odd__identity", nil).Output
	assert.Equal(t, ledger.CallFailed, s.use("odd__refuse", nil).Status)
	assert.Contains(t, s.use("odd__identity", params{"wrong": true}).Output, "That makes no sense.")
	assert.Equal(t, first, s.use("odd__identity", nil).Output, "an error is no reason to start anew")

	crashed := s.use("odd__crash", nil)
	assert.Equal(t, ledger.CallFailed, crashed.Status)
	assert.Contains(t, crashed.Output, "code 3")
	assert.Contains(t, crashed.Output, "out of cheese, with [secret]")
	again := s.use("odd__identity", nil)
	assert.Equal(t, ledger.CallCompleted, again.Status)
	assert.NotEqual(t, first, again.Output)

	w.script(calls(scripted.NewCall("mcp__odd__hang", nil)))
	s.send("Hang")
	s.await("the call to start", func(c *client.Copy) bool { return last(statuses(c.View)) == ledger.CallRunning })
	s.do("turn.stop", nil)
	assert.Equal(t, ledger.CallAborted, last(statuses(s.settled())))

	process := w.serveMCP("odd", unruly, params{"timeoutSeconds": 1})
	assert.Equal(t, string(tool.TimedOut), s.use("odd__hang", nil).FailureClass)
	w.eventually("the hung server to be ended", func() bool { return !process.running() })
}

func TestOddToolsAndResultsAreMadeFitForModels(t *testing.T) {
	w := newWorld(t, patient, speaking(model.Anthropic))
	w.mcpSettings(allowMCP)
	w.serveMCP("odd", unruly, nil)
	s := w.newSession()
	flood := s.use("odd__flood", params{"lines": 50_000})
	assert.Less(t, len(flood.Output), tool.MaxOutput)
	assert.NotEmpty(t, flood.OutputID)
	assert.Contains(t, s.use("odd__flood", params{"lines": 1_500_000}).Output, "more than 32 MiB")
	damaged := s.use("odd__damaged", nil)
	assert.Empty(t, damaged.Images)
	assert.Contains(t, damaged.Output, "Left out")

	tools := w.listMCP()[0].Tools
	require.Len(t, tools, 9, "three pages")
	search := tools[slices.IndexFunc(tools, func(t mcp.Tool) bool { return t.Original == "issues/search.v2" })]
	filter := slices.Collect(maps.Keys(search.Renamed))[0]
	assert.JSONEq(t, `{"type":"object","properties":{"`+filter+`":{"type":"string"},"ids":{"type":"array","items":{}}}}`, string(search.Schema))
	assert.JSONEq(t, `{"$filter":"open"}`, s.use(strings.TrimPrefix(search.Name, "mcp__"), params{filter: "open"}).Output)

	s.use("odd__grow", nil)
	s.use("odd__identity", nil) // by its end the server's notification has been handled
	assert.Equal(t, "grown", s.use("odd__grown", nil).Output)

	w.serveMCP("odd", unruly, params{"env": params{"FILLERS": "150"}})
	s.use("odd__identity", nil)
	assert.LessOrEqual(t, len(w.lastRequest().Tools), 128)
	assert.Contains(t, last(noticesOf(s.current(), ledger.NoticeMCP)), "159 tools, of which 100 are offered")
	w.serveMCP("odd", unruly, params{"only": []string{"identity"}})
	assert.Equal(t, string(tool.InvalidInput), s.use("odd__refuse", nil).FailureClass)
	assert.Equal(t, "mcp__odd__identity", last(w.lastRequest().Tools))
}

func TestAServerThatWillNotStartIsReportedOnceAndHoldsNoTurnUp(t *testing.T) {
	w := newWorld(t, func(w *world) { w.config.MCP = mcp.Timing{Patience: time.Millisecond, StartTimeout: time.Hour} })
	w.admin.Do("mcp.set", w.inWorkspace(params{"name": "missing", "command": "no-such-program"}))
	w.admin.Do("mcp.set", w.inWorkspace(params{"name": "silent", "command": "sleep", "args": []string{"3600"}}))
	assert.Contains(t, w.testMCP("missing").Problem, "no-such-program: not found")

	w.script()
	s := w.newSession()
	s.turn("One")
	view := s.turn("Two")
	assert.Equal(t, readmodel.TurnCompleted, view.Turns[0].Status)
	assert.Equal(t, readmodel.TurnCompleted, view.Turns[1].Status)
	told := noticesOf(view, ledger.NoticeMCP)
	require.Len(t, told, 2)
	assert.Contains(t, told[0], "missing did not start")
	assert.Contains(t, told[1], "silent is still starting")
	assert.Contains(t, w.listMCP()[0].Problem, "not found")
}

func TestAServerEndsWithItsSessionOrItsSettings(t *testing.T) {
	w := newWorld(t, patient)
	w.mcpSettings(allowMCP)
	process := w.serveMCP("odd", unruly, nil)
	s := w.newSession()
	s.use("odd__identity", nil)
	require.True(t, process.running())
	s.do("session.delete", nil)
	assert.False(t, process.running())

	s = w.newSession()
	s.use("odd__identity", nil)
	w.admin.Do("mcp.delete", w.inWorkspace(params{"name": "odd"}))
	assert.False(t, process.running())
	assert.Equal(t, ledger.CallFailed, s.use("odd__identity", nil).Status)
}

func TestAnIdleServerIsReapedAndComesBack(t *testing.T) {
	w := newWorld(t, func(w *world) { w.config.MCP.IdleTimeout = time.Millisecond }, patient)
	w.mcpSettings(allowMCP)
	process := w.serveMCP("odd", unruly, nil)
	s := w.newSession()
	first := s.use("odd__identity", nil)
	require.Equal(t, ledger.CallCompleted, first.Status)
	w.eventually("the server to be reaped", func() bool { return !process.running() })
	second := s.use("odd__identity", nil)
	assert.Equal(t, ledger.CallCompleted, second.Status)
	assert.NotEqual(t, first.Output, second.Output)
}

func TestServersAreImportedAsPeopleSaveThem(t *testing.T) {
	w := newWorld(t)
	_, owner := w.member("owner", "owner")
	imported := servertest.Call[api.MCPImport](owner, "mcp.import", w.inWorkspace(params{"text": "\ufeff{\r\n" + `
		// From the team's wiki
		"mcpServers": {
			"GitHub Tools": {"command": "cmd", "args": ["/c", "npx", "-y", "github"], "env": {"TOKEN": "${GH_TOKEN}", "PORT": 8080},},
			"docs": {"type": "http", "url": "https://docs.example.com/mcp", "headers": {"Authorization": "Bearer ` + mcpSecret + `"}},
			"old": {"type": "sse", "url": "https://old.example.com/sse"},
			"empty": {},
		},
	}`}))
	assert.Equal(t, []mcp.Definition{
		{Name: "github-tools", Command: "npx", Args: []string{"-y", "github"}},
		{Name: "docs", URL: "https://docs.example.com/mcp"},
	}, []mcp.Definition{imported.Servers[0].Definition, imported.Servers[1].Definition})
	assert.Equal(t, []string{"GH_TOKEN"}, imported.Servers[0].Unset)
	require.Len(t, imported.Skipped, 2)
	assert.Contains(t, imported.Skipped[0].Reason, "either a command or a url")
	assert.Contains(t, imported.Skipped[1].Reason, "SSE")
	assert.Len(t, w.listMCP(), 2)
	assert.Empty(t, w.tablesHolding(mcpSecret))

	refusal := owner.Refused(fault.Invalid, "mcp.import", w.inWorkspace(params{"text": "{\n\"a\": {\"env\": {\"K\": " + mcpSecret + "}}}"}))
	assert.Contains(t, refusal.Message, "line 2")
	assert.NotContains(t, refusal.Message, mcpSecret)
}

func TestAServerKeepsItsSessionOnItsNodeAndIsMissedWithIt(t *testing.T) {
	w := newWorld(t, killable)
	w.mcpSettings(allowMCP)
	w.serveMCP("odd", unruly, nil)
	require.True(t, w.testMCP("odd").Listed)
	home := w.newSession()
	identity := home.use("odd__identity", nil).Output

	away := w.secondNode().open(home.id)
	w.script(calls(scripted.NewCall("mcp__odd__identity", nil)))
	assert.Equal(t, []string{identity, identity}, []string{toolRows(away.turn("Again"))[0].Output, toolRows(away.current())[1].Output})
	w.stop()
	away.await("the notice", func(c *client.Copy) bool { return strings.Contains(last(c.Rows).Text, "MCP servers ended") })
}

func TestAServerOfAnUnconfinedSessionEndsWithThatMode(t *testing.T) {
	w := newWorld(t, patient)
	process := w.serveMCP("odd", unruly, nil)
	s := w.newSession(params{"mode": "bypass"})
	assert.Equal(t, ledger.CallCompleted, s.use("odd__identity", nil).Status)
	require.True(t, process.running())
	s.do("session.update", params{"mode": "auto"})
	w.eventually("the server to end", func() bool { return !process.running() })
}

func TestAnUnconfinedServerEndsWithTheRightOfAnyoneWhoUsedIt(t *testing.T) {
	identity := []scripted.Reply{calls(scripted.NewCall("mcp__odd__identity", nil)), scripted.Say("Done.")}
	for name, c := range map[string]struct {
		use  func(s *session, second *servertest.Client)
		loss params
	}{
		"demoted after a call": {func(s *session, second *servertest.Client) {
			s.script(identity...)
			s.turn("First")
			s.turnBy(second, "Second")
			s.turn("Third")
		}, params{"admin": false}},
		"disabled after it listed its tools": {func(s *session, second *servertest.Client) {
			s.script(scripted.Say("Hello."))
			s.turnBy(second, "First")
		}, params{"disabled": true}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, patient)
			w.mcpSettings(allowMCP)
			id, second := w.secondAdmin()
			process := w.serveMCP("odd", unruly, nil)
			s := w.newSession(params{"mode": "bypass"})
			c.use(s, second)
			require.True(t, process.running())
			confined, others := w.newSession(), w.newSession(params{"mode": "bypass"})
			w.script(identity...)
			confined.turnBy(second, "Confined")
			others.turn("Another admin's")

			c.loss["userId"] = id
			w.admin.Do("user.update", c.loss)
			s.await("the notice", func(c *client.Copy) bool { return strings.Contains(last(c.Rows).Text, "odd was ended") })
			for _, kept := range []*session{confined, others} {
				assert.Equal(t, toolRows(kept.current())[0].Output, kept.use("odd__identity", nil).Output)
				kept.do("session.delete", nil)
			}
			assert.False(t, process.running())
		})
	}
}

func TestAServerThatNeverAnswersIsGivenUpOn(t *testing.T) {
	w := newWorld(t, func(w *world) { w.config.MCP.StartTimeout = 50 * time.Millisecond })
	w.admin.Do("mcp.set", w.inWorkspace(params{"name": "silent", "command": "sleep", "args": []string{"3600"}}))
	assert.Equal(t, "it did not answer within 50ms", w.testMCP("silent").Problem)
}
