package kernel

import (
	_ "embed"
	"fmt"
	"strings"
	"text/template"

	"keel/internal/boundary"
	"keel/internal/fault"
	"keel/internal/history"
	"keel/internal/model"
	"keel/internal/readmodel"
)

//go:embed system_prompt.md
var systemPromptText string

// The prompt holds nothing that changes from step to step, so providers can cache it.
var systemPrompt = template.Must(template.New("system").Parse(systemPromptText))

// runFailure is a reason to fail the turn that a person can act on.
type runFailure struct{ class, message string }

func (f *runFailure) Error() string { return f.message }

// Unwrap makes it a refusal where it meets a person's request rather than a run.
func (f *runFailure) Unwrap() error { return fault.New(fault.Conflict, "%s", f.message) }

func failure(class, format string, args ...any) error {
	return &runFailure{class: class, message: fmt.Sprintf(format, args...)}
}

// request is a request with the conversation that it was made from.
type request struct {
	model.Request
	conversation *conversation
}

// request builds the run's next request from the committed history.
func (r *run) request(state *readmodel.State) (*request, error) {
	ctx := r.k.life
	ws, mayWork, err := r.k.Directory.WorkspaceFor(ctx, state.Session.WorkspaceID, state.Run.UserID)
	if err != nil {
		return nil, err
	} else if !mayWork {
		return nil, failure(AccessLost, "The person who started this run may no longer send turns in this workspace. Resume the turn to take it over.")
	}
	if limit := ws.Settings.StepLimit(); state.Run.Steps >= limit {
		return nil, failure(StepLimit, "The turn reached its limit of %d steps. Resume it to allow as many more.", limit)
	}
	root, err := r.root(state)
	if err != nil {
		return nil, err
	}
	if root.Session.Mode.AtMost(ws.Settings.MaxMode) == boundary.Bypass {
		if err := r.k.checkUnconfined(ctx, root); err != nil {
			return nil, err
		}
	}
	conversation, err := r.k.histories.upTo(ctx, r.k.Store, r.session, state)
	if err != nil {
		return nil, err
	}
	if consult(conversation, (*history.History).MostFailures) >= 2*maxIdenticalFailures {
		return nil, failure(ToolLoop, "The agent kept repeating a call that failed. Send it a hint, or resume the turn.")
	}
	if err := r.resolveBackend(state); err != nil {
		return nil, err
	}
	if err := r.k.checkBudget(ctx, state, r.backend); err != nil {
		return nil, err
	}
	if err := r.equip(state, ws); err != nil {
		return nil, err
	}

	var system strings.Builder
	err = systemPrompt.Execute(&system, map[string]any{
		"Workspace": r.k.folder(ws, state.Session), "Mode": string(state.Session.Mode.AtMost(ws.Settings.MaxMode)), "Subagent": state.Session.Parent.Depth > 0,
	})
	return &request{conversation: conversation, Request: model.Request{
		Model: r.backend.info, Effort: model.Effort(state.Run.Effort), System: system.String() + r.kit.instructions,
		Messages: consult(conversation, (*history.History).Messages), Tools: r.kit.specs, CacheKey: state.Session.ID,
	}}, err
}
