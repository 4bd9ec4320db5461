package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

const logName = "server.log"

// process is a subject's server, with all that it has started.
type process struct {
	cmd *exec.Cmd
	// hangUp closes the driver's connections to it.
	hangUp func()
}

func freeAddress() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return l.Addr().String(), l.Close()
}

// launch starts a server and tries to connect to it until that works.
func launch(ctx context.Context, s site, env []string, connect func() error, argv ...string) (*process, error) {
	log, err := os.OpenFile(filepath.Join(s.home, logName), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &process{cmd: exec.Command(argv[0], argv[1:]...), hangUp: func() {}}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = s.workspace, log, log
	p.cmd.Env = append(env, "HOME="+s.home, "PATH="+os.Getenv("PATH"))
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} // A driver that is killed leaves no server.
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(time.Minute); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if err = connect(); err == nil {
			return p, nil
		}
	}
	return p, fmt.Errorf("it did not become ready: %w", err)
}

func (p *process) stop() {
	if p == nil {
		return
	}
	p.hangUp()
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	defer time.AfterFunc(20*time.Second, func() { _ = p.cmd.Process.Kill() }).Stop()
	_ = p.cmd.Wait()
}

// cpu is the time that the server and its descendants, Postgres among them, have used.
func (p *process) cpu() time.Duration {
	all, _ := procfs.AllProcs()
	children := map[int][]procfs.ProcStat{}
	for _, proc := range all {
		if stat, err := proc.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	var ticks func(parent int, only int) int
	ticks = func(parent, only int) (sum int) {
		for _, s := range children[parent] {
			if only == 0 || s.PID == only {
				sum += int(s.UTime+s.STime) + s.CUTime + s.CSTime + ticks(s.PID, 0)
			}
		}
		return sum
	}
	const tick = 10 * time.Millisecond
	return time.Duration(ticks(os.Getpid(), p.cmd.Process.Pid)) * tick
}

// memory returns the server's own resident megabytes, now and at their peak.
func (p *process) memory() (now, peak float64) {
	proc, _ := procfs.NewProc(p.cmd.Process.Pid)
	status, _ := proc.NewStatus()
	return float64(status.VmRSS) / 1e6, float64(status.VmHWM) / 1e6
}

func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}
