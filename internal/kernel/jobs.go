package kernel

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"keel/internal/fault"
	"keel/internal/journal"
	"keel/internal/ledger"
	"keel/internal/store"
	"keel/internal/tool"
)

// jobSessions maps the sessions that have background commands or MCP servers on this node to
// their workspaces. The store knows them too: their runs stay on this node, and
// people hear of it if the node is lost.
type jobSessions struct {
	mu         sync.Mutex
	workspaces map[string]string
}

func (j *jobSessions) all() map[string]string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return maps.Clone(j.workspaces)
}

func (j *jobSessions) has(sessionID string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.workspaces[sessionID] != ""
}

func (j *jobSessions) set(sessionID, workspaceID string, hasJobs bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if hasJobs {
		j.workspaces[sessionID] = workspaceID
	} else {
		delete(j.workspaces, sessionID)
	}
}

// trackJobs tells the store what a session has running here, and stops what people on other nodes asked to.
func (k *Kernel) trackJobs(ctx context.Context, sessionID, workspaceID string) error {
	jobs := k.Tools.Jobs(sessionID)
	if !slices.ContainsFunc(jobs, func(job tool.Job) bool { return job.Running }) && !k.ToolServers.HasProcess(sessionID) {
		if !k.jobs.has(sessionID) {
			return nil
		}
		_, err := k.Store.ClearJobs(ctx, sessionID, k.Store.Node())
		k.jobs.set(sessionID, workspaceID, err != nil)
		return err
	}
	k.jobs.set(sessionID, workspaceID, true)
	stored := make([]store.Job, len(jobs))
	for i, job := range jobs {
		stored[i] = store.Job{ID: job.ID, Command: job.Command, Running: job.Running, ExitCode: job.ExitCode}
	}
	stop, err := k.Store.SaveJobs(ctx, sessionID, stored)
	for _, id := range stop {
		_ = k.Tools.StopJob(sessionID, id) // it may be long gone
	}
	return err
}

// lingering maps the sessions that have a background command or a server here to their workspaces.
func (k *Kernel) lingering() map[string]string {
	workspaces := k.ToolServers.Sessions()
	maps.Copy(workspaces, k.jobs.all())
	return workspaces
}

// tendJobs keeps the store up to date, applies what other nodes have revoked or
// deleted, and leaves a notice in each session whose commands were lost with their node.
func (k *Kernel) tendJobs(ctx context.Context) error {
	for id, workspaceID := range k.lingering() {
		if _, err := k.Store.Head(ctx, id); fault.Is(err, fault.NotFound) {
			k.ToolServers.Forget(id)
			_ = k.Tools.Forget(id) // nobody is left to tell
		}
		err := k.endForfeited(ctx, id, workspaceID)
		if k.jobs.has(id) {
			err = cmp.Or(err, k.trackJobs(ctx, id, workspaceID))
		}
		if err != nil {
			return err
		}
	}
	if !k.Store.Away() && (k.narrowingOwed.Swap(false) || k.relay.HasPeers()) {
		k.narrowAll(ctx, k.busySessions(func(string) bool { return true }))
	}
	lost, err := k.Store.LostJobs(ctx)
	for id, node := range lost {
		if first, err := k.Store.ClearJobs(ctx, id, node); err == nil && first {
			k.forEach(ctx, []string{id}, "leave a notice in", func(s *journal.Session) error {
				return notify(ctx, s, jobEnded("The session's background commands and MCP servers ended when Keel's server stopped."))
			})
		}
	}
	return err
}

// forgetErasedJobs ends the background commands whose calls were erased, since lists and notices quote them.
func (k *Kernel) forgetErasedJobs(ctx context.Context, s *journal.Session) error {
	state, forgot := s.State(), false
	for _, job := range k.Tools.Jobs(s.ID()) {
		if job.Origin.Seq > state.ErasedAt {
			continue
		}
		var erased bool
		err := s.Events(ctx, job.Origin.Seq-1, job.Origin.Seq, func(e ledger.Event) {
			call, ok := e.Payload.(*ledger.ToolCall)
			erased = ok && call.Erased
		})
		if err != nil {
			return err
		} else if erased {
			k.Tools.ForgetJob(s.ID(), job.ID)
			forgot = true
		}
	}
	if !forgot {
		return nil
	}
	return k.trackJobs(ctx, s.ID(), state.Session.WorkspaceID)
}

// endLeftovers ends what a subagent left running. No agent could use it, and what is taken from the parent would not reach it.
func (k *Kernel) endLeftovers(sessionID string) {
	k.ToolServers.Forget(sessionID)
	for _, job := range k.Tools.Jobs(sessionID) {
		_ = k.Tools.StopJob(sessionID, job.ID) // it may just have gone
	}
}

func notify(ctx context.Context, s *journal.Session, notices ...ledger.Notice) error {
	return s.Commit(ctx, func(tx *journal.Tx) error {
		addNotices(tx, notices)
		return nil
	})
}

func jobEnded(text string) ledger.Notice {
	return ledger.Notice{Code: ledger.NoticeJobEnded, Text: text}
}

func endedByNarrowing(jobs []tool.Job) (notices []ledger.Notice) {
	for _, job := range jobs {
		notices = append(notices, jobEnded(fmt.Sprintf("Background command %s was ended, because access that it had was taken away: %.200s", job.ID, job.Command)))
	}
	return notices
}

// Jobs lists a session's background commands, on whichever node they run.
func (k *Kernel) Jobs(ctx context.Context, sessionID string) (jobs []tool.Job, err error) {
	if err := k.do(ctx, sessionID, func(s *journal.Session) error { return k.forgetErasedJobs(ctx, s) }); err != nil {
		return nil, err
	}
	stored, err := k.Store.JobsElsewhere(ctx, sessionID)
	if len(stored) == 0 {
		return k.Tools.Jobs(sessionID), err
	}
	for _, job := range stored {
		jobs = append(jobs, tool.Job{ID: job.ID, Command: job.Command, Running: job.Running, ExitCode: job.ExitCode})
	}
	return jobs, err
}

// StopJob ends a background command, and blocks until it is gone.
func (k *Kernel) StopJob(ctx context.Context, by Actor, sessionID, jobID string) error {
	named := func(job tool.Job) bool { return job.ID == jobID }
	return k.do(ctx, sessionID, func(s *journal.Session) error {
		jobs, err := k.Jobs(ctx, sessionID)
		switch err = cmp.Or(err, by.mayUse(s.State().Session.Mode)); {
		case err != nil:
			return err
		case !slices.ContainsFunc(jobs, named):
			return fault.New(fault.NotFound, "This session has no such background command.")
		case k.jobs.has(sessionID) || !k.relay.HasPeers():
			return k.Tools.StopJob(sessionID, jobID)
		}
		ctx, cancel := context.WithTimeout(ctx, commitPatience)
		defer cancel()
		running := func(job tool.Job) bool { return named(job) && job.Running }
		for err = k.Store.AskToStopJob(ctx, sessionID, jobID); err == nil && slices.ContainsFunc(jobs, running); {
			time.Sleep(sweepInterval / 10)
			jobs, err = k.Jobs(ctx, sessionID)
		}
		return err
	})
}
