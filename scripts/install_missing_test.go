// Package scripts_test runs the Makefile's scripts against stand-ins for the package managers.
package scripts_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"keel/internal/sandbox/sandboxtest"
)

// installRipgrep runs a copy of install-missing.sh on a machine that has only the given programs.
func installRipgrep(t *testing.T, programs map[string]string) (output string, err error) {
	bin := filepath.Join(t.TempDir(), "bin")
	require.NoError(t, os.Mkdir(bin, 0o755))
	sandboxtest.Link(t, bin, "bash", "dirname", "env", "ln", "mkdir")
	programs["sudo"], programs["rm"] = `[ "$1" = -n ] || exec "$@"`, ""
	for name, script := range programs {
		require.NoError(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script+"\n"), 0o755))
	}
	script, err := os.ReadFile("install-missing.sh")
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), "bash", "-c", string(script), filepath.Join(bin, "install-missing.sh"), "rg")
	cmd.Env = []string{"PATH=" + bin}
	printed, err := cmd.CombinedOutput()
	return string(printed), err
}

func TestWhatTheSystemsManagerFailsToInstallComesFromCondaForge(t *testing.T) {
	output, err := installRipgrep(t, map[string]string{
		"apt-get":    "exit 100",
		"micromamba": `mkdir -p "$5/bin" && ln -s "$0" "$5/bin/rg"`,
	})
	require.NoError(t, err, output)
	assert.Contains(t, output, "Installing ripgrep from conda-forge")
}

func TestWhatNoManagerCouldInstallIsListed(t *testing.T) {
	output, err := installRipgrep(t, map[string]string{"apt-get": "exit 100", "micromamba": "exit 1"})
	require.Error(t, err)
	assert.Contains(t, output, "could not install them:\n  ripgrep\n")
}
