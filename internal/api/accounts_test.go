package api_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"keel/internal/api"
	"keel/internal/auth"
	"keel/internal/client"
	"keel/internal/fault"
	"keel/internal/server"
	st "keel/internal/server/servertest"
	"keel/internal/ws"
)

func startAsAdmin(t *testing.T, config server.Config) (admin *st.Client, url string) {
	url = st.Start(t, config).URL()
	return st.Dial(t, url, st.AdminToken, nil), url
}

func addUser(t *testing.T, admin *st.Client, url, name string) (id string, c *st.Client) {
	id = admin.Create("user.create", st.Params{"email": name + "@example.com", "name": name})
	token := st.Call[api.CreatedToken](admin, "token.create", st.Params{"name": "test", "userId": id})
	return id, st.Dial(t, url, token.Token, nil)
}

func TestRolesDecideWhatAUserSeesAndDoes(t *testing.T) {
	admin, url := startAsAdmin(t, st.Config(t))
	w := admin.Create("workspace.create", st.Params{"name": "Project", "path": t.TempDir()})
	settings := st.Params{"env": st.Params{"A": "b"}, "hosts": []any{st.Params{"host": " Example.COM ", "port": 443}}}
	admin.Do("workspace.update", st.Params{"workspaceId": w, "settings": settings})
	id, user := addUser(t, admin, url, "user")
	addUser(t, admin, url, "stranger")
	rename := st.Params{"workspaceId": w, "name": "Renamed"}

	assert.Equal(t, user.Refused(fault.NotFound, "member.list", st.Params{"workspaceId": "missing"}),
		user.Refused(fault.NotFound, "workspace.update", rename))
	assert.Empty(t, st.Call[api.WorkspaceList](user, "workspace.list", nil).Workspaces)
	user.Refused(fault.Forbidden, "folder.list", nil)
	user.Refused(fault.Forbidden, "token.create", st.Params{"name": "n", "userId": st.Call[api.Me](admin, "me.get", nil).User.ID})

	admin.Do("member.set", st.Params{"workspaceId": w, "userId": id, "role": "approver"})
	user.Refused(fault.Forbidden, "workspace.update", rename)
	seen := st.Call[api.WorkspaceList](user, "workspace.list", nil).Workspaces
	require.Len(t, seen, 1)
	assert.Equal(t, auth.Approver, seen[0].Role)
	assert.Equal(t, "example.com", seen[0].Settings.Hosts[0].Host)
	assert.Empty(t, seen[0].Settings.Env)
	assert.Len(t, st.Call[api.UserList](user, "user.list", nil).Users, 2)

	admin.Do("member.set", st.Params{"workspaceId": w, "userId": id, "role": "owner"})
	assert.Equal(t, "b", st.Call[api.WorkspaceEntry](user, "workspace.update", rename).Settings.Env["A"])
	user.Do("workspace.update", st.Params{"workspaceId": w, "settings": settings})
	user.Refused(fault.Forbidden, "workspace.update", st.Params{"workspaceId": w, "settings": st.Params{"readablePaths": []string{t.TempDir()}}})
	user.Refused(fault.Forbidden, "workspace.update", st.Params{"workspaceId": w, "settings": st.Params{"hosts": []any{st.Params{"host": "example.org", "port": 1}}}})

	admin.Do("member.set", st.Params{"workspaceId": w, "userId": id, "role": nil})
	user.Refused(fault.NotFound, "member.list", st.Params{"workspaceId": w})
}

func TestARevokedTokenEndsItsSockets(t *testing.T) {
	admin, url := startAsAdmin(t, st.Config(t))
	_, other := addUser(t, admin, url, "other")
	token := st.Call[api.CreatedToken](admin, "token.create", st.Params{"name": "bot", "expiresAt": time.Now().Add(time.Hour)})
	bot := st.Dial(t, url, token.Token, nil)
	bot.Refused(fault.Invalid, "token.create", st.Params{"name": "for ever"})
	other.Refused(fault.NotFound, "token.revoke", st.Params{"id": token.ID})
	assert.Len(t, st.Call[api.TokenList](admin, "token.list", nil).Tokens, 1)

	admin.Do("token.revoke", st.Params{"id": token.ID})
	assert.Equal(t, ws.CloseSignedOut, bot.CloseCode())
	assert.Empty(t, st.Call[api.TokenList](admin, "token.list", nil).Tokens)
	_, err := client.Dial(t.Context(), url, token.Token, nil)
	assert.True(t, fault.Is(err, fault.Unauthenticated), err)
}

func TestBadParamsAreRefusedByName(t *testing.T) {
	config := st.Config(t)
	admin, _ := startAsAdmin(t, config)
	w := admin.Create("workspace.create", st.Params{"name": "w", "path": t.TempDir(), "unknown": true})
	intoData := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(config.DataDir, intoData))
	for _, c := range []struct {
		method, field string
		params        st.Params
	}{
		{"user.create", "email", st.Params{"name": "n"}},
		{"user.create", "email", st.Params{"email": "N <n@example.com>", "name": "n"}},
		{"user.create", "name", st.Params{"email": "n@example.com", "name": 7}},
		{"user.create", "name", st.Params{"email": "n@example.com", "name": "a\x00b"}},
		{"member.set", "role", st.Params{"workspaceId": w, "userId": "u"}},
		{"member.set", "role", st.Params{"workspaceId": w, "userId": "u", "role": "chief"}},
		{"member.list", "workspaceId", st.Params{"workspaceId": "\x00"}},
		{"token.create", "expiresAt", st.Params{"name": "n", "expiresAt": "soon"}},
		{"workspace.create", "path", st.Params{"name": "n", "path": "/"}},
		{"workspace.create", "path", st.Params{"name": "n", "path": "relative"}},
		{"workspace.create", "path", st.Params{"name": "n", "path": filepath.Join(t.TempDir(), "missing")}},
		{"workspace.create", "path", st.Params{"name": "n", "path": intoData}},
		{"workspace.update", "settings.maxSteps", st.Params{"workspaceId": w, "settings": st.Params{"maxSteps": 1.5}}},
		{"workspace.update", "settings.env.UID", st.Params{"workspaceId": w, "settings": st.Params{"env": st.Params{"UID": "1000"}}}},
		{"connection.create", "api", st.Params{"name": "n", "api": "other", "baseUrl": "http://example.com"}},
		{"connection.create", "baseUrl", st.Params{"name": "n", "api": "anthropic", "baseUrl": "http://a:b@example.com"}},
	} {
		assert.Equal(t, c.field, admin.Refused(fault.Invalid, c.method, c.params).Details["field"], c)
	}
}

func TestWhatPeopleTypeIsNormalised(t *testing.T) {
	admin, _ := startAsAdmin(t, st.Config(t))
	admin.Do("user.create", st.Params{"email": " Member@Example.com\r\n", "name": "Member"})
	admin.Refused(fault.Conflict, "user.create", st.Params{"email": "member@example.com", "name": "Again"})

	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Setenv("HOME", home)
	require.NoError(t, os.MkdirAll(home+"/project", 0o700))
	require.NoError(t, os.Symlink("project", home+"/.link"))
	admin.Do("workspace.create", st.Params{"name": "w", "path": " ~/.link/ "})
	assert.Equal(t, home+"/project", st.Call[api.WorkspaceList](admin, "workspace.list", nil).Workspaces[0].Path)
	assert.Equal(t, []api.Folder{{Name: "project", Path: home + "/project"}, {Name: ".link", Path: home + "/.link"}},
		st.Call[api.FolderList](admin, "folder.list", st.Params{"path": "~"}).Folders)
}

func TestAKeyStaysSecretAndWithItsURL(t *testing.T) {
	config := st.Config(t)
	config.Getenv = func(name string) string {
		return map[string]string{"OPENAI_API_KEY": "the-key\n", "OPENAI_BASE_URL": "https://Models.example.com/v1/"}[name]
	}
	admin, url := startAsAdmin(t, config)
	id := admin.Create("connection.create", st.Params{"offer": "openai"})
	for _, method := range []string{"connection.list", "connection.offers"} {
		reply := request(t, url+"/api/v1/rpc", strings.Replace(pingCall, "ping", method, 1), "Authorization", bearer).body
		assert.Contains(t, reply, `"https://models.example.com/v1"`)
		assert.NotContains(t, reply, "the-key")
	}

	config.SecretKey = strings.Repeat("A", 43)
	withWrongKey, _ := startAsAdmin(t, config)
	assert.Contains(t, withWrongKey.Refused(fault.Conflict, "connection.models", st.Params{"connectionId": id}).Message, "KEEL_SECRET_KEY")

	hasKeyAfter := func(change st.Params) bool {
		change["connectionId"] = id
		return st.Call[api.ConnectionEntry](admin, "connection.update", change).HasKey
	}
	assert.True(t, hasKeyAfter(st.Params{"name": "Renamed", "baseUrl": "https://models.example.com/v1/"}))
	assert.False(t, hasKeyAfter(st.Params{"baseUrl": "https://other.example.com"}))
	assert.True(t, hasKeyAfter(st.Params{"baseUrl": "https://third.example.com", "apiKey": "new"}))
	admin.Do("connection.delete", st.Params{"connectionId": id})
	admin.Refused(fault.NotFound, "connection.delete", st.Params{"connectionId": id})
}

func TestAMakersKeyIsOfferedWithAModel(t *testing.T) {
	config := st.Config(t)
	config.Getenv = func(name string) string { return map[string]string{"ANTHROPIC_API_KEY": "key"}[name] }
	admin, _ := startAsAdmin(t, config)
	offers := st.Call[api.OfferList](admin, "connection.offers", nil).Offers
	require.Len(t, offers, 1)
	assert.Contains(t, offers[0].DefaultModel, "claude")
}

func TestTheDemoIsMadeOnceAndAnswers(t *testing.T) {
	admin, _ := startAsAdmin(t, st.Config(t))
	demo := st.Call[api.DemoSetup](admin, "demo.create", nil)
	assert.Equal(t, demo, st.Call[api.DemoSetup](admin, "demo.create", nil))
	assert.Len(t, st.Call[api.WorkspaceList](admin, "workspace.list", nil).Workspaces, 1)
	connection := st.Params{"connectionId": demo.ConnectionID, "model": demo.Model}
	assert.Equal(t, demo.Model, st.Call[api.ModelList](admin, "connection.models", connection).Models[0].ID)
	assert.Equal(t, api.ConnectionTest{OK: true}, st.Call[api.ConnectionTest](admin, "connection.test", connection))
}
