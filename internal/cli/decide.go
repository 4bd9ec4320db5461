package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"keel/internal/boundary"
	"keel/internal/client"
	"keel/internal/kernel"
	"keel/internal/ledger"
	"keel/internal/readmodel"
)

// promptFlags name a prompt.
type promptFlags struct {
	Session string `arg:"" help:"The session's id, or the link of the session or the prompt."`
	Prompt  string `arg:"" optional:"" help:"The prompt's id (default: the only one that waits)."`
	Note    string `placeholder:"TEXT" help:"A word to the model."`
	Target  target `embed:""`
}

type approveCommand struct {
	Flags    promptFlags `embed:""`
	Lifetime string      `placeholder:"SPAN" predictor:"lifetime" help:"How long a grant holds: call, turn, session or workspace (default: session)."`
	Answer   []string    `sep:"none" placeholder:"TEXT" help:"The answer to a question, or an option's number. Give one for each question."`
}

func (c *approveCommand) Run(ctx context.Context, out io.Writer) error {
	if err := checkChoice("lifetime", c.Lifetime, boundary.Lifetimes); err != nil {
		return err
	}
	return c.Flags.decide(ctx, out, func(p readmodel.Prompt) (answer kernel.Answer, err error) {
		if len(c.Answer) != len(p.Questions) {
			return answer, misuse("give one --answer for each question; this prompt has %d", len(p.Questions))
		}
		for i, question := range p.Questions {
			answer.Answers = append(answer.Answers, chosen(question, c.Answer[i]))
		}
		if p.Kind != readmodel.QuestionPrompt {
			answer.Decision, answer.Lifetime = ledger.Allow, normalised[boundary.Lifetime](c.Lifetime)
		}
		return answer, nil
	})
}

type denyCommand struct {
	Flags promptFlags `embed:""`
}

func (c *denyCommand) Run(ctx context.Context, out io.Writer) error {
	return c.Flags.decide(ctx, out, func(readmodel.Prompt) (kernel.Answer, error) { return kernel.Answer{Decision: ledger.Deny}, nil })
}

func (f promptFlags) decide(ctx context.Context, out io.Writer, answerTo func(readmodel.Prompt) (kernel.Answer, error)) error {
	server := f.Target.remote()
	r, err := f.find(ctx, server)
	if err != nil {
		return err
	}
	fmt.Fprint(os.Stderr, r.describe(false))
	answer, err := answerTo(r.prompt)
	if err != nil {
		return err
	}
	answer.Note = f.Note
	settled, err := r.settle(ctx, server, answer)
	if err != nil {
		return err
	}
	if settled.Status == ledger.PromptConflict {
		return errors.New(verdict(settled))
	}
	_, err = fmt.Fprintln(out, verdict(settled))
	return err
}

func (f promptFlags) find(ctx context.Context, server *client.Remote) (request, error) {
	sessionID, promptID := parseRef(f.Session)
	promptID = cmp.Or(strings.TrimSpace(f.Prompt), promptID)
	view, err := latestPage(ctx, server, sessionID)
	if err != nil {
		return request{}, err
	}
	waiting := slices.DeleteFunc(pendingIn(&view), func(ref ledger.PromptRef) bool { return promptID != "" && ref.PromptID != promptID })
	switch {
	case len(waiting) == 1:
		return findPrompt(ctx, server, waiting[0])
	case promptID != "":
		return findPrompt(ctx, server, ledger.PromptRef{SessionID: sessionID, PromptID: promptID})
	case len(waiting) == 0:
		return request{}, errors.New("no prompt waits in this session")
	}
	var choices strings.Builder
	for _, ref := range waiting {
		r, err := findPrompt(ctx, server, ref)
		if err != nil {
			return r, err
		}
		fmt.Fprintf(&choices, "\n%s: %s", ref.PromptID, r.describe(ref.SessionID != sessionID))
	}
	return request{}, misuse("several prompts wait; name one.\n%s", choices.String())
}
