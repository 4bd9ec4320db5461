package kernel

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"keel/internal/boundary"
	"keel/internal/history"
	"keel/internal/ledger"
	"keel/internal/policy"
	"keel/internal/readmodel"
	"keel/internal/tool"
	"keel/internal/workspace"
)

// A call that has failed this often in the same way is not run again. At twice
// this count the turn fails.
const maxIdenticalFailures = 3

// verdict is what to do about a call: give it its result, ask people, or else run its plan.
type verdict struct {
	call   readmodel.Call
	plan   tool.Plan
	result *ledger.ToolResult
	asks   readmodel.PromptKind
}

func (v verdict) runs() bool { return v.result == nil && v.asks == "" }

func (v verdict) prompt(id string, expires time.Time) ledger.Payload {
	request := ledger.Request{PromptID: id, CallID: v.call.ID(), ExpiresAt: expires}
	if v.asks == readmodel.BoundaryPrompt {
		request.Justification = cmp.Or(v.plan.Justification, v.plan.Summary, v.call.Row.Name)
		return &ledger.BoundaryRequested{Request: request, Expansion: v.plan.Needs, ForLater: v.plan.AsksOnly}
	}
	request.Justification = cmp.Or(v.plan.Summary, v.call.Row.Name)
	if v.asks == readmodel.QuestionPrompt {
		return &ledger.QuestionAsked{Request: request, Questions: v.plan.Questions}
	}
	return &ledger.PermissionRequested{Request: request, Unconfined: v.plan.Unconfined, SwitchesTo: v.plan.SwitchesTo}
}

// judge plans calls and applies the policy to them, as of one state.
type judge struct {
	*run
	state        *readmodel.State
	ancestors    []readmodel.State
	workspace    workspace.Workspace
	conversation *conversation
	env          tool.Env
	// guided are the keys of the instructions that come with these calls' results.
	guided []string
}

func (r *run) newJudge(state *readmodel.State) (j *judge, err error) {
	ctx := r.k.life
	j = &judge{run: r, state: state}
	if j.ancestors, err = r.k.ancestors(ctx, state); err != nil {
		return nil, err
	}
	if j.workspace, j.env, err = r.k.environmentUnder(ctx, j.ancestors, state); err != nil {
		return nil, err
	}
	if j.conversation, err = r.k.histories.upTo(ctx, r.k.Store, r.session, state); err != nil {
		return nil, err
	}
	if err := r.equip(state, j.workspace); err != nil {
		return nil, err
	}
	if err := r.k.forgetErasedJobs(ctx, r.session); err != nil {
		return nil, err
	}
	if r.sender == nil {
		sender, err := r.k.person(ctx, state.Turn.UserID)
		if err != nil {
			return nil, err
		}
		r.sender = &sender
	}
	j.env.Sender = *r.sender
	if j.env.Origin.Right, err = r.right(state, j.env.Mode); err != nil {
		return nil, err
	}
	j.env.Seen = func(path string) string {
		return consult(j.conversation, func(h *history.History) string { return h.Version(path) })
	}
	return j, nil
}

// terms returns what governs the judged calls, beyond what a session in this state shows.
func (j *judge) terms(state *readmodel.State) (terms ledger.Terms) {
	if j.env.Mode != state.Session.Mode {
		terms.Mode = j.env.Mode
	}
	inherit := func(grants []boundary.Grant) {
		for _, g := range grants {
			if g.Lifetime != boundary.ForCall && !slices.Contains(terms.GrantIDs, g.ID) {
				terms.GrantIDs = append(terms.GrantIDs, g.ID)
			}
		}
	}
	inherit(j.workspace.Grants)
	for i := range j.ancestors {
		inherit(j.ancestors[i].Boundary.Grants)
	}
	return terms
}

// judge has no effect, so a call is judged anew after every wait.
func (j *judge) judge(call readmodel.Call) (v verdict) {
	v.call = call
	if v.result = j.refusal(call); v.result != nil {
		return v
	}
	env := j.env
	env.Origin.Seq = call.Row.Seq
	env.Once = boundary.Once(j.state.Boundary.Grants, call.ID())
	err := guarded(func() (err error) {
		v.plan, err = j.kit.tools[call.Row.Name].Plan(j.ctx, env, call.Arguments())
		return err
	})
	if err != nil {
		v.result = failedCall(call, err)
		return v
	}
	ruling, reason := policy.Decide(env.Mode, j.workspace.Settings.Rules,
		policy.Call{Tool: call.Row.Name, Effect: v.plan.Effect, Command: v.plan.Command})
	if v.plan.AlwaysAsks && ruling == policy.Allow {
		ruling = policy.Prompt
	}
	approved := call.Prompt.Status == ledger.PromptApproved

	switch needs := v.plan.Needs; {
	case ruling == policy.Block:
		v.result = denied(call, string(tool.Blocked), "Blocked: "+reason)
	case len(v.plan.Questions) > 0:
		v.asks = readmodel.QuestionPrompt
	case v.plan.SwitchesTo != "":
		if v.plan.SwitchesTo, v.asks = v.plan.SwitchesTo.AtMost(j.workspace.Settings.MaxMode), readmodel.PermissionPrompt; v.plan.SwitchesTo == env.Mode {
			v.result = denied(call, string(tool.Blocked), "Blocked: this workspace allows no other mode. Give the plan as your answer.")
		}
	case needs.Empty() && v.plan.Unconfined && !call.Prompt.Unconfined, needs.Empty() && ruling == policy.Prompt && !approved:
		// An approved expansion also permits the call that it was asked for.
		v.asks = readmodel.PermissionPrompt
	case needs.Empty():
	case call.Prompt.Kind != readmodel.BoundaryPrompt:
		v.asks = readmodel.BoundaryPrompt
	default:
		v.result = denied(call, string(tool.Blocked), withNote("Not run: what was approved does not cover "+describe(needs)+".", call.Prompt))
	}
	return v
}

// refusal returns the result of a call that need not be planned, or nil.
func (j *judge) refusal(call readmodel.Call) *ledger.ToolResult {
	failures := consult(j.conversation, func(h *history.History) int { return h.Failures(call.Row.Name, string(call.Arguments())) })
	switch result := settledResult(call); {
	case result != nil:
		return result
	case j.kit.tools[call.Row.Name] == nil:
		names := strings.Join(slices.Sorted(maps.Keys(j.kit.tools)), ", ")
		return failedCall(call, tool.Errorf(tool.InvalidInput, "There is no tool named %q. The tools are: %s.", call.Row.Name, names))
	case failures >= maxIdenticalFailures && call.Prompt.ID == "":
		return denied(call, history.Repeated, fmt.Sprintf(
			"Not run: this same call has failed %d times in the same way. Change your approach, or say what blocks you.", maxIdenticalFailures))
	}
	return nil
}

// withParallelCalls adds the read-only calls that can run beside a read-only
// first one, or the subagents that can run beside a first subagent.
func (j *judge) withParallelCalls(first verdict, later []readmodel.Call) []verdict {
	batch := []verdict{first}
	// A grant for the next call would be planned into all of them.
	if first.plan.Effect != policy.Reads || !boundary.Once(j.state.Boundary.Grants, "").Empty() {
		return batch
	}
	delegates, most := first.plan.Delegates != nil, maxParallelCalls
	if delegates {
		most = maxChildrenAtOnce
	}
	for _, call := range later[:min(len(later), most-1)] {
		v := j.judge(call)
		if !v.runs() || v.plan.Effect != policy.Reads || (v.plan.Delegates != nil) != delegates {
			break
		}
		batch = append(batch, v)
	}
	return batch
}

// withLaterPrompts adds what the step's later calls will ask, so that people can
// answer it all at one visit. It leaves out what an earlier answer may settle.
func (j *judge) withLaterPrompts(first verdict, later []readmodel.Call) []verdict {
	asking, asked := []verdict{first}, first.plan.Needs
	for _, call := range later {
		v := j.judge(call)
		if v.result == nil && v.asks != "" && (v.asks != readmodel.BoundaryPrompt || !asked.Covers(v.plan.Needs)) {
			asking, asked = append(asking, v), asked.Union(v.plan.Needs)
		}
	}
	return asking
}
