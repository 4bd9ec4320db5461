package builtin_test

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"keel/internal/boundary"
	"keel/internal/sandbox/egress"
	"keel/internal/tool"
	"keel/internal/tool/builtin"
)

// internet stands in for the network: every name under example.com has a
// documentation address, and connections to it end at the test's own servers.
// The name internal.example.com has a private one, which is never connected to.
type internet struct{ plain, secure *httptest.Server }

const publicAddress, privateAddress = "203.0.113.7", "10.1.2.3"

func newInternet(t *testing.T, handler http.Handler) *internet {
	t.Helper()
	n := &internet{httptest.NewServer(handler), httptest.NewUnstartedServer(handler)}
	n.secure.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	n.secure.StartTLS()
	t.Cleanup(n.plain.Close)
	t.Cleanup(n.secure.Close)
	return n
}

func (n *internet) configure(cfg *builtin.Config) {
	servers := map[string]*httptest.Server{publicAddress + ":80": n.plain, publicAddress + ":443": n.secure, n.loopback().String(): n.plain}
	cfg.Dialer = egress.Dialer{
		RootCAs: x509.NewCertPool(),
		Resolve: func(_ context.Context, name string) ([]netip.Addr, error) {
			if name == "internal.example.com" {
				return []netip.Addr{netip.MustParseAddr(privateAddress)}, nil
			}
			return []netip.Addr{netip.MustParseAddr(publicAddress)}, nil
		},
		Connect: func(ctx context.Context, address string) (net.Conn, error) {
			if server := servers[address]; server != nil {
				return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
			}
			return nil, errors.New("the test has no such server")
		},
	}
	cfg.Dialer.RootCAs.AddCert(n.secure.Certificate())
}

func (n *internet) loopback() boundary.Host {
	address := netip.MustParseAddrPort(n.plain.Listener.Addr().String())
	return boundary.Host{Host: address.Addr().String(), Port: int(address.Port())}
}

// trust makes the test's certificate the server's private authority.
func (n *internet) trust(t *testing.T) {
	t.Helper()
	path := t.TempDir() + "/ca.pem"
	require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: n.secure.Certificate().Raw}), 0o644))
	t.Setenv("SSL_CERT_FILE", path)
	t.Setenv("npm_config_cafile", path) // in case npm has been given a bundle of its own
	for _, name := range []string{"SSL_CERT_DIR", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"} {
		t.Setenv(name, "")
	}
}

func hosts(host string, ports ...int) (e boundary.Expansion) {
	for _, port := range ports {
		e.Network = append(e.Network, boundary.Host{Host: host, Port: port})
	}
	return e
}

var echoRequest = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%s %s%s %s%s\n", r.Method, r.Host, r.URL.RequestURI(), body, r.Header.Get("Proxy-Authorization"))
})

func TestOnlyGrantedHostsAndPortsAreReachable(t *testing.T) {
	network := newInternet(t, echoRequest)
	network.trust(t)
	a := newAgent(t, network.configure)
	assert.Contains(t, a.shFails("curl -s https://example.com"), "example.com:443 has not been granted")

	a.env.Reach = hosts("example.com", 443)
	assert.Equal(t, "GET example.com/ \n", a.sh("curl -sS https://example.com"))
	assert.Contains(t, a.shFails("curl -fs http://example.com"), "example.com:80 has not been granted")
	assert.Contains(t, a.shFails("curl -s https://www.example.com"), "www.example.com:443 has not been granted")

	a.env.Once = hosts("*.example.com", 80)
	assert.Equal(t, "POST WWW.example.com./a?b;c body\n", a.sh("curl -sS -d body 'http://WWW.example.com./a?b;c'"))
	assert.Contains(t, a.shFails("curl -fs http://internal.example.com"), "non-public address "+privateAddress+":80")
	a.sh("echo $http_proxy > ~/proxy")
	a.env.Once = boundary.Expansion{}
	assert.Contains(t, a.shFails(`curl -fsS -x "$(cat ~/proxy)" http://www.example.com`), "407", "a pass ends with its command")
}

func TestCommandsGoThroughTheServersOwnProxyWithoutItsPassword(t *testing.T) {
	upstream := httptest.NewServer(echoRequest)
	defer upstream.Close()
	t.Setenv("HTTP_PROXY", strings.Replace(upstream.URL, "//", "//user:server-only@", 1))
	a := newAgent(t, newInternet(t, http.NotFoundHandler()).configure, func(cfg *builtin.Config) {
		cfg.Dialer.Connect = func(ctx context.Context, address string) (net.Conn, error) {
			assert.Equal(t, upstream.Listener.Addr().String(), address)
			return new(net.Dialer).DialContext(ctx, "tcp", upstream.Listener.Addr().String())
		}
	})
	a.env.Reach = hosts("example.com", 80)
	assert.Contains(t, a.sh("curl -sS http://example.com/page"), "GET example.com/page Basic ")
	assert.NotContains(t, a.sh("env"), "server-only")
}

func TestGrantedLoopbackAddressReachesTheServersOwn(t *testing.T) {
	t.Parallel()
	network := newInternet(t, echoRequest)
	a := newAgent(t, network.configure)
	get := "curl -s " + network.plain.URL
	assert.Contains(t, a.shFails(get), network.loopback().String()+" has not been granted")
	a.env.Reach.Network = []boundary.Host{network.loopback()}
	assert.Contains(t, a.sh(get), "GET")
	a.env.Reach = boundary.Expansion{}
	a.shFails(get)
}

func TestKeelsOwnPortCannotBeGranted(t *testing.T) {
	t.Parallel()
	network := newInternet(t, echoRequest)
	a := newAgent(t, network.configure, func(cfg *builtin.Config) { cfg.OwnPorts = []int{network.loopback().Port} })
	own := boundary.Expansion{Network: []boundary.Host{network.loopback()}}
	a.fails(tool.Blocked, "request_sandbox_boundary", request(own))
	a.env.Reach = own
	a.fails(tool.Blocked, "WebFetch", args{"url": network.plain.URL})
	assert.Contains(t, a.shFails("curl -s "+network.plain.URL), "Keel's own port")
	assert.Contains(t, a.shFails("curl -fs --noproxy '' "+network.plain.URL), "Keel's own port")
}

func TestRevokingAHostCutsItsConnectionsAtOnce(t *testing.T) {
	t.Parallel()
	network := newInternet(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "open")
		assert.NoError(t, http.NewResponseController(w).Flush())
		<-r.Context().Done()
	}))
	for name, url := range map[string]string{"tunnel": "https://example.com", "request": "http://example.com", "loopback": network.plain.URL} {
		t.Run(name, func(t *testing.T) {
			a := newAgent(t, network.configure)
			a.env.Reach.Network = append(hosts("example.com", 80, 443).Network, network.loopback())
			id := a.background(strings.ReplaceAll("curl -skN URL; curl -fskN URL || echo refused; sleep 600", "URL", url))
			a.awaitOutput(id, "open")
			a.env.Reach = boundary.Expansion{}
			assert.Empty(t, a.box.Narrow(a.env), "the command itself goes on")
			assert.NotContains(t, a.awaitOutput(id, "refused\n"), "open")
		})
	}
}

func TestWebFetchAsksForTheHostAndChecksEachRedirect(t *testing.T) {
	t.Parallel()
	pages := http.NewServeMux()
	pages.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=iso-8859-1")
		fmt.Fprint(w, "<title>Caf\xe9</title><script>if (a<b) hidden()</script><h2>Menu</h2><p>Tea &amp;\n  <a href=/cake>cake</a>"+
			"<ul><li>one<li>two</ul><pre>a\n  b</pre>")
	})
	pages.HandleFunc("/to", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("url"), http.StatusFound)
	})
	pages.HandleFunc("/big", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat("line\n", 2<<20)) })
	pages.HandleFunc("/binary", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "\x00\x01") })
	a := newAgent(t, newInternet(t, pages).configure)
	fetch := func(path string) args { return args{"url": "https://example.com" + path} }

	assert.Equal(t, hosts("example.com", 443), a.needs("WebFetch", args{"url": " HTTPS://Example.COM./page"}))
	a.fails(tool.InvalidInput, "WebFetch", args{"url": "file:///etc/passwd"})
	a.env.Once = hosts("example.com", 443).Union(hosts("internal.example.com", 80))
	page := "Café\n\n## Menu\n\nTea & [cake](https://example.com/cake)\n\n- one\n- two\n\n```\na\n  b\n```"
	assert.Equal(t, page, a.ok("WebFetch", fetch("/page")))
	assert.Equal(t, page+"\n[Redirected to https://example.com/page]", a.ok("WebFetch", fetch("/to?url=/page")))
	assert.Equal(t, "http://www.example.com/x was not fetched: www.example.com:80 has not been granted.",
		a.fails(tool.Failed, "WebFetch", fetch("/to?url=http://www.example.com/x")))
	assert.Contains(t, a.fails(tool.Failed, "WebFetch", fetch("/to?url=http://internal.example.com")), "non-public")
	assert.Contains(t, a.fails(tool.Failed, "WebFetch", fetch("/missing")), "HTTP status 404")
	assert.Contains(t, a.ok("WebFetch", fetch("/binary")), "Not text")
	big := a.call("WebFetch", fetch("/big"))
	assert.Contains(t, big.Output, "Only the first 5 MiB")
	assert.Len(t, big.Full, 5<<20)
}

func TestWebFetchEndsWithItsCallHoweverSlowThePageIsToRead(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	a := newAgent(t, newInternet(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			http.Redirect(w, r, "/"+strings.Repeat("a", 100<<10), http.StatusFound)
			return
		}
		// Each link is resolved against the long address.
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, strings.Repeat("<a href=/>", 100_000))
		time.AfterFunc(500*time.Millisecond, stop)
	})).configure)
	a.env.Once = hosts("example.com", 443)
	assert.NotEmpty(t, a.callWith(ctx, io.Discard, "WebFetch", args{"url": "https://example.com/"}).Failure)
}

func TestAServiceThatHasFinishedSendingStillHearsTheCommand(t *testing.T) {
	t.Parallel()
	service, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer service.Close()
	a := newAgent(t)
	port := int(netip.MustParseAddrPort(service.Addr().String()).Port())
	a.env.Reach = hosts("127.0.0.1", port)
	a.background(fmt.Sprintf("exec 3<>/dev/tcp/127.0.0.1/%d; cat <&3; echo heard >&3; exec 3>&-; sleep 600", port))

	require.NoError(t, service.SetDeadline(time.Now().Add(patience)))
	conn, err := service.AcceptTCP()
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, errors.Join(conn.CloseWrite(), conn.SetDeadline(time.Now().Add(patience))))
	heard, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.Equal(t, "heard\n", string(heard))
}
