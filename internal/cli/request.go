package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"keel/internal/api"
	"keel/internal/boundary"
	"keel/internal/client"
	"keel/internal/fault"
	"keel/internal/kernel"
	"keel/internal/ledger"
	"keel/internal/readmodel"
	"keel/internal/terminal"
)

// request is a prompt with the call that raised it.
type request struct {
	ref    ledger.PromptRef
	prompt readmodel.Prompt
	call   readmodel.Row
}

var linkPath = regexp.MustCompile(`/sessions/([\w-]+)(?:/prompts/([\w-]+))?`)

// parseRef takes a session's id, or the link of a session or of a prompt.
func parseRef(typed string) (sessionID, promptID string) {
	if parts := linkPath.FindStringSubmatch(typed); parts != nil {
		return parts[1], parts[2]
	}
	return strings.TrimSpace(typed), ""
}

// origin is what links for people start with.
func origin(server *client.Remote) string {
	endpoint, _ := server.Locate() // While the server is away a link is only a path.
	return cmp.Or(endpoint.PublicURL, endpoint.URL)
}

// link leads to a prompt in the UI, or to the session if ref names no prompt.
func link(server *client.Remote, ref ledger.PromptRef) string {
	address := origin(server) + "/sessions/" + url.PathEscape(ref.SessionID)
	if ref.PromptID != "" {
		address += "/prompts/" + url.PathEscape(ref.PromptID)
	}
	return address
}

func latestPage(ctx context.Context, server *client.Remote, sessionID string) (readmodel.View, error) {
	return call[readmodel.View](ctx, server, "session.view", params{"sessionId": sessionID, "limit": 1})
}

// findPrompt pages back until it has the call too, so nobody is asked to allow what they cannot see.
func findPrompt(ctx context.Context, server *client.Remote, ref ledger.PromptRef) (request, error) {
	r := request{ref: ref}
	for query := (params{"sessionId": ref.SessionID, "limit": 1}); ; {
		var page readmodel.View
		if err := server.Repeat(ctx, "session.view", query, &page); err != nil {
			return r, err
		}
		if i := slices.IndexFunc(page.Prompts, func(p readmodel.Prompt) bool { return p.ID == ref.PromptID }); i >= 0 && r.prompt.ID == "" {
			r.prompt = page.Prompts[i]
		}
		if i := slices.IndexFunc(page.Rows, func(row readmodel.Row) bool { return row.ID == r.prompt.RowID }); i >= 0 {
			r.call = page.Rows[i]
			return r, nil
		}
		if page.Before == nil {
			return r, fault.New(fault.NotFound, "this session has no prompt %q", ref.PromptID)
		}
		query["before"], query["limit"] = *page.Before, 100
	}
}

// settle is safe to repeat, since a prompt takes one answer only.
func (r request) settle(ctx context.Context, server *client.Remote, answer kernel.Answer) (settled readmodel.Prompt, err error) {
	answer.PromptID = r.ref.PromptID
	err = server.Repeat(ctx, "prompt.answer", api.AnswerParams{SessionRef: api.SessionRef{SessionID: r.ref.SessionID}, Answer: answer}, &settled)
	return settled, err
}

func (r request) event(server *client.Remote) event {
	return event{Type: promptEvent, SessionID: r.ref.SessionID, URL: link(server, r.ref), Prompt: &r.prompt, Row: &r.call}
}

// describe says in full what is asked, why, and what it would open. It is safe to print.
func (r request) describe(bySubagent bool) string {
	var text strings.Builder
	who, p := "The agent", r.prompt
	if bySubagent {
		who = "A subagent"
	}
	switch {
	case p.Kind == readmodel.QuestionPrompt:
		fmt.Fprintf(&text, "%s asks:\n", who)
		for _, question := range p.Questions {
			text.WriteString(describeQuestion(question))
		}
		return text.String()
	case p.Kind == readmodel.BoundaryPrompt:
		return who + " asks to reach beyond its sandbox:\n" + describeReach(p.Expansion) + r.describePurpose()
	case p.SwitchesTo != "":
		fmt.Fprintf(&text, "%s proposes a plan. Allowing it switches the session to %s mode.\n", who, terminal.Line(string(p.SwitchesTo)))
	case p.Unconfined:
		fmt.Fprintf(&text, "%s asks to use %s WITHOUT A SANDBOX, with all the rights of the server:\n", who, terminal.Line(r.call.Name))
	default:
		fmt.Fprintf(&text, "%s asks to use %s:\n", who, terminal.Line(r.call.Name))
	}
	return text.String() + describeInput(r.call)
}

func (r request) describePurpose() string {
	reason := "  why\n" + terminal.Block(r.prompt.Justification)
	if r.call.Name == "request_sandbox_boundary" { // Its input is the expansion and the reason.
		return reason
	}
	return reason + "for this call of " + terminal.Line(r.call.Name) + ":\n" + describeInput(r.call)
}

func describeReach(e boundary.Expansion) (text string) {
	for _, path := range e.Filesystem {
		line := fmt.Sprintf("%-7s  %s", path.Access, path.Path)
		if path.Scope == boundary.Subtree {
			line += " (and everything in it)"
		}
		text += "  " + terminal.Line(line) + "\n"
	}
	for _, host := range e.Network {
		text += "  connect  " + terminal.Line(host.String()) + "\n"
	}
	return text
}

func describeInput(call readmodel.Row) string {
	var text strings.Builder
	var input map[string]jsontext.Value
	if json.Unmarshal(call.Input, &input) != nil {
		return terminal.Block(cmp.Or(string(call.Input), call.Text))
	}
	for _, name := range slices.Sorted(maps.Keys(input)) {
		var value string
		if json.Unmarshal(input[name], &value) != nil {
			value = string(input[name])
		}
		text.WriteString("  " + terminal.Line(name) + "\n" + terminal.Block(value))
	}
	return text.String()
}

func describeQuestion(q ledger.Question) string {
	var text strings.Builder
	text.WriteString(terminal.Block(q.Question))
	for i, option := range q.Options {
		fmt.Fprintf(&text, "    %d. %s\n", i+1, terminal.Line(strings.TrimSuffix(option.Label+": "+option.Description, ": ")))
	}
	return text.String()
}

// verdict says how a prompt was settled. It is safe to print.
func verdict(p readmodel.Prompt) string {
	text := "The prompt was " + string(p.Status)
	if p.Status == ledger.PromptConflict {
		text = "The approval could not be applied"
	}
	if p.Status == ledger.PromptApproved && p.Lifetime != "" {
		text += " for this " + string(p.Lifetime)
	}
	if detail := cmp.Or(string(p.ClosureReason), strings.Join(p.Answers, "; "), p.Note); detail != "" {
		return terminal.Line(text + ": " + detail)
	}
	return terminal.Line(text + ".")
}
