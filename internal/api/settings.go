package api

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"keel/internal/boundary"
	"keel/internal/policy"
	"keel/internal/workspace"
)

// The limits of a workspace's settings, which every tool step reads.
const (
	maxSettingEntries = 256
	maxInstructions   = 32 << 10
	maxEnvBytes       = 64 << 10
	maxPromptSeconds  = 366 * 24 * 60 * 60
	maxSteps          = 1_000_000
)

// cleanSettings checks and normalises settings in place.
func (a *API) cleanSettings(c *Call, s *workspace.Settings, old workspace.Settings) error {
	if max(len(s.ReadablePaths), len(s.Hosts), len(s.Env), len(s.Rules), len(s.Grantable.Filesystem), len(s.Grantable.Network)) > maxSettingEntries {
		return invalid("settings", "may hold at most %d entries in each list", maxSettingEntries)
	}
	if len(s.Instructions) > maxInstructions || strings.ContainsRune(s.Instructions, 0) {
		return invalid("settings.instructions", "must hold at most %d KiB, and no NUL", maxInstructions>>10)
	}
	return cmp.Or(
		a.cleanReach(c, s, old),
		checkEnv(s.Env),
		cleanCommand("settings.setUpCommand", &s.SetUpCommand),
		cleanRules(s.Rules),
		oneOf("settings.maxMode", cmp.Or(s.MaxMode, boundary.Bypass), boundary.Modes...),
		between("settings.promptTimeoutSeconds", s.PromptTimeoutSeconds, 0, maxPromptSeconds),
		between("settings.maxSteps", s.MaxSteps, 0, maxSteps),
	)
}

// cleanReach normalises the paths and hosts that settings open or make grantable.
// Only an admin can go beyond what was already open or grantable.
func (a *API) cleanReach(c *Call, s *workspace.Settings, old workspace.Settings) error {
	known := workspace.Workspace{Settings: old}.Reach().Union(old.Grantable)
	err := cmp.Or(cleanHosts("settings.hosts", s.Hosts), cleanHosts("settings.grantable.network", s.Grantable.Network))
	for i := range s.ReadablePaths {
		entry := boundary.Path{Path: s.ReadablePaths[i], Access: boundary.Read, Scope: boundary.Subtree}
		err = cmp.Or(err, a.cleanEntry(c, fmt.Sprintf("settings.readablePaths.%d", i), &entry, old.ReadablePaths, known))
		s.ReadablePaths[i] = entry.Path
	}
	var oldPaths []string
	for _, entry := range old.Grantable.Filesystem {
		oldPaths = append(oldPaths, entry.Path)
	}
	for i := range s.Grantable.Filesystem {
		err = cmp.Or(err, a.cleanEntry(c, fmt.Sprintf("settings.grantable.filesystem.%d", i), &s.Grantable.Filesystem[i], oldPaths, known))
	}
	switch {
	case err != nil:
		return err
	case !old.Grantable.Covers(s.Grantable) || !s.Grantable.Covers(old.Grantable):
		return c.needAdmin("change what is grantable")
	case !known.Covers(workspace.Workspace{Settings: *s}.Reach()):
		return c.needAdmin("add a path or host that is not grantable")
	}
	return nil
}

// cleanEntry leaves alone a path that was there before, even if it has since gone
// from the disk. It tells a non-admin nothing of paths that are not theirs to open.
func (a *API) cleanEntry(c *Call, field string, entry *boundary.Path, old []string, known boundary.Expansion) (err error) {
	if !slices.Contains(old, entry.Path) {
		typed := boundary.Path{Path: filepath.Clean(trim(entry.Path)), Access: entry.Access, Scope: entry.Scope}
		if !c.User.Admin && !known.Covers(boundary.Expansion{Filesystem: []boundary.Path{typed}}) {
			return c.needAdmin("add a path or host that is not grantable")
		}
		if entry.Path, err = cleanPath(field, typed.Path); err != nil {
			return err
		}
	}
	if err := (boundary.Expansion{Filesystem: []boundary.Path{*entry}}).Validate(); err != nil {
		return invalid(field, "is wrong: %.400s", err.Error())
	}
	return a.outsideData(field, entry.Path)
}

func cleanHosts(field string, hosts []boundary.Host) error {
	for i := range hosts {
		hosts[i].Host = strings.TrimSuffix(strings.ToLower(trim(hosts[i].Host)), ".")
		if err := (boundary.Expansion{Network: hosts[i : i+1]}).Validate(); err != nil {
			return invalid(fmt.Sprintf("%s.%d", field, i), "is wrong: %.400s", err.Error())
		}
	}
	return nil
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

var readOnlyInBash = []string{"BASHOPTS", "BASH_VERSINFO", "EUID", "PPID", "SHELLOPTS", "UID"}

func checkEnv(env map[string]string) error {
	size := 0
	for name, value := range env {
		if !variableName.MatchString(name) {
			return invalid("settings.env", "has the name %.80q; a name is letters, digits and _, and starts with no digit", name)
		}
		if slices.Contains(readOnlyInBash, name) {
			return invalid("settings.env."+name, "cannot be set, since bash keeps it read-only; choose another name")
		}
		if strings.ContainsRune(value, 0) {
			return invalid("settings.env."+name, "must not hold a NUL")
		}
		size += len(name) + len(value)
	}
	if size > maxEnvBytes {
		return invalid("settings.env", "must hold at most %d KiB", maxEnvBytes>>10)
	}
	return nil
}

func cleanRules(rules []policy.Rule) (err error) {
	for i := range rules {
		r, field := &rules[i], fmt.Sprintf("settings.rules.%d.", i)
		if r.Tool, err = cleanName(field+"tool", r.Tool); err != nil {
			return err
		}
		if r.Prefix = trim(r.Prefix); r.Prefix != "" {
			if _, err := cleanName(field+"prefix", r.Prefix); err != nil {
				return err
			}
		}
		if err := r.Validate(); err != nil {
			return invalid(strings.TrimSuffix(field, "."), "cannot be used: %v", err)
		}
	}
	return nil
}
