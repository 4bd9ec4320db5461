package cli

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"keel/internal/jsonrpc"
)

// readTask joins the arguments and standard input.
func readTask(ctx context.Context, args []string, say func(string, ...any)) (string, error) {
	task := strings.TrimSpace(strings.Join(args, " "))
	if task == "-" {
		task = ""
	} else if isTerminal(os.Stdin) || task != "" && !redirected(os.Stdin) {
		return needTask(task)
	}
	hint := time.AfterFunc(3*time.Second, func() { say("Waiting for standard input to end. If there is none to read, add </dev/null.") })
	defer hint.Stop()
	input, err := readInput(ctx)
	if err != nil {
		return "", err
	}
	return needTask(strings.Trim(task+"\n\n"+input, "\r\n"))
}

func needTask(task string) (string, error) {
	if strings.TrimSpace(task) == "" {
		return "", misuse(`give a task, as in: keel run "Fix the failing test"`)
	}
	return task, nil
}

// readInput takes UTF-8, or UTF-16 with a byte order mark.
func readInput(ctx context.Context) (string, error) {
	decoded := transform.NewReader(os.Stdin, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	input, err := unlessInterrupted(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(decoded, jsonrpc.MaxBytes+1)) })
	if len(input) > jsonrpc.MaxBytes {
		return "", fmt.Errorf("standard input has more than %d bytes; put it in a file of the workspace instead", jsonrpc.MaxBytes)
	}
	return string(input), err
}

// unlessInterrupted is for reads that cannot be cancelled. One that is given up ends with the process.
func unlessInterrupted(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// redirected leaves out sockets, which ssh and Node hand to a child and never close.
func redirected(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && (info.Mode().IsRegular() || info.Mode()&fs.ModeNamedPipe != 0)
}
