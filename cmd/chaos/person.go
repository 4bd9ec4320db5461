package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"keel/internal/client"
	keelfault "keel/internal/fault"
	"keel/internal/ledger"
	"keel/internal/model/scripted"
	"keel/internal/readmodel"
)

const (
	// A node that does not answer in this time is given up for another.
	patience = 2 * time.Second
	// A session is left once it is about to outgrow one page.
	turnsPerSession = 15
)

// person uses one session at a time, through whichever node answers, and
// remembers all that was acknowledged.
type person struct {
	cluster *cluster
	found   *violations
	dice    *rand.Rand
	name    string

	conn *client.Client
	tabs []*tab
}

// tab is a session as one person has seen it.
type tab struct {
	id     string
	mirror *client.Mirror
	// sent holds the messages that were acknowledged; decided, the answers.
	sent    []string
	decided map[string]ledger.Decision
}

func newPerson(c *cluster, found *violations, seed uint64, i int) *person {
	return &person{cluster: c, found: found, dice: rand.New(rand.NewPCG(seed, uint64(i+1))), name: fmt.Sprint("person", i)}
}

func (p *person) tab() *tab { return p.tabs[len(p.tabs)-1] }

func (p *person) open(id string) {
	p.hangUp()
	p.tabs = append(p.tabs, &tab{id: id, mirror: client.NewMirror(id), decided: map[string]ledger.Decision{}})
}

func (p *person) hangUp() {
	if p.conn != nil {
		p.conn.Close()
		p.conn = nil
		// A gap or an overlap shows as the mirror's error, which resuming would clear.
		if len(p.tabs) > 0 {
			p.snapshot(p.tab())
		}
	}
}

func (p *person) connect(ctx context.Context, t *tab) (err error) {
	var notify func(client.Notification)
	if t != nil {
		notify = t.mirror.Notify
	}
	if p.conn, err = client.Dial(ctx, p.cluster.nodes[p.dice.IntN(len(p.cluster.nodes))].url(), adminToken, notify); err != nil || t == nil {
		return err
	}
	return t.mirror.Subscribe(ctx, p.conn)
}

// call repeats a call on other nodes until it has an answer or the work is over.
func (p *person) call(ctx context.Context, method string, params object, result any) error {
	var t *tab
	if len(p.tabs) > 0 {
		t = p.tab()
		params["sessionId"] = t.id
	}
	for ctx.Err() == nil {
		attempt, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		var err error
		if p.conn == nil {
			err = p.connect(attempt, t)
		}
		if err == nil {
			err = p.conn.Call(attempt, method, params, result)
		}
		cancel()
		if refusal, refused := errors.AsType[*keelfault.Error](err); err == nil || refused && refusal.Code != keelfault.Unavailable {
			return err
		}
		p.hangUp()
		time.Sleep(50 * time.Millisecond)
	}
	return ctx.Err()
}

func (p *person) snapshot(t *tab) (view readmodel.View) {
	err := t.mirror.Await(context.Background(), func(c *client.Copy) bool {
		view = c.View
		view.Turns, view.Rows, view.Prompts = slices.Clone(c.Turns), slices.Clone(c.Rows), slices.Clone(c.Prompts)
		return true
	})
	if err != nil {
		p.found.add("%s: a client's feed broke: %v", t.id, err)
	}
	return view
}

func (p *person) work(ctx context.Context) {
	defer p.hangUp()
	for n := 0; ctx.Err() == nil; n++ {
		err := p.act(ctx, fmt.Sprint(p.name, " message ", n))
		expected := []keelfault.Code{keelfault.Conflict, keelfault.AlreadySettled, keelfault.RateLimited}
		if err != nil && ctx.Err() == nil && !slices.ContainsFunc(expected, func(code keelfault.Code) bool { return keelfault.Is(err, code) }) {
			p.found.add("%s was refused: %v", p.name, err)
		}
		time.Sleep(time.Duration(p.dice.IntN(150)) * time.Millisecond)
	}
}

func (p *person) act(ctx context.Context, text string) error {
	var view readmodel.View
	if len(p.tabs) > 0 {
		view = p.snapshot(p.tab())
	}
	waiting := slices.IndexFunc(view.Prompts, func(prompt readmodel.Prompt) bool { return prompt.Status == ledger.PromptPending })
	idle := view.Session.Status == readmodel.SessionIdle
	switch roll := p.dice.IntN(100); {
	case len(p.tabs) == 0 || len(view.Turns) >= turnsPerSession:
		return p.begin(ctx, "session.create", object{
			"workspaceId": p.cluster.workspaceID, "connectionId": p.cluster.connectionID,
			"model": scripted.ModelID, "mode": []string{"ask", "auto"}[roll%2],
		})
	case roll < 2 && len(view.Turns) > 0:
		return p.begin(ctx, "session.branch", object{"turnId": view.Turns[p.dice.IntN(len(view.Turns))].ID, "at": "after"})
	case roll < 5:
		return p.call(ctx, "turn.stop", object{}, nil)
	case roll < 10:
		p.hangUp()
	case waiting >= 0:
		return p.answer(ctx, view.Prompts[waiting].ID)
	case idle && roll < 30 && len(view.Turns) > 0:
		return p.call(ctx, "turn.resume", object{"turnId": view.Turns[len(view.Turns)-1].ID}, nil)
	case idle || roll < 13:
		return p.send(ctx, text)
	}
	return p.call(ctx, "ping", object{}, nil)
}

func (p *person) begin(ctx context.Context, method string, params object) error {
	var session created
	err := p.call(ctx, method, params, &session)
	if err == nil {
		p.open(session.ID)
	}
	return err
}

func (p *person) send(ctx context.Context, text string) error {
	err := p.call(ctx, "turn.send", object{"text": text, "clientId": text, "steer": p.dice.IntN(2) == 0}, nil)
	if err == nil {
		p.tab().sent = append(p.tab().sent, text)
	}
	return err
}

func (p *person) answer(ctx context.Context, promptID string) error {
	decision := []ledger.Decision{ledger.Allow, ledger.Allow, ledger.Deny}[p.dice.IntN(3)]
	err := p.call(ctx, "prompt.answer", object{"promptId": promptID, "decision": decision}, nil)
	if err == nil {
		p.tab().decided[promptID] = decision
	}
	return err
}
