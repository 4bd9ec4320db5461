package builtin

import (
	"context"
	_ "embed"
	"io"
	"slices"
	"strings"

	"keel/internal/boundary"
	"keel/internal/policy"
	"keel/internal/sandbox/egress"
	"keel/internal/tool"
)

//go:embed request.md
var requestDescription string

type requestInput struct {
	Expansion     requested `json:"expansion" jsonschema:"What to open: at least one entry, at most 32."`
	Justification string    `json:"justification" jsonschema:"One or two sentences that tell the user why it is needed."`
}

type requested struct {
	Filesystem []boundary.Path `json:"filesystem,omitempty"`
	Network    []boundary.Host `json:"network,omitempty"`
	Ecosystems []ecosystemName `json:"ecosystems,omitempty" jsonschema:"Package managers whose usual hosts are needed."`
}

const maxJustificationBytes = 2000

func planRequest(c *call, in requestInput) (tool.Plan, error) {
	justification := shorten(strings.TrimSpace(plainOutput([]byte(in.Justification))), maxJustificationBytes)
	if justification == "" {
		return tool.Plan{}, tool.Errorf(tool.InvalidInput, "The justification is empty. Tell the user why this is needed.")
	}
	wanted, err := c.wanted(in.Expansion)
	if err != nil {
		return tool.Plan{}, err
	}
	if wanted.Writes() && c.env.Mode == boundary.Explore {
		return tool.Plan{}, errExploring
	}
	return tool.Plan{
		Effect: policy.Reads, Summary: "Widen the sandbox", AsksOnly: true,
		Needs: c.uncovered(wanted), Justification: justification,
		Run: func(context.Context, io.Writer) (tool.Result, error) {
			return tool.Result{Output: "The sandbox already covers all of this. Go ahead."}, nil
		},
	}, nil
}

// wanted returns the resolved expansion that a request stands for, without the session's own files.
func (c *call) wanted(r requested) (boundary.Expansion, error) {
	e := boundary.Expansion{Filesystem: r.Filesystem, Network: r.Network}
	for _, name := range r.Ecosystems {
		if !c.Status().Available {
			return e, tool.Errorf(tool.Failed, "This server has no sandbox, so an approved command reaches every host. Just run it.")
		}
		known, err := c.registries.ask[name]()
		if err != nil {
			return e, tool.Errorf(tool.Failed, "The hosts of %s are not known: %v. Run the command, and ask for the hosts that it is refused.", name, err)
		}
		e = e.Union(boundary.Expansion{Network: known.hosts})
	}
	if err := validate(e); err != nil {
		return e, err
	}
	if e.Filesystem = slices.DeleteFunc(e.Filesystem, func(p boundary.Path) bool { return c.view.Owns(p.Path) }); e.Empty() {
		return e, nil
	}
	return c.resolve(e)
}

// uncovered returns the part of a resolved expansion that the session does not hold.
func (c *call) uncovered(e boundary.Expansion) boundary.Expansion {
	if c.env.Mode == boundary.Bypass {
		return boundary.Expansion{}
	}
	e = e.Beyond(c.env.Reach.Union(c.env.Once))
	if e.Filesystem = slices.DeleteFunc(e.Filesystem, c.view.Covers); len(e.Filesystem) == 0 {
		e.Filesystem = nil
	}
	return e
}

// Resolve implements [tool.Box].
func (b *Box) Resolve(env tool.Env, e boundary.Expansion) (boundary.Expansion, error) {
	return b.newCall(env).resolve(e)
}

func (c *call) resolve(e boundary.Expansion) (boundary.Expansion, error) {
	if err := validate(e); err != nil {
		return e, err
	}
	if i := slices.IndexFunc(e.Network, c.dialer.IsOwn); i >= 0 {
		return e, tool.Errorf(tool.Blocked, "%v.", &egress.Refusal{Host: e.Network[i], Own: true})
	}
	resolved := boundary.Expansion{Network: slices.Clone(e.Network)}
	for _, p := range e.Filesystem {
		place, err := c.view.LocateOnHost(p.Path)
		switch {
		case err != nil:
			return e, c.fileError(p.Path, err)
		case c.view.Forbids(place.Path):
			return e, forbidden(place.Path)
		case p.Scope == boundary.Exact && isFolder(place.Host):
			return e, tool.Errorf(tool.InvalidInput, "%s is a directory. Ask for it with the scope subtree.", printable(place.Path))
		}
		if p.Path = place.Path; !slices.Contains(resolved.Filesystem, p) {
			resolved.Filesystem = append(resolved.Filesystem, p)
		}
	}
	return resolved, validate(resolved)
}

func validate(e boundary.Expansion) error {
	if err := e.Validate(); err != nil {
		return tool.Errorf(tool.InvalidInput, "The expansion is invalid: %s.", shorten(err.Error(), 1024))
	}
	return nil
}
