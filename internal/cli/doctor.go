package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"keel/internal/api"
	"keel/internal/client"
	"keel/internal/disk"
	"keel/internal/program"
	"keel/internal/sandbox"
	"keel/internal/store/postgres"
	"keel/internal/store/postgres/embedded"
	"keel/internal/terminal"
)

type doctorCommand struct {
	Target target `embed:""`
	postgresFlags
}

// check returns what it found, or what is wrong and how to mend it.
type check struct {
	name string
	run  func(context.Context) (string, error)
}

func (c *doctorCommand) Run(ctx context.Context, out io.Writer) error {
	checks := []check{{"Server", c.checkServer}}
	if c.Target.Server == "" {
		checks = append([]check{
			{"Sandbox", checkSandbox}, {"Postgres", c.checkPostgres},
			{"ripgrep", checkProgram("rg", "ripgrep")}, {"git", checkProgram("git", "git")},
			{"Data directory", c.checkDataDir},
		}, checks...)
	}
	var failed []string
	for _, check := range checks {
		limited, cancel := context.WithTimeout(ctx, 20*time.Second)
		found, err := check.run(limited)
		cancel()
		verdict := "ok"
		if err != nil {
			verdict, found, failed = "FAIL", err.Error(), append(failed, check.name)
		}
		found = strings.ReplaceAll(terminal.Prose(strings.TrimSpace(found)), "\n", "\n"+strings.Repeat(" ", 22))
		fmt.Fprintf(out, "%-4s  %-14s  %s\n", verdict, check.name, found)
	}
	if len(failed) > 0 {
		return fmt.Errorf("these checks failed: %s", strings.Join(failed, ", "))
	}
	return nil
}

func withFix(cause, fix string) error {
	return fmt.Errorf("%s\nFix: %s", strings.TrimSpace(cause), fix)
}

func checkSandbox(context.Context) (string, error) {
	dir, err := os.MkdirTemp("", "keel-doctor-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	box, err := sandbox.New(sandbox.Config{StateDir: dir})
	if err != nil {
		return "", err
	}
	defer box.Close()
	if status := box.Status(); !status.Available {
		return "", withFix(status.Cause, status.Fix)
	}
	return "a command ran under " + box.Program("bwrap"), nil
}

func (c *doctorCommand) checkPostgres(ctx context.Context) (string, error) {
	if url := strings.TrimSpace(c.DatabaseURL); url != "" {
		return "the database of --database-url answers", postgres.Reach(ctx, url)
	}
	dir, err := embedded.Programs(ctx, embedded.Config{DataDir: c.Target.dataDir(), BinDir: c.PostgresBinDir})
	if err != nil {
		return "", err
	}
	return versionOf(ctx, filepath.Join(dir, "postgres"))
}

func checkProgram(name, packageName string) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		found, err := versionOf(ctx, cmp.Or(program.Find(os.Getenv("PATH"), name), name))
		if err != nil {
			return "", withFix(err.Error(), "Install the package "+packageName+".")
		}
		return found, nil
	}
}

func versionOf(ctx context.Context, path string) (string, error) {
	cmd := exec.CommandContext(ctx, path, "--version")
	banner, err := cmd.Output()
	first, _, _ := strings.Cut(string(banner), "\n")
	return first + " at " + cmd.Path, err
}

func (c *doctorCommand) checkDataDir(context.Context) (string, error) {
	const (
		leastFree = 1 << 30
		fix       = "Run Keel as the folder's owner, or choose another with --data-dir."
	)
	dir, state := c.Target.dataDir(), "can be written"
	nearest := dir
	info, err := os.Stat(nearest)
	for ; errors.Is(err, fs.ErrNotExist); info, err = os.Stat(nearest) {
		nearest, state = filepath.Dir(nearest), "will be made"
	}
	switch {
	case err != nil:
		return "", withFix(err.Error(), fix)
	case !info.IsDir():
		return "", withFix(nearest+" is not a folder.", "Choose another with --data-dir.")
	case unix.Access(nearest, unix.W_OK|unix.X_OK) != nil:
		return "", withFix(nearest+" cannot be written.", fix)
	}
	free, err := disk.Free(nearest)
	if err != nil {
		return "", withFix(err.Error(), fix)
	}
	if free < leastFree {
		return "", withFix(fmt.Sprintf("%s has only %s free.", dir, humanize.IBytes(uint64(free))), "Make room: Postgres stops on a full disk.")
	}
	return fmt.Sprintf("%s %s; %s free", dir, state, humanize.IBytes(uint64(free))), nil
}

// checkServer does not count a local server that is not running as a fault: the check often comes before the first start.
func (c *doctorCommand) checkServer(ctx context.Context) (string, error) {
	endpoint, err := c.Target.locate()
	absent := errors.Is(err, client.ErrUnreachable)
	var me api.Me
	if err == nil {
		me, err = call[api.Me](ctx, c.Target.remote(), "me.get", nil)
		absent = c.Target.Server == "" && errors.Is(err, unix.ECONNREFUSED) // One that was killed leaves its file behind.
	}
	if absent {
		return "none is running here; `keel serve` starts one", nil
	} else if err != nil {
		return "", err
	}
	found := fmt.Sprintf("Keel %s answers at %s, where you are %s", me.Server.Version, endpoint.URL, me.User.Email)
	if status := me.Server.Sandbox; !status.Available {
		return "", withFix(found+", but it has no sandbox: "+status.Cause, status.Fix)
	}
	return found, nil
}
