// Package embedded runs a private Postgres under Keel's data directory.
//
// A [Server] owns these entries of that directory:
//
//	postgres/data    the cluster; it appears only once initdb has finished
//	postgres/socket  the only way in: nothing listens on TCP
//	postgres.lock    locked by the one Keel that uses the directory
//	postgres.log     what Postgres prints
//
// Postgres stops when Keel does, however Keel ends, and ignores the terminal's
// Ctrl-C. It never runs as root, and no folder's permissions are widened for
// it. An existing cluster is never deleted, and is only ever opened by its own
// major version.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	superuser  = "keel"
	socketName = ".s.PGSQL.5432"

	pollInterval = 10 * time.Millisecond
	stopTimeout  = 30 * time.Second
)

// Config says where and how to run Postgres.
type Config struct {
	// DataDir is Keel's data directory. It is created if it is missing.
	DataDir string
	// BinDir holds initdb and postgres. If it is empty they are looked for
	// on PATH and where package managers put them.
	BinDir string
	// Disposable gives up surviving a power cut, for speed. It is for tests.
	Disposable bool
}

// Server is a running Postgres.
type Server struct {
	home     *home
	command  []string
	postgres *process
	url      string
	stop     func() error
}

// Start creates the cluster if there is none, starts Postgres and returns once
// it accepts connections. The context bounds the start only.
func Start(ctx context.Context, config Config) (_ *Server, err error) {
	home, err := claimHome(ctx, config.DataDir)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			home.release()
		}
	}()
	host, err := home.socketHost()
	if err != nil {
		return nil, err
	}
	binDir, err := prepareCluster(ctx, home, config)
	if err != nil {
		return nil, err
	}
	s := &Server{home: home, command: append([]string{filepath.Join(binDir, "postgres")}, serverArgs(home, config)...), url: connectionURL(host)}
	s.stop = sync.OnceValue(s.shutDown)
	if err := s.launch(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// launch leaves Postgres either ready or gone.
func (s *Server) launch(ctx context.Context) error {
	postgres, err := spawn(s.home, s.command[0], s.command[1:]...)
	if err != nil {
		return err
	}
	s.postgres = postgres
	if err = s.awaitReady(ctx); err != nil {
		postgres.abort()
	}
	return err
}

// URL is the connection string of Keel's database.
func (s *Server) URL() string { return s.url }

// SocketDir is the folder that holds the socket. Whoever can enter it is the
// database's superuser, so it must stay out of every sandbox.
func (s *Server) SocketDir() string { return filepath.Join(s.home.path, socketDir) }

// Stop shuts Postgres down and frees the data directory. If Postgres had
// already failed, the error says why. It may be called more than once.
func (s *Server) Stop() error { return s.stop() }

func (s *Server) shutDown() error {
	defer s.home.release()
	s.postgres.signal(syscall.SIGINT) // "fast": end the sessions, checkpoint, exit
	select {
	case <-s.postgres.done:
		return s.postgres.err
	case <-time.After(stopTimeout):
		s.postgres.abort()
		return fmt.Errorf("postgres did not stop within %s; it will recover at the next start", stopTimeout)
	}
}

// awaitReady has no deadline of its own: crash recovery takes as long as it takes.
func (s *Server) awaitReady(ctx context.Context) error {
	config, err := pgconn.ParseConfig(s.url)
	if err != nil {
		return fmt.Errorf("address the embedded Postgres: %w", err)
	}
	for {
		conn, err := pgconn.ConnectConfig(ctx, config)
		if err == nil {
			return conn.Close(ctx)
		}
		const cannotConnectNow = "57P03"
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code != cannotConnectNow {
			return fmt.Errorf("connect to the embedded Postgres: %w", err)
		}
		select {
		case <-s.postgres.done:
			return errors.Join(errors.New("postgres exited while starting"), s.postgres.err)
		case <-ctx.Done():
			return fmt.Errorf("wait for the embedded Postgres: %w", ctx.Err())
		case <-time.After(pollInterval):
		}
	}
}

func serverArgs(home *home, config Config) []string {
	args := []string{
		"-D", home.childPath(clusterDir),
		"--listen_addresses=",
		"--port=5432",
		`--unix_socket_directories="` + home.childPath(socketDir) + `"`,
		"--unix_socket_permissions=0700",
		// Containers have a small /dev/shm, and short queries gain nothing from either.
		"--max_parallel_workers_per_gather=0",
		"--jit=off",
		// Statements and rows hold conversations, which do not belong in a log.
		"--log_min_error_statement=panic",
		"--log_error_verbosity=terse",
		"--log_checkpoints=off",
	}
	if config.Disposable {
		args = append(args, "--fsync=off", "--full_page_writes=off", "--max_connections=300")
	}
	return args
}

// connectionURL spells out each option that a PG* variable meant for another server could break.
func connectionURL(host string) string {
	host = strings.ReplaceAll(url.QueryEscape(host), "+", "%20") // libpq reads + as itself
	options := url.Values{"port": {"5432"}, "sslmode": {"disable"}, "target_session_attrs": {"any"}}
	return "postgres://" + superuser + "@/postgres?host=" + host + "&" + options.Encode()
}
