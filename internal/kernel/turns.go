package kernel

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"keel/internal/fault"
	"keel/internal/journal"
	"keel/internal/ledger"
	"keel/internal/model"
	"keel/internal/readmodel"
)

// The limits of one message.
const (
	maxTextBytes  = 4 << 20
	maxImages     = 8
	maxImageBytes = 5 << 20
	maxLabelBytes = 256
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// Message is what a person sends to begin a turn.
type Message struct {
	Text string `json:"text"`
	// ClientID makes the request safe to repeat: a repeat returns the first result.
	ClientID string       `json:"clientId,omitempty"`
	Images   []Attachment `json:"images,omitempty"`
	// Files are at most 20 text files, of 1 MiB in all. The files that Text mentions as @path are added to them.
	Files []TextAttachment `json:"files,omitempty"`
	// Steer has a message that is sent during a run join it at its next step. Otherwise it starts the next turn.
	Steer bool `json:"steer,omitzero"`
}

// Attachment is a picture sent with a message. Its type is read from its bytes.
type Attachment struct {
	Data []byte `json:"data"`
}

func (m *Message) validate() error {
	switch {
	case strings.TrimSpace(m.Text) == "" && len(m.Images)+len(m.Files) == 0:
		return fault.New(fault.Invalid, "text is empty.")
	case len(m.Text) > maxTextBytes:
		return fault.New(fault.TooLarge, "text has %d bytes; the limit is %d. Put it in a file of the workspace instead.", len(m.Text), maxTextBytes)
	case len(m.Images) > maxImages:
		return fault.New(fault.TooLarge, "A message holds at most %d images.", maxImages)
	}
	for i, image := range m.Images {
		if len(image.Data) > maxImageBytes {
			return fault.New(fault.TooLarge, "Image %d has %d bytes; the limit is %d.", i+1, len(image.Data), maxImageBytes)
		}
		if !slices.Contains(imageTypes, http.DetectContentType(image.Data)) {
			return fault.New(fault.Invalid, "Image %d is not a PNG, JPEG, GIF or WebP picture.", i+1)
		}
	}
	return checkLabel("clientId", m.ClientID)
}

// checkLabel refuses what cannot be a short name or id.
func checkLabel(field, value string) error {
	if len(value) > maxLabelBytes || strings.ContainsFunc(value, unicode.IsControl) {
		return fault.New(fault.Invalid, "%s must have at most %d bytes and no control characters.", field, maxLabelBytes)
	}
	return nil
}

// Sent says what became of a message.
type Sent struct {
	// TurnID is the turn that the message began. While it is queued, this is its id
	// in the queue, and that of the turn which it begins unless it joins a run.
	TurnID string `json:"turnId"`
	Queued bool   `json:"queued,omitzero"`
}

// Send commits a message. It starts a turn, or waits in the queue if a run is open.
func (k *Kernel) Send(ctx context.Context, by Actor, sessionID string, m Message) (sent Sent, err error) {
	if err := m.validate(); err != nil {
		return Sent{}, err
	}
	s, err := k.journal.OpenToCommit(ctx, sessionID)
	if err != nil {
		return Sent{}, err
	}
	defer s.Close()
	err = act(ctx, s, by, func(tx *journal.Tx) (err error) {
		sent.TurnID, err = k.accept(ctx, s, tx, by, m)
		sent.Queued = tx.State().QueueIndex(sent.TurnID) >= 0
		return err
	})
	return sent, err
}

func (k *Kernel) accept(ctx context.Context, s *journal.Session, tx *journal.Tx, by Actor, m Message) (turnID string, err error) {
	if m.ClientID != "" {
		if turnID, err = k.Store.TurnOfClientID(ctx, s.ID(), m.ClientID); err != nil || turnID != "" {
			return turnID, err
		}
	}
	if err := checkUsable(tx.State()); err != nil {
		return "", err
	}
	if tx.State().Session.Archived {
		tx.AddBy(by.UserID, &ledger.ArchivedSet{Archived: false})
	}
	message := &ledger.UserMessage{Text: m.Text, ClientID: m.ClientID}
	for _, image := range m.Images {
		mediaType := http.DetectContentType(image.Data)
		message.Images = append(message.Images, ledger.Image{BlobID: tx.Attach(mediaType, image.Data), MediaType: mediaType})
	}
	if message.Files, err = k.attachFiles(ctx, tx, m); err != nil {
		return "", err
	}
	if tx.State().Open() {
		return enqueue(tx, by, message, m.Steer)
	}
	turnID = tx.OpenTurn(by.UserID, message)
	k.startRun(ctx, s, tx, by.UserID)
	return turnID, nil
}

func checkUsable(state *readmodel.State) error {
	if state.Damage != nil {
		return journal.Damaged(state.Damage)
	}
	return checkNotSubagent(state.Session)
}

func checkIdle(state *readmodel.State) error {
	switch err := checkUsable(state); {
	case err != nil:
		return err
	case state.Session.Status == readmodel.SessionWaiting:
		return fault.New(fault.Conflict, "The latest turn is waiting for an answer. Answer its prompt or stop it first.")
	case state.Open():
		return fault.New(fault.Conflict, "The latest turn is still running. Wait for it or stop it first.")
	}
	return nil
}

// startRun begins a run with a snapshot of the session's connection, and drives
// it once it is committed. A connection that cannot be read fails the run later,
// so that the person's message is kept either way.
func (k *Kernel) startRun(ctx context.Context, s *journal.Session, tx *journal.Tx, userID string) string {
	return k.startRunAs(ctx, s, tx, userID, false)
}

func (k *Kernel) startRunAs(ctx context.Context, s *journal.Session, tx *journal.Tx, userID string, automatic bool) string {
	choice := tx.State().Session.ModelChoice
	var conn model.Connection
	err := k.lookUp(ctx, func(ctx context.Context) (err error) {
		conn, err = k.Directory.ConnectionFor(ctx, choice.ConnectionID, userID)
		return err
	})
	if k.relay.HasPeers() {
		if jobs, _ := k.Store.JobsElsewhere(ctx, s.ID()); jobs != nil {
			tx.LeaveRunnable()
		}
	}
	tx.AfterCommit(func(lease journal.Lease) {
		if lease.RunID == "" {
			return
		}
		if r := k.enlist(s, lease); r != nil {
			if err == nil {
				r.connection = &conn
			}
			go r.drive()
		}
	})
	return tx.StartRun(userID, &ledger.RunStarted{
		ModelChoice: choice, ConnectionName: conn.Name, API: string(conn.API), BaseURL: conn.BaseURL, Automatic: automatic,
	})
}

// Resume starts a new run of the latest turn from the committed history, and returns the run's id.
func (k *Kernel) Resume(ctx context.Context, by Actor, sessionID, turnID string) (string, error) {
	return within(ctx, k, sessionID, func(s *journal.Session) (runID string, err error) {
		if _, err := s.Turn(ctx, turnID); err != nil {
			return "", err
		}
		err = act(ctx, s, by, func(tx *journal.Tx) error {
			switch turn, err := tx.State().Turn, checkIdle(tx.State()); {
			case err != nil:
				return err
			case turn.ID != turnID:
				return fault.New(fault.Conflict, "Only the latest turn can be resumed. Branch after this one to go on from it.")
			case turn.RewindID != "":
				return fault.New(fault.Conflict, "The files were rewound after this turn. Send a message, or undo the rewind first.")
			case turn.Status == readmodel.TurnCompleted:
				return fault.New(fault.Conflict, "This turn is complete. Send a message, or regenerate its answer.")
			}
			runID = k.startRun(ctx, s, tx, by.UserID)
			return nil
		})
		return runID, err
	})
}

// Stop asks the open run to end, and blocks until it has. It does nothing if no run is open,
// or if a turn is named and the run is another's.
func (k *Kernel) Stop(ctx context.Context, by Actor, sessionID, turnID, source string) error {
	if err := checkLabel("source", source); err != nil {
		return err
	}
	return k.do(ctx, sessionID, func(s *journal.Session) error { return k.stop(ctx, s, by, turnID, cmp.Or(source, "api")) })
}

const anyTurn = ""

func (k *Kernel) stop(ctx context.Context, s *journal.Session, by Actor, turnID, source string) error {
	var runID string
	err := act(ctx, s, by, func(tx *journal.Tx) error {
		state := tx.State()
		if runID = state.Run.ID; turnID != anyTurn && turnID != state.Turn.ID {
			runID = ""
		} else if state.Open() && !state.Stopping() {
			tx.AddBy(by.UserID, &ledger.StopRequested{Source: source})
		}
		return nil
	})
	if err != nil {
		return err
	}
	k.nudge(ctx, s)
	return s.Await(ctx, func(state *readmodel.State) bool { return !state.Open() || state.Run.ID != runID })
}
