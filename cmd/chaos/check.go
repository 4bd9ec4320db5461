package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/prometheus/procfs"

	"keel/internal/client"
	keelfault "keel/internal/fault"
	"keel/internal/ledger"
	"keel/internal/readmodel"
	"keel/internal/transcript"
)

// checker holds a calm cluster to what its clients were told.
type checker struct {
	*cluster
	found *violations
	// effects counts how often each call had its effect; permitted holds the calls that were entitled to.
	effects   map[string]int
	permitted map[string]bool
	counts    map[string]int
}

func check(ctx context.Context, c *cluster, people []*person, found *violations) (summary string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	defer cancel()
	k := &checker{cluster: c, found: found, effects: map[string]int{}, permitted: map[string]bool{}, counts: map[string]int{}}
	for _, p := range people {
		for _, t := range slices.Clone(p.tabs) {
			p.tabs = []*tab{t}
			if err := k.checkSession(ctx, p, t); err != nil {
				return "", fmt.Errorf("check %s: %w", t.id, err)
			}
			p.hangUp()
		}
	}
	k.checkEffects()
	if output, err := c.command(c.nodes[0], "ledger", "verify").CombinedOutput(); err != nil {
		found.add("the ledger does not verify: %.2000s", output)
	}
	k.checkNothingIsLeft()
	for _, n := range c.nodes {
		k.counts["acknowledgements lost"] += int(n.link.lostAcks.Load())
	}
	return fmt.Sprint("Checked: ", k.counts), nil
}

func (k *checker) checkSession(ctx context.Context, p *person, t *tab) error {
	// Whatever waits must still be answerable, and whatever runs must end.
	var cold readmodel.View
	for deadline := time.Now().Add(time.Minute); cold.Session.Status != readmodel.SessionIdle; time.Sleep(10 * time.Millisecond) {
		cold = readmodel.View{}
		if err := p.call(ctx, "session.view", object{"limit": 1000}, &cold); err != nil {
			return err
		}
		if time.Now().After(deadline) {
			k.found.add("%s: it is still %s a minute after the last fault", t.id, cold.Session.Status)
			return nil
		}
		for _, prompt := range cold.Prompts {
			if prompt.Status == ledger.PromptPending {
				k.counts["prompts that waited to the end"]++
				if err := p.answer(ctx, prompt.ID); err != nil && !keelfault.Is(err, keelfault.AlreadySettled) {
					k.found.add("%s: prompt %s cannot be answered: %v", t.id, prompt.ID, err)
				}
			}
		}
	}
	k.checkView(ctx, p, t, cold)
	k.checkAcknowledged(t, cold)
	return k.checkLedger(ctx, t.id)
}

func (k *checker) checkView(ctx context.Context, p *person, t *tab, cold readmodel.View) {
	waiting, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_ = t.mirror.Await(waiting, func(c *client.Copy) bool { return c.Seq >= cold.Seq }) // the comparison tells
	seen := p.snapshot(t)
	if seen.Seq > cold.Seq || seen.Before != nil {
		// A notice came meanwhile, or the client's copy is a page: compare with that.
		cold = readmodel.View{}
		_ = p.call(ctx, "session.view", object{"limit": max(len(seen.Turns), 1)}, &cold)
		cold.Before = seen.Before
	}
	a, _ := json.Marshal(seen)
	b, _ := json.Marshal(cold)
	if string(a) != string(b) {
		k.found.add("%s: a client's view at seq %d is not the cold view at seq %d", t.id, seen.Seq, cold.Seq)
	}
	if len(cold.Diagnostics) > 0 {
		k.found.add("%s: %v", t.id, cold.Diagnostics)
	}
}

func (k *checker) checkAcknowledged(t *tab, cold readmodel.View) {
	kept := map[string]int{}
	for _, row := range cold.Rows {
		if row.Kind == readmodel.RowUser {
			kept[row.Text]++
		}
	}
	for _, queued := range cold.Queue {
		kept[queued.Message.Text]++
	}
	for _, text := range t.sent {
		if k.counts["messages"]++; kept[text] != 1 {
			k.found.add("%s: the acknowledged %q is there %d times", t.id, text, kept[text])
		}
	}
	for id, decision := range t.decided {
		k.counts["decisions"]++
		if !slices.ContainsFunc(cold.Prompts, func(p readmodel.Prompt) bool { return p.ID == id && p.Decision == decision }) {
			k.found.add("%s: the acknowledged %s of %s is not there", t.id, decision, id)
		}
	}
}

// checkLedger reads the stored events by rules of its own, and not through the projector.
func (k *checker) checkLedger(ctx context.Context, sessionID string) error {
	var export bytes.Buffer
	if err := k.admin().Download(ctx, "/sessions/"+sessionID+"/export?format=jsonl", &export); err != nil {
		return err
	}
	var seq int64
	var asksForAll bool
	ends, results, tools, approved := map[string]int{}, map[string]int{}, map[string]string{}, map[string]bool{}
	err := transcript.Read(&export, func(line transcript.Line) error {
		if line.Event == nil {
			return nil
		}
		e := ledger.Decode(line.Event.Record())
		if seq++; e.Seq != seq || ends[e.RunID] > 0 {
			k.found.add("%s: event %d is out of place", sessionID, e.Seq)
		}
		switch p := e.Payload.(type) {
		case *ledger.SessionCreated:
			asksForAll = p.Mode == "ask"
		case *ledger.RunStarted:
			ends[e.RunID] = 0
		case *ledger.RunEnded:
			ends[e.RunID]++
			k.counts["runs "+string(p.Status)+" "+string(p.Recovery.Reason)]++
		case *ledger.Text:
			if !strings.HasPrefix(p.RowID, e.RunID) {
				k.found.add("%s: run %s holds text that another run streamed", sessionID, e.RunID)
			}
		case *ledger.ToolCall:
			results[p.CallID], tools[p.CallID] = 0, p.Name
		case *ledger.ToolResult:
			results[p.CallID]++
		case *ledger.BoundaryDecided:
			approved[p.CallID] = p.Status == ledger.PromptApproved
		case *ledger.PermissionDecided:
			approved[p.CallID] = p.Status == ledger.PromptApproved
		case *ledger.ToolStarted:
			k.permitted[p.CallID] = approved[p.CallID] || tools[p.CallID] == "Bash" && !asksForAll
		default:
		}
		return nil
	})
	for what, counts := range map[string]map[string]int{"run %s ended": ends, "call %s has its result": results} {
		for id, n := range counts {
			if n != 1 {
				k.found.add("%s: "+what+" %d times", sessionID, id, n)
			}
		}
	}
	k.counts["sessions"]++
	k.counts["events"] += int(seq)
	return err
}

func (k *checker) checkEffects() {
	lines, _ := os.ReadFile(filepath.Join(k.workspace(), effectsFile))
	for id := range strings.FieldsSeq(string(lines)) {
		k.effects[id]++
	}
	written, _ := filepath.Glob(filepath.Join(k.dir, "outside", "call_*"))
	for _, path := range written {
		// An empty file is the mount point of a granted path, not a write.
		if content, _ := os.ReadFile(path); len(content) > 0 {
			k.effects[filepath.Base(path)]++
		}
	}
	for id, n := range k.effects {
		if k.counts["tool effects"]++; n > 1 || !k.permitted[id] {
			k.found.add("%s had its effect %d times; its start and any approval are recorded: %t", id, n, k.permitted[id])
		}
	}
}

// checkNothingIsLeft looks for commands and sandboxes, all of which name the run's folder.
func (k *checker) checkNothingIsLeft() {
	k.stopNodes()
	time.Sleep(time.Second)
	all, _ := procfs.AllProcs()
	for _, p := range all {
		if args, _ := p.CmdLine(); strings.Contains(strings.Join(args, " "), k.dir) {
			k.found.add("process %d is left: %.200q", p.PID, args)
		}
	}
}
