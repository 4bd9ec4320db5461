package egress

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
	"time"

	"keel/internal/boundary"
)

// Proxy is an HTTP proxy for the commands of one session. It owns its
// listeners and every connection made through them.
type Proxy struct {
	dialer  *Dialer
	address string
	server  *http.Server
	life    context.Context
	end     context.CancelFunc
	serving sync.WaitGroup

	mu     sync.Mutex
	passes map[string]*Pass // by Proxy-Authorization header
}

// quiet takes net/http's complaints about what commands send, which are no concern of the server's log.
var quiet = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)

// NewProxy serves on listener until it is closed.
func NewProxy(dialer *Dialer, listener net.Listener) *Proxy {
	p := &Proxy{dialer: dialer, address: listener.Addr().String(), passes: map[string]*Pass{}}
	p.life, p.end = context.WithCancel(context.Background())
	p.server = &http.Server{
		Handler: p, ErrorLog: quiet, ReadHeaderTimeout: time.Minute, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
		BaseContext: func(net.Listener) context.Context { return p.life },
	}
	p.serving.Go(func() { _ = p.server.Serve(limit(listener)) }) // it ends with Close
	return p
}

// Close cuts every connection and waits until they are gone.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.end()
	p.passes = nil
	p.mu.Unlock()
	p.server.Close()
	p.serving.Wait()
}

// Admit lets a pass through until dismiss is called, and returns the proxy URL that presents it.
func (p *Proxy) Admit(pass *Pass) (proxyURL string, dismiss func()) {
	header := basic("keel", pass.token)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.passes[header] = pass
	return "http://keel:" + pass.token + "@" + p.address, func() {
		p.mu.Lock()
		delete(p.passes, header)
		p.mu.Unlock()
		pass.expire()
	}
}

// enter returns the first pass that fits. If there is one, the caller calls serving.Done.
func (p *Proxy) enter(fits func(header string, pass *Pass) bool) *Pass {
	p.mu.Lock()
	defer p.mu.Unlock()
	for header, pass := range p.passes {
		if fits(header, pass) {
			p.serving.Add(1)
			return pass
		}
	}
	return nil
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	pass := p.enter(func(header string, _ *Pass) bool { return header == req.Header.Get("Proxy-Authorization") })
	if pass == nil {
		w.Header().Set("Proxy-Authenticate", `Basic realm="keel"`)
		http.Error(w, "Keel's proxy needs the credentials in $HTTPS_PROXY.", http.StatusProxyAuthRequired)
		return
	}
	defer p.serving.Done()
	fail := func(w http.ResponseWriter, _ *http.Request, err error) {
		status := http.StatusBadGateway
		if refusal, ok := errors.AsType[*Refusal](err); ok {
			pass.note(*refusal)
			status = http.StatusForbidden
		}
		http.Error(w, "Keel's sandbox: "+err.Error()+".", status)
	}
	if req.Method == http.MethodConnect {
		if err := p.tunnel(w, req, pass); err != nil {
			fail(w, req, err)
		}
		return
	}
	ctx, granted, end := pass.connect(req.Context())
	defer end()
	(&httputil.ReverseProxy{
		Transport: p.dialer.Transport(granted), FlushInterval: -1, ErrorHandler: fail, ErrorLog: quiet,
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
	}).ServeHTTP(w, req.WithContext(ctx))
}

func (p *Proxy) tunnel(w http.ResponseWriter, req *http.Request, pass *Pass) error {
	host, err := HostOf(req.URL)
	if err != nil {
		return err
	}
	ctx, granted, end := pass.connect(p.life)
	defer end()
	remote, err := p.dialer.Dial(ctx, host, granted)
	if err != nil {
		return err
	}
	defer remote.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err == nil {
		splice(ctx, bufferedConn{client, buffered.Reader}, remote)
	}
	return nil
}

// Forward carries each connection of a listener to host, while some pass grants
// that. It serves loopback addresses, for which programs use no proxy. It ends
// when the listener is closed, which the caller does before Close.
func (p *Proxy) Forward(listener net.Listener, host boundary.Host) {
	listener = limit(listener)
	p.serving.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.serving.Go(func() { p.forward(client, host) })
		}
	})
}

func (p *Proxy) forward(client net.Conn, host boundary.Host) {
	defer client.Close()
	pass := p.enter(func(_ string, pass *Pass) bool { return pass.grants(host) })
	if pass == nil {
		return
	}
	defer p.serving.Done()
	// The connection cannot be traced to a command, so it lasts while any of them holds the grant.
	ctx, cut := context.WithCancel(p.life)
	defer cut()
	remote, err := p.dialer.Dial(ctx, host, pass.grants)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		pass.note(*refusal)
	}
	if err != nil {
		return
	}
	defer remote.Close()
	p.serving.Go(func() {
		defer cut()
		p.awaitLossOf(ctx, host)
	})
	splice(ctx, client, remote)
}

// awaitLossOf returns when no pass grants host any more, or when ctx ends.
func (p *Proxy) awaitLossOf(ctx context.Context, host boundary.Host) {
	for ctx.Err() == nil {
		pass := p.enter(func(_ string, pass *Pass) bool { return pass.grants(host) })
		if pass == nil {
			return
		}
		held, granted, end := pass.connect(ctx)
		if granted(host) {
			<-held.Done()
		}
		end()
		p.serving.Done()
	}
}

// splice copies both ways until both ends have finished or ctx ends.
func splice(ctx context.Context, a, b net.Conn) {
	cut := func() {
		a.Close()
		b.Close()
	}
	defer context.AfterFunc(ctx, cut)()
	pour := func(to, from net.Conn) {
		if _, err := io.Copy(to, from); err != nil || closeWrite(to) != nil {
			cut()
		}
	}
	var back sync.WaitGroup
	back.Go(func() { pour(a, b) })
	pour(b, a)
	back.Wait()
}
