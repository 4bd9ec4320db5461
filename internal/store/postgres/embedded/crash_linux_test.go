package embedded_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"keel/internal/store/postgres/embedded"
)

const (
	childDataDir = "KEEL_TEST_CHILD_DATA_DIR"
	patience     = time.Minute
)

func TestMain(m *testing.M) {
	if dataDir := os.Getenv(childDataDir); dataDir != "" {
		if err := actAsKeel(dataDir); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

// actAsKeel prints the database's URL, reports a Ctrl-C, and stops when its input ends.
func actAsKeel(dataDir string) error {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	context.AfterFunc(interrupted, func() { fmt.Println("interrupted") })
	server, err := embedded.Start(context.Background(), config(dataDir))
	if err != nil {
		return err
	}
	fmt.Println(server.URL())
	_, _ = io.Copy(io.Discard, os.Stdin)
	return server.Stop()
}

// keel is this test binary, running [actAsKeel] in a process group of its own.
type keel struct {
	*exec.Cmd
	input  io.Closer
	output *bufio.Scanner
}

func launch(t *testing.T, dataDir string) keel {
	t.Helper()
	cmd := exec.Command("/proc/self/exe")
	cmd.Env = append(os.Environ(), childDataDir+"="+dataDir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Stderr = os.Stderr
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	k := keel{cmd, input, bufio.NewScanner(output)}
	t.Cleanup(k.kill)
	return k
}

func (k keel) kill() {
	_ = k.Process.Kill()
	_ = k.Wait()
}

func (k keel) line(t *testing.T) string {
	t.Helper()
	require.True(t, k.output.Scan(), "the process ended early")
	return k.output.Text()
}

func pidFile(dataDir string) string { return filepath.Join(dataDir, "postgres/data/postmaster.pid") }

func postmaster(t *testing.T, dataDir string) (pid int) {
	t.Helper()
	content, err := os.ReadFile(pidFile(dataDir))
	require.NoError(t, err)
	_, err = fmt.Sscan(string(content), &pid)
	require.NoError(t, err)
	return pid
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, patience, 5*time.Millisecond)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestPostgresDiesWithKeel(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	k := launch(t, dataDir)
	k.line(t)
	require.FileExists(t, pidFile(dataDir))

	k.kill()

	eventually(t, func() bool { return !exists(pidFile(dataDir)) })
}

func TestAStartRightAfterSIGKILLFindsTheData(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	k := launch(t, dataDir)
	remember(t, k.line(t))

	for range 3 {
		require.NoError(t, k.Process.Kill())
		k = launch(t, dataDir)
		requireRemembered(t, k.line(t))
	}
	require.NoError(t, k.input.Close())
	require.NoError(t, k.Wait())
}

// killLeavingABackend kills Postgres, and returns a frozen backend that outlives it.
func killLeavingABackend(t *testing.T, url, dataDir string) int {
	t.Helper()
	backend := int(connect(t, url).PgConn().PID())
	require.NoError(t, syscall.Kill(backend, syscall.SIGSTOP))
	require.NoError(t, syscall.Kill(postmaster(t, dataDir), syscall.SIGKILL))
	return backend
}

func TestAStartWaitsForTheBackendsOfAKilledPostgres(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	server := start(t, dataDir)
	remember(t, server.URL())
	backend := killLeavingABackend(t, server.URL(), dataDir)
	stopErr := server.Stop()

	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, startErr := embedded.Start(ctx, config(dataDir))
	require.NoError(t, syscall.Kill(backend, syscall.SIGCONT))

	require.ErrorContains(t, stopErr, "killed")
	require.ErrorContains(t, startErr, "wait for the previous Postgres")
	requireRemembered(t, start(t, dataDir).URL())
}

func TestAStalePidFileThatNamesALiveProcessIsIgnored(t *testing.T) {
	t.Parallel()
	dataDir, otherDir := t.TempDir(), t.TempDir()
	start(t, otherDir)
	server := start(t, dataDir)
	remember(t, server.URL())
	content, err := os.ReadFile(pidFile(dataDir))
	require.NoError(t, err)
	require.NoError(t, server.Stop())

	_, rest, _ := strings.Cut(string(content), "\n")
	stale := strconv.Itoa(postmaster(t, otherDir)) + "\n" + rest
	require.NoError(t, os.WriteFile(pidFile(dataDir), []byte(stale), 0o644))

	requireRemembered(t, start(t, dataDir).URL())
}

func TestAKillDuringInitdbDoesNotWedgeTheNextStart(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	k := launch(t, dataDir)
	eventually(t, func() bool {
		return exists(filepath.Join(dataDir, "postgres/data.new/PG_VERSION")) || exists(pidFile(dataDir))
	})
	k.kill()

	remember(t, start(t, dataDir).URL())
}

func TestCtrlCLeavesPostgresUpUntilKeelStopsIt(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	k := launch(t, dataDir)
	url := k.line(t)

	require.NoError(t, syscall.Kill(-k.Process.Pid, syscall.SIGINT))
	require.Equal(t, "interrupted", k.line(t))

	remember(t, url)
	require.NoError(t, k.input.Close())
	require.NoError(t, k.Wait())
	require.NoFileExists(t, pidFile(dataDir))
}

func TestPostgresOutlivesTheThreadAndContextOfItsStart(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	dataDir := t.TempDir()
	var server *embedded.Server
	var err error
	thread := make(chan int)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		server, err = embedded.Start(ctx, config(dataDir))
		thread <- syscall.Gettid()
	}()
	id := <-thread
	cancel()
	require.NoError(t, err)
	// Go parks the main thread instead of ending it.
	eventually(t, func() bool { return id == os.Getpid() || !exists(fmt.Sprintf("/proc/self/task/%d", id)) })

	remember(t, server.URL())
	require.NoError(t, server.Stop())
}

func TestKeepWaitsForTheBackendsOfAKilledPostgres(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	server := start(t, dataDir)
	remember(t, server.URL())
	backend := killLeavingABackend(t, server.URL(), dataDir)
	finish := sync.OnceFunc(func() { _ = syscall.Kill(backend, syscall.SIGKILL) })
	defer finish()
	time.AfterFunc(3*time.Second, finish)

	ctx, stop := context.WithCancel(t.Context())
	kept := make(chan error, 1)
	go func() { kept <- server.Keep(ctx, func(error) {}) }()
	eventually(t, func() bool {
		conn, err := pgx.Connect(ctx, server.URL())
		return err == nil && conn.Close(ctx) == nil || len(kept) > 0
	})
	defer func() {
		stop() // only at the end: it would take back a start that Keep has yet to see succeed
		require.NoError(t, <-kept)
	}()
	requireRemembered(t, server.URL())
}
