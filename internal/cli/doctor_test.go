package cli

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"keel/internal/client"
	"keel/internal/sandbox/sandboxtest"
	"keel/internal/store/postgres/embedded"
)

func diagnose(t *testing.T, c doctorCommand) (report string, err error) {
	var out strings.Builder
	err = c.Run(t.Context(), &out)
	return out.String(), err
}

func put(t *testing.T, path, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o755))
}

func TestDoctorPassesAFitMachineAndChangesNothing(t *testing.T) {
	dataDir := filepath.Join(t.TempDir(), "new", "keel")
	report, err := diagnose(t, doctorCommand{Target: target{DataDir: dataDir}})
	require.NoError(t, err, report)
	for _, found := range []string{"a command ran under", "postgres (PostgreSQL)", "ripgrep 1", "git version", "will be made", "none is running"} {
		assert.Contains(t, report, found)
	}
	assert.NoDirExists(t, filepath.Dir(dataDir))
}

func TestDoctorNamesWhyNoSandboxStartsAndTheFix(t *testing.T) {
	shims := t.TempDir()
	put(t, filepath.Join(shims, "bwrap"), "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n")
	postgres, err := embedded.Programs(t.Context(), embedded.Config{DataDir: shims})
	require.NoError(t, err)
	sandboxtest.Link(t, shims, "nsenter", "choom", "bash", "rg", "git")
	t.Setenv("PATH", shims)
	report, err := diagnose(t, doctorCommand{Target: target{DataDir: t.TempDir()}, postgresFlags: postgresFlags{PostgresBinDir: postgres}})
	require.EqualError(t, err, "these checks failed: Sandbox")
	assert.Regexp(t, `FAIL +Sandbox .*No permissions to create new namespace.*\n +Fix: \w`, report)
}

func TestDoctorNamesAllThatIsMissing(t *testing.T) {
	empty := t.TempDir()
	t.Setenv("PATH", empty)
	put(t, filepath.Join(empty, "file"), "")
	report, err := diagnose(t, doctorCommand{Target: target{DataDir: filepath.Join(empty, "file")}, postgresFlags: postgresFlags{PostgresBinDir: empty}})
	require.ErrorContains(t, err, "Sandbox, Postgres, ripgrep, git, Data directory")
	for _, advice := range []string{"package bubblewrap", "found no Postgres", "package ripgrep", "package git", "is not a folder"} {
		assert.Contains(t, report, advice)
	}
}

func TestDoctorNoticesDataOfAnotherPostgres(t *testing.T) {
	dataDir := t.TempDir()
	put(t, filepath.Join(dataDir, "postgres", "data", "PG_VERSION"), "9\n")
	_, err := (&doctorCommand{Target: target{DataDir: dataDir}}).checkPostgres(t.Context())
	assert.ErrorContains(t, err, "Install Postgres 9")
}

func TestDoctorNoticesAnAddressThatIsNotKeel(t *testing.T) {
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	report, err := diagnose(t, doctorCommand{Target: target{Server: other.URL, Token: "a-token"}})
	require.EqualError(t, err, "these checks failed: Server")
	assert.Contains(t, report, "404 Not Found, which is not an answer of Keel's")
}

func TestDoctorTakesAKilledServerForNone(t *testing.T) {
	gone := httptest.NewServer(http.NotFoundHandler())
	gone.Close()
	dataDir := t.TempDir()
	require.NoError(t, client.Endpoint{URL: gone.URL, Token: "a-token"}.Save(filepath.Join(dataDir, client.LocalFile)))
	found, err := (&doctorCommand{Target: target{DataDir: dataDir}}).checkServer(t.Context())
	require.NoError(t, err)
	assert.Contains(t, found, "none is running")

	_, err = (&doctorCommand{Target: target{Server: gone.URL, Token: "a-token"}}).checkServer(t.Context())
	assert.ErrorIs(t, err, client.ErrUnreachable)
}
