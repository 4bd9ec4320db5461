package builtin

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"keel/internal/boundary"
	"keel/internal/policy"
	"keel/internal/sandbox"
	"keel/internal/tool"
)

//go:embed bash.md
var bashDescription string

type bashInput struct {
	Command         string     `json:"command" jsonschema:"The bash script to run."`
	TimeoutMS       tool.Count `json:"timeout_ms,omitempty" jsonschema:"Milliseconds until the command is killed. Default 120000, at most 3600000."`
	RunInBackground bool       `json:"run_in_background,omitempty" jsonschema:"Return a job id at once and leave the command running, without a timeout."`
}

const (
	defaultTimeout = 2 * time.Minute
	maxTimeout     = time.Hour
	// maxCommandBytes stays under Linux's 128 KiB for one argument.
	maxCommandBytes = 120 << 10
)

var (
	errTimedOut = errors.New("it timed out")
	errStopped  = errors.New("it was stopped")
)

func planBash(c *call, in bashInput) (tool.Plan, error) {
	switch {
	case strings.TrimSpace(in.Command) == "":
		return tool.Plan{}, tool.Errorf(tool.InvalidInput, "The command is empty.")
	case strings.ContainsRune(in.Command, 0):
		return tool.Plan{}, tool.Errorf(tool.InvalidInput, `The command holds a NUL. Write it as $'\0' or with printf.`)
	case len(in.Command) > maxCommandBytes:
		return tool.Plan{}, tool.Errorf(tool.InvalidInput,
			"The command has %d bytes; the limit is %d. Put it in a file with Write and run that.", len(in.Command), maxCommandBytes)
	}
	if in.RunInBackground {
		c.env.Once = boundary.Expansion{} // the command outlives the call
		c.view = c.View(c.env)
	}
	unconfined := !c.view.Confined() && c.env.Mode != boundary.Bypass
	if unconfined && c.env.Mode == boundary.Explore {
		return tool.Plan{}, tool.Errorf(tool.Blocked, "No command runs in explore mode on this server, because nothing could keep it from writing. %s", c.Status().Cause)
	}
	return tool.Plan{
		Effect: policy.Executes, Command: in.Command, Unconfined: unconfined,
		Summary: "Run " + shorten(printable(in.Command), 200),
		Run: func(ctx context.Context, live io.Writer) (tool.Result, error) {
			if in.RunInBackground {
				return c.startJob(in.Command)
			}
			timeout := cmp.Or(time.Duration(in.TimeoutMS)*time.Millisecond, defaultTimeout)
			return c.runCommand(ctx, in.Command, min(timeout, maxTimeout), live)
		},
	}, nil
}

func (c *call) runCommand(ctx context.Context, command string, timeout time.Duration, live io.Writer) (tool.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%w after %v", errTimedOut, timeout))
	defer cancel()
	output := &capture{half: tool.MaxKeptOutput/2 - 1024}
	exit, err := c.sandbox.Run(ctx, c.view, sandbox.Command{
		Args: sandbox.Shell(command), Env: c.variables(), Output: io.MultiWriter(output, &liveText{to: live}),
	})
	if err != nil {
		return tool.Result{}, fmt.Errorf("the command did not run: %w", err)
	}
	if exit.Code != 0 {
		exit.Notes = append(exit.Notes, c.loopbackHint(command)...)
	}
	result := output.take(false)
	if gitIsMounted.MatchString(result.Output) {
		exit.Notes = append(exit.Notes, "Git's hooks and configuration are write-protected. If the task needs them changed or removed, "+
			"ask for that file or that repository's folder with request_sandbox_boundary.")
	}
	return withExit(result, exit), nil
}

// gitIsMounted matches what git and rm say of a file that is mounted, which reads like a passing fault.
var gitIsMounted = regexp.MustCompile(`(could not write config file .*|\.git(/config)?'): Device or resource busy`)

var loopbackAddress = regexp.MustCompile(`\b(?:localhost|127\.0\.0\.1):(\d{1,5})\b`)

// loopbackHint explains a failure that the proxy cannot: connections to loopback never reach it.
func (c *call) loopbackHint(command string) []string {
	match := loopbackAddress.FindStringSubmatch(command)
	if match == nil || !c.view.Confined() || slices.ContainsFunc(c.jobs.of(c.env.SessionID), (*job).running) {
		return nil
	}
	host := boundary.Host{Host: "127.0.0.1"}
	host.Port, _ = strconv.Atoi(match[1]) // it is all digits
	if c.dialer.IsOwn(host) || slices.Contains(c.env.Reach.Union(c.env.Once).Network, host) {
		return nil
	}
	return []string{"In the sandbox, localhost is the sandbox itself. If you meant a service on the server, " +
		host.String() + " has not been granted; you can ask for it with request_sandbox_boundary."}
}

// variables are what a command's environment holds beyond the sandbox's own.
func (c *call) variables() map[string]string {
	vars := map[string]string{}
	if c.view.Confined() {
		vars = c.registries.variables(c.env.Reach.Union(c.env.Once).Network)
	}
	maps.Copy(vars, c.env.Vars)
	if sender := c.env.Sender; sender != (tool.Person{}) {
		for _, role := range []string{"AUTHOR", "COMMITTER"} {
			vars["GIT_"+role+"_NAME"] = cmp.Or(sender.Name, sender.Email)
			vars["GIT_"+role+"_EMAIL"] = sender.Email
		}
	}
	return vars
}

// withExit adds to a command's output how it ended.
func withExit(result tool.Result, exit sandbox.Exit) tool.Result {
	result.Output = withNotes(result.Output, exit.Notes)
	if errors.Is(exit.Ended, context.Canceled) {
		exit.Ended = errStopped
	}
	switch {
	case exit.Ended != nil:
		result.Output = withNote(result.Output, "The command was killed: %v.", exit.Ended)
		if result.Failure = tool.Failed; errors.Is(exit.Ended, errTimedOut) {
			result.Failure = tool.TimedOut
		}
		return result
	case exit.Code != 0:
		result.Output = withNote(result.Output, "Exit code %d.", exit.Code)
		result.Failure = tool.NonZeroExit
	case result.Output == "":
		result.Output = withNote("", "No output.")
	}
	result.ExitCode = &exit.Code
	return result
}
