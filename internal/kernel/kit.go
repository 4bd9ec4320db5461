package kernel

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"keel/internal/boundary"
	"keel/internal/history"
	"keel/internal/journal"
	"keel/internal/knowledge"
	"keel/internal/ledger"
	"keel/internal/model"
	"keel/internal/readmodel"
	"keel/internal/tool"
	"keel/internal/workspace"
)

// ToolServers gives a session tools beyond those that every session has, and owns what they keep running.
type ToolServers interface {
	// Tools returns the same tools in the same order while nothing changes, and what people
	// should know about any that are missing. It calls env only if it has to start something.
	Tools(ctx context.Context, ws workspace.Workspace, env func() (tool.Env, error)) ([]tool.Tool, []ledger.Notice, error)
	// Narrow ends what a session has running that reaches more than env allows.
	Narrow(env tool.Env) []ledger.Notice
	// Rights lists those by which a session's unconfined processes were started or called.
	Rights(sessionID string) []tool.Right
	// Forfeit ends those of them that were used by a right which is lost.
	Forfeit(sessionID string, lost tool.Right) []ledger.Notice
	// Sessions maps the sessions that have something running to their workspaces.
	Sessions() map[string]string
	// HasProcess reports whether a session has state here that another node could not reach.
	HasProcess(sessionID string) bool
	Forget(sessionID string)
}

// Knowledge reads what a project has written down, through a session's boundary.
// A method that takes env as a function calls it only if there is something to read.
type Knowledge interface {
	// Brief returns further instructions for the system prompt, and the tools that they refer to.
	Brief(folder string, env func() (tool.Env, error)) (string, []tool.Tool, error)
	// Nested returns the instructions of the folders above a file, and keeps them in known.
	Nested(env tool.Env, file string, known map[string][]ledger.Notice) []ledger.Notice
	Mentions(text string, env func() (tool.Env, error)) ([]knowledge.Mention, error)
	// Complete reports whether it answered from an old listing, which Relist renews.
	Complete(ctx context.Context, env tool.Env, typed string, limit int) (paths []string, old bool, err error)
	Relist(ctx context.Context, env tool.Env) error
}

// kit is what a run has to work with. It is put together once, so that every
// request of the run begins with the same bytes and providers can cache them.
type kit struct {
	tools map[string]tool.Tool
	specs []model.ToolSpec
	// instructions follow Keel's own system prompt.
	instructions string
	// notices are yet to be recorded.
	notices []ledger.Notice
	nested  map[string][]ledger.Notice
}

// equip puts the run's kit together, unless that has been done.
func (r *run) equip(state *readmodel.State, ws workspace.Workspace) (err error) {
	if r.kit == nil {
		r.kit, err = r.k.newKit(r.ctx, state, ws, func(mode boundary.Mode) (tool.Right, error) { return r.right(state, mode) })
	}
	return err
}

// newKit leaves out the tools of servers if ctx ends first. It asks for the right only if it has to start one.
func (k *Kernel) newKit(ctx context.Context, state *readmodel.State, ws workspace.Workspace, right func(boundary.Mode) (tool.Right, error)) (*kit, error) {
	env := k.lazyEnv(k.life, state)
	served, notices, err := k.ToolServers.Tools(ctx, ws, func() (tool.Env, error) {
		env, err := env()
		if err == nil {
			env.Origin.Right, err = right(env.Mode)
		}
		return env, err
	})
	if ctx.Err() != nil {
		err = nil // the work that it is for is about to end
	}
	brief, own, briefErr := k.Knowledge.Brief(k.folder(ws, state.Session), env)
	if err := errors.Join(err, briefErr); err != nil {
		return nil, err
	}
	kit := &kit{tools: k.tools, specs: slices.Clip(k.specsFor(state.Session)), notices: notices, nested: map[string][]ledger.Notice{}}
	if further := slices.Concat(own, served); len(further) > 0 {
		kit.tools = maps.Clone(k.tools)
		for _, t := range further {
			spec := t.Spec()
			kit.tools[spec.Name], kit.specs = t, append(kit.specs, spec)
		}
	}
	if text := strings.TrimSpace(ws.Settings.Instructions); text != "" {
		kit.instructions = "\n# The workspace's instructions\n\n" + text + "\n"
	}
	if brief != "" {
		kit.instructions += "\n" + brief + "\n"
	}
	return kit, nil
}

// announce records the kit's notices that the session has not had yet, and reports whether there were any.
func (r *run) announce(c *conversation) (bool, error) {
	news := untold(c, r.kit.notices)
	if r.kit.notices = nil; len(news) == 0 {
		return false, nil
	}
	return true, r.record(func(tx *journal.Tx) { addNotices(tx, news) })
}

// guidance returns the instructions that the agent has not had yet for the folders of some files.
func (j *judge) guidance(files []tool.File) (news []ledger.Payload) {
	for _, file := range files {
		for _, notice := range untold(j.conversation, j.k.Knowledge.Nested(j.env, file.Path, j.kit.nested)) {
			// The conversation does not hold the results of this batch yet.
			if !slices.Contains(j.guided, notice.Key) {
				news, j.guided = append(news, &notice), append(j.guided, notice.Key)
			}
		}
	}
	return news
}

func untold(c *conversation, notices []ledger.Notice) []ledger.Notice {
	return slices.DeleteFunc(notices, func(n ledger.Notice) bool {
		return consult(c, func(h *history.History) bool { return h.Told(n.Key) })
	})
}

func addNotices(tx *journal.Tx, notices []ledger.Notice) {
	for _, notice := range notices {
		tx.Add(&notice)
	}
}
