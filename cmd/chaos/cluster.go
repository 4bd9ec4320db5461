package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"keel/internal/client"
	"keel/internal/model"
	"keel/internal/model/scripted"
	"keel/internal/store/postgres/embedded"
)

const adminToken = "the-chaos-runs-admin-token"

type object = map[string]any

// cluster is the installation under test.
type cluster struct {
	binary, dir string
	postgres    *embedded.Server
	nodes       [3]*node
	model       *httptest.Server
	// providerFaults is how many of the next model requests fail.
	providerFaults atomic.Int32

	workspaceID, connectionID string
}

// node is one server, which reaches Postgres through a link of its own.
type node struct {
	address string
	link    *link
	// busy is held while a fault has the node down or frozen.
	busy sync.Mutex
	cmd  *exec.Cmd
}

func (n *node) url() string { return "http://" + n.address }

func (c *cluster) workspace() string { return filepath.Join(c.dir, "project") }

func startCluster(ctx context.Context, binary, dir string) (c *cluster, err error) {
	c = &cluster{binary: binary, dir: dir}
	fake := scripted.New(c.respond)
	fake.SkipRecording = true
	c.model = httptest.NewServer(fake)
	if err := errors.Join(os.Mkdir(c.workspace(), 0o700), os.Mkdir(filepath.Join(dir, "outside"), 0o700)); err != nil {
		return c, err
	}
	if c.postgres, err = embedded.Start(ctx, embedded.Config{DataDir: filepath.Join(dir, "database")}); err != nil {
		return c, err
	}
	for i := range c.nodes {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return c, err
		}
		c.nodes[i] = &node{address: free.Addr().String()}
		c.nodes[i].link, err = newLink(filepath.Join(c.postgres.SocketDir(), ".s.PGSQL.5432"))
		if err = errors.Join(err, free.Close()); err == nil {
			err = c.start(ctx, c.nodes[i])
		}
		if err != nil {
			return c, err
		}
	}
	return c, c.furnish(ctx)
}

// admin is for calls that are made while there is no fault.
func (c *cluster) admin() *client.Remote {
	endpoint := client.Endpoint{URL: c.nodes[0].url(), Token: adminToken}
	return &client.Remote{Locate: func() (client.Endpoint, error) { return endpoint, nil }, Patience: time.Minute}
}

func (c *cluster) furnish(ctx context.Context) error {
	admin := c.admin()
	var workspace, connection created
	err := errors.Join(
		admin.Call(ctx, "workspace.create", object{"name": "Project", "path": c.workspace()}, &workspace),
		admin.Call(ctx, "connection.create", object{
			"name": "Scripted", "api": model.OpenAIChat, "baseUrl": scripted.Connection(model.OpenAIChat, c.model.URL).BaseURL, "apiKey": "key",
		}, &connection),
	)
	c.workspaceID, c.connectionID = workspace.ID, connection.ID
	return errors.Join(err, admin.Call(ctx, "workspace.update", object{"workspaceId": workspace.ID, "settings": object{"autoResume": true}}, nil))
}

type created struct {
	ID string `json:"id"`
}

func (c *cluster) command(n *node, args ...string) *exec.Cmd {
	cmd := exec.Command(c.binary, args...)
	cmd.Env = append(os.Environ(), "KEEL_ADMIN_TOKEN="+adminToken, "KEEL_DATA_DIR="+filepath.Join(c.dir, "keel"),
		"KEEL_DATABASE_URL="+n.link.url(), "KEEL_LISTEN="+n.address, "KEEL_DRAIN_TIMEOUT=3s")
	return cmd
}

// start returns once the node is ready. Like a supervisor, it starts again a node that exits, as one does while Postgres is away.
func (c *cluster) start(ctx context.Context, n *node) error {
	log, err := os.OpenFile(filepath.Join(c.dir, n.address+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	for deadline := time.Now().Add(3 * time.Minute); ctx.Err() == nil && time.Now().Before(deadline); {
		n.cmd = c.command(n, "serve")
		n.cmd.Stderr = log
		stdout, err := n.cmd.StdoutPipe()
		if err == nil {
			err = n.cmd.Start()
		}
		if err != nil {
			return err
		}
		if _, err := stdout.Read(make([]byte, 4096)); err == nil {
			return nil
		}
		_ = n.cmd.Wait()
		time.Sleep(200 * time.Millisecond)
	}
	return fmt.Errorf("node %s does not start", n.address)
}

func (n *node) end(signal syscall.Signal) {
	if n != nil && n.cmd != nil && n.cmd.Process != nil {
		_ = n.cmd.Process.Signal(signal)
		_ = n.cmd.Wait()
	}
}

func (c *cluster) stopNodes() {
	for _, n := range c.nodes {
		n.end(syscall.SIGTERM)
	}
}

func (c *cluster) stop() {
	c.stopNodes()
	for _, n := range c.nodes {
		if n != nil && n.link != nil {
			n.link.close()
		}
	}
	c.model.CloseClientConnections()
	c.model.Close()
	if c.postgres != nil {
		_ = c.postgres.Stop()
	}
}
