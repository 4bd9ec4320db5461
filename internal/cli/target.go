package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/netip"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"keel/internal/api"
	"keel/internal/client"
	"keel/internal/fault"
)

// target holds the flags of a command that calls a server.
type target struct {
	Server  string `placeholder:"URL" help:"The server to use (default: the one that runs in the data directory)."`
	Token   string `placeholder:"TOKEN" help:"An API token (default: the one from keel login). Prefer the variable: others can see flags."`
	DataDir string `default:"${dataDir}" placeholder:"DIR" help:"The local server's data directory, which also keeps logins (default: ${default})."`
}

func (t target) dataDir() string { return installation{DataDir: t.DataDir}.config().DataDir }

// flags make a suggested command reach the same server. Each has a space before it, and none is the token.
func (t target) flags() string {
	flag := func(name, value string) string {
		quoted, _ := syntax.Quote(value, syntax.LangBash) // It refuses only a NUL, which no argument holds.
		return " " + name + " " + quoted
	}
	var flags string
	if t.Server != "" {
		flags = flag("--server", t.Server)
	}
	if t.dataDir() != (target{}).dataDir() {
		flags += flag("--data-dir", t.dataDir())
	}
	return flags
}

func (t target) remote() *client.Remote { return remoteAt(t.locate) }

func remoteAt(locate func() (client.Endpoint, error)) *client.Remote {
	return &client.Remote{Locate: locate, Patience: 5 * time.Minute, Heartbeat: 20 * time.Second}
}

func (t target) locate() (client.Endpoint, error) {
	token := strings.TrimSpace(t.Token)
	if t.Server == "" {
		local, err := client.Local(t.dataDir())
		local.Token = cmp.Or(token, local.Token)
		return local, err
	}
	origin, err := serverOrigin(t.Server)
	if err != nil || token != "" {
		return client.Endpoint{URL: origin, Token: token}, err
	}
	login, err := client.LoadEndpoint(t.loginFile(origin))
	if errors.Is(err, fs.ErrNotExist) {
		err = fault.New(fault.Unauthenticated, "you are not signed in to %s; run `keel login --server %[1]s`, or set KEEL_TOKEN", origin)
	}
	return login, err
}

// loginFile lies in the data directory because no sandbox of a local server reaches that.
func (t target) loginFile(origin string) string {
	return filepath.Join(t.dataDir(), "logins", url.QueryEscape(origin)+".json")
}

// serverOrigin takes an address without a scheme for HTTPS, unless it is this machine's.
func serverOrigin(typed string) (string, error) {
	if typed = strings.TrimSpace(typed); !strings.Contains(typed, "://") {
		if onThisMachine("//" + typed) {
			typed = "http://" + typed
		} else {
			typed = "https://" + typed
		}
	}
	origin, err := api.ParseOrigin(typed)
	if err != nil || !strings.HasPrefix(origin, "http://") && !strings.HasPrefix(origin, "https://") {
		return "", misuse("--server must be an address such as https://keel.example.com; it is %q", typed)
	}
	return origin, nil
}

func onThisMachine(address string) bool {
	u, err := url.Parse(strings.ToLower(address))
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname()) // A name gives the zero address, which is not loopback.
	return ip.IsLoopback() || u.Hostname() == "localhost"
}

type params = map[string]any

// call makes one call and returns its result.
func call[R any](ctx context.Context, server *client.Remote, method string, p params) (result R, err error) {
	err = server.Call(ctx, method, p, &result)
	return result, err
}
