package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"keel/internal/ledger"
	"keel/internal/readmodel"
	"keel/internal/terminal"
)

// What is shown of a tool call while a turn is followed. A prompt shows all of it.
const (
	tailLines = 6
	lineRunes = 160
)

// progress shows a turn to a person. Which text is the answer is known only at
// the end, so unless both streams lead to one place, the model's text streams
// to standard error and standard output gets the answer alone.
type progress struct {
	answer, log io.Writer
	together    bool
	// targetFlags go into the commands that are suggested.
	targetFlags string

	sessionID string
	midLine   bool
	lastCall  string
}

func newProgress(out io.Writer, targetFlags string) *progress {
	return &progress{answer: out, log: os.Stderr, together: isTerminal(out) || sameFile(out, os.Stderr), targetFlags: targetFlags}
}

// show fails only if the model's text could not be written to standard output.
func (p *progress) show(e event) error {
	switch e.Type {
	case sessionEvent:
		p.sessionID = e.SessionID
		p.line("%s", terminal.Line(e.URL))
	case noticeEvent:
		p.line("%s", terminal.Line(e.Text))
	case deltaEvent:
		if e.Kind == readmodel.RowAssistant {
			return p.stream(e)
		}
	case rowEvent:
		p.row(*e.Row)
	case promptEvent:
		p.prompt(e)
	case resultEvent:
		return p.result(*e.Turn, *e.Answer)
	}
	return nil
}

func (p *progress) text() io.Writer {
	if p.together {
		return p.answer
	}
	return p.log
}

func (p *progress) stream(e event) error {
	if *e.Offset == 0 {
		p.line("")
	}
	p.midLine, p.lastCall = !strings.HasSuffix(e.Text, "\n"), ""
	if _, err := fmt.Fprint(p.text(), terminal.Prose(e.Text)); p.together {
		return err
	}
	return nil
}

func (p *progress) endLine() {
	if p.midLine {
		fmt.Fprintln(p.text())
		p.midLine = false
	}
}

// line takes text that has been made safe.
func (p *progress) line(format string, args ...any) {
	p.endLine()
	fmt.Fprintf(p.log, format+"\n", args...)
}

func (p *progress) row(row readmodel.Row) {
	switch row.Kind {
	case readmodel.RowAssistant:
		p.endLine()
	case readmodel.RowUser:
		p.line("> %s", brief(row.Text))
	case readmodel.RowNotice, readmodel.RowUnreadable:
		p.line("%s", terminal.Line(row.Text))
	case readmodel.RowTool:
		p.call(row)
	case readmodel.RowThinking:
	}
}

func (p *progress) call(row readmodel.Row) {
	if row.Status == ledger.CallPending {
		return
	}
	if p.lastCall != row.ID {
		p.lastCall = row.ID
		p.line("● %s", strings.TrimSpace(terminal.Line(row.Name)+" "+brief(subject(row))))
	}
	if row.Status == ledger.CallRunning || row.Status == ledger.CallCompleted && row.ExitCode == nil {
		return
	}
	lines := strings.Split(strings.TrimRight(strings.ReplaceAll(row.Output, "\r\n", "\n"), "\n"), "\n")
	if hidden := len(lines) - tailLines; hidden > 0 {
		lines = append([]string{fmt.Sprintf("… %d earlier lines", hidden)}, lines[hidden:]...)
	}
	for _, line := range lines {
		if line != "" {
			fmt.Fprint(p.log, terminal.Block(shorten(line)))
		}
	}
	if row.Status != ledger.CallCompleted {
		p.line("  %s", terminal.Line(string(row.Status)))
	}
}

func (p *progress) prompt(e event) {
	if e.Prompt.Status != ledger.PromptPending {
		p.line("%s", verdict(*e.Prompt))
		return
	}
	command := terminal.Line(fmt.Sprintf("keel approve%s %s %s", p.targetFlags, e.SessionID, e.Prompt.ID))
	command += strings.Repeat(" --answer TEXT", len(e.Prompt.Questions))
	asked := request{prompt: *e.Prompt, call: *e.Row}.describe(e.SessionID != p.sessionID)
	p.line("\n%sWaiting for an answer at %s\nor by: %s", asked, terminal.Line(e.URL), command)
}

func (p *progress) result(turn readmodel.Turn, answer string) error {
	if turn.Status != readmodel.TurnCompleted {
		p.endLine()
		return nil
	}
	summary := fmt.Sprintf("%d tokens in, %d out", turn.Usage.Input, turn.Usage.Output)
	if cost := turn.Usage.CostUSD; cost != nil {
		summary += fmt.Sprintf(", $%.4f", *cost)
	}
	p.line("\nDone in %s: %s.", turn.EndedAt.Sub(turn.StartedAt).Round(100*time.Millisecond), summary)
	if p.together || answer == "" {
		return nil
	}
	_, err := fmt.Fprintln(p.answer, strings.TrimRight(terminal.Prose(answer), "\n"))
	return err
}

// subject is the argument that says most about a call. A model may write anything there.
func subject(row readmodel.Row) string {
	var input map[string]any
	_ = json.Unmarshal(row.Input, &input)
	text := func(name string) string { s, _ := input[name].(string); return s }
	return cmp.Or(text("command"), text("pattern"), text("path"), text("url"), text("description"))
}

// brief makes text safe, and short enough for one line.
func brief(text string) string {
	first, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if rest != "" {
		first = strings.TrimSpace(first) + " …"
	}
	return terminal.Line(shorten(first))
}

func shorten(line string) string {
	if short := fmt.Sprintf("%.*s", lineRunes, line); short != line {
		return short + "…"
	}
	return line
}
