// Package cli is the keel command: its flags, and what each subcommand does.
//
// Commands that call a server find it through a [target], and speak only the
// protocol. Those that open the database themselves take a [database]. `run`
// and `attach` share a [follower]: a [tracker] turns its copy of the session
// into events, which are written as JSON or shown as [progress].
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"keel/internal/terminal"
)

type commands struct {
	Serve      serveCommand      `cmd:"" help:"Run the server."`
	Run        runCommand        `cmd:"" help:"Give an agent a task in the current folder, and follow it."`
	Attach     attachCommand     `cmd:"" help:"Follow a session's latest turn, and answer its prompts."`
	Sessions   sessionsCommand   `cmd:"" help:"List sessions, latest first."`
	Approve    approveCommand    `cmd:"" help:"Allow a waiting prompt, or answer its questions."`
	Deny       denyCommand       `cmd:"" help:"Deny a waiting prompt."`
	Inspect    inspectCommand    `cmd:"" help:"Show what a run did and when."`
	Export     exportCommand     `cmd:"" help:"Write a session to standard output."`
	Login      loginCommand      `cmd:"" help:"Keep an API token for a server."`
	Logout     logoutCommand     `cmd:"" help:"Forget a server's token."`
	SigninLink signinLinkCommand `cmd:"" help:"Print a one-time sign-in link. The server may be running."`
	Ledger     ledgerCommand     `cmd:"" help:"Check or rebuild what is stored. The server may be running."`
	Backup     backupCommand     `cmd:"" help:"Write the database, the secret key and the checkpoints to one file. The server may be running."`
	Restore    restoreCommand    `cmd:"" help:"Make a new installation from a backup."`
	Doctor     doctorCommand     `cmd:"" help:"Check that this machine can run Keel, and that the server answers."`
	Completion completionCommand `cmd:"" help:"Print what makes a shell complete keel's commands."`
	Version    versionCommand    `cmd:"" help:"Print the version."`
}

// Main runs the command that the process was started with, and exits if it fails.
func Main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.

	args := os.Args[1:]
	if len(args) == 0 {
		args = []string{"--help"}
	} else if args[0] == "--version" {
		args = []string{"version"}
	}
	unsetEmptyVariables()
	parser := newParser(ctx, new(commands), os.Stdout)
	answerCompletion(parser)
	command, err := parser.Parse(args)
	if err == nil {
		err = command.Run()
	}
	if err != nil {
		failure := exitFor(ctx, err)
		fmt.Fprintln(os.Stderr, "keel:", terminal.Prose(failure.message))
		os.Exit(failure.code) //nolint:gocritic // Nothing that is deferred matters to a process that ends.
	}
}

// unsetEmptyVariables takes a variable that is set but empty, as Compose files leave them, for one that is not set.
func unsetEmptyVariables() {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value == "" && strings.HasPrefix(name, "KEEL_") {
			_ = os.Unsetenv(name) // The name is a valid one.
		}
	}
}

func newParser(ctx context.Context, into *commands, out io.Writer) *kong.Kong {
	return kong.Must(into,
		kong.Name("keel"),
		kong.Description("Keel is a server on which a team runs coding agents."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.DefaultEnvars("KEEL"),
		kong.Vars{"dataDir": defaultDataDir(), "listen": defaultListen},
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.BindTo(out, (*io.Writer)(nil)),
	)
}

// defaultDataDir follows the XDG Base Directory Specification, which ignores a relative path.
func defaultDataDir() string {
	if home := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(home) {
		return filepath.Join(home, "keel")
	}
	home := "~" // Without HOME, the user database says where that is.
	if filepath.IsAbs(os.Getenv("HOME")) {
		home = os.Getenv("HOME")
	}
	return filepath.Join(home, ".local/share/keel")
}

type versionCommand struct{}

func (versionCommand) Run(out io.Writer) error {
	_, err := fmt.Fprintln(out, "keel", version())
	return err
}

// release is set by the linker in `make dist` and `make install`.
var release string

// version falls back on what the Go toolchain stamped from the repository's tag or commit.
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
