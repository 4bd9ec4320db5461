package api

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"iter"
	"math"
	"net/http"
	"reflect"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"keel/internal/audit"
	"keel/internal/auth"
	"keel/internal/jsonrpc"
	"keel/internal/paging"
)

// Audit keeps the record of who did what.
type Audit interface {
	Record(ctx context.Context, change audit.Change) error
	Entries(ctx context.Context, q audit.Query) ([]audit.Entry, error)
	EraseEntry(ctx context.Context, workspaceID string, id int64) (sessionID string, err error)
}

func (a *API) auditMethods() []*method {
	return []*method{
		define("audit.list", signedIn, a.listAudit,
			"Lists who did what, latest first: everything for an admin, and for an owner what happened in their workspaces. "+
				"`GET /api/v1/audit/export?format=jsonl` or `csv` takes the same filters."),
		define("audit.erase", inWorkspace(auth.Owner), a.eraseAuditEntry,
			"Erases the input, justification and note of an entry whose session was deleted, there and in the entries that share them."),
	}
}

// record notes a change that has been made, even if its caller has hung up.
// The change stands either way, so what the audit cannot take goes to the log.
func (a *API) record(ctx context.Context, change audit.Change) {
	if err := a.Audit.Record(context.WithoutCancel(ctx), change); err != nil {
		a.Log.Error("a change is missing from the audit", "change", change, "error", err)
	}
}

// recordIfDone records a change of the caller's unless it failed, and passes the error on.
func (a *API) recordIfDone(ctx context.Context, c *Call, err error, change audit.Change) error {
	if err == nil {
		change.UserID = c.User.ID
		a.record(ctx, change)
	}
	return err
}

// ListAuditParams selects entries. Its limit is 50 unless given, and at most 500.
type ListAuditParams struct {
	audit.Filter
	Paging
}

// AuditPage is a page of the audit, latest first.
type AuditPage struct {
	Entries []audit.Entry `json:"entries"`
	// Before is the cursor of the next page, or null on the last.
	Before *string `json:"before"`
}

func (a *API) listAudit(ctx context.Context, c *Call, p ListAuditParams) (page AuditPage, err error) {
	const textBytes = 4 << 10
	q, err := a.auditQuery(ctx, c, p.Filter)
	if err != nil {
		return page, err
	}
	at, err := paging.Parse(p.Before, p.Limit)
	if err != nil {
		return page, err
	}
	if _, err := strconv.ParseInt(cmp.Or(at.ID, "0"), 10, 64); err != nil {
		return page, paging.BadCursor()
	}
	q.BeforeTime, q.BeforeID, q.Limit, q.TextBytes = at.Time, at.ID, at.Limit+1, textBytes
	entries, err := a.Audit.Entries(ctx, q)
	page.Entries, page.Before = paging.Cut(entries, at.Limit, func(e audit.Entry) (time.Time, string) { return e.Time, e.ID })
	return page, err
}

// AuditEntryRef names an entry of a workspace's audit.
type AuditEntryRef struct {
	WorkspaceRef
	EntryID string `json:"entryId"`
}

func (a *API) eraseAuditEntry(ctx context.Context, c *Call, p AuditEntryRef) (Empty, error) {
	id, _ := strconv.ParseInt(p.EntryID, 10, 64) // what is no number names no entry
	sessionID, err := a.Audit.EraseEntry(ctx, p.WorkspaceID, id)
	return Empty{}, a.recordIfDone(ctx, c, err, audit.Change{Action: "audit.erase", WorkspaceID: p.WorkspaceID, SessionID: sessionID, Subject: p.EntryID})
}

func (a *API) auditQuery(ctx context.Context, c *Call, f audit.Filter) (q audit.Query, err error) {
	q.Filter = f
	q.Action = trim(q.Action)
	if err = checkID("action", q.Action); err == nil && f.WorkspaceID != "" {
		return q, inWorkspace(auth.Owner).check(ctx, a, c, f.WorkspaceID)
	} else if err == nil {
		q.Within, err = a.overseenWorkspaces(ctx, c)
	}
	return q, err
}

// overseenWorkspaces lists the ids of the workspaces that the caller owns. It is nil for an admin alone.
func (a *API) overseenWorkspaces(ctx context.Context, c *Call) ([]string, error) {
	if c.User.Admin {
		return nil, nil
	}
	owned := []string{}
	roles, err := a.Accounts.Roles(ctx, c.User.ID)
	for id, role := range roles {
		if role == auth.Owner {
			owned = append(owned, id)
		}
	}
	return owned, err
}

var auditFormats = map[string]struct {
	mediaType string
	write     func(io.Writer, iter.Seq2[audit.Entry, error]) error
}{
	"jsonl": {"application/jsonl", audit.WriteLines},
	"csv":   {"text/csv; charset=utf-8", audit.WriteCSV},
}

func (a *API) serveAuditExport(e echo.Context, c *Call) error {
	ctx, name := e.Request().Context(), e.QueryParam("format")
	format, known := auditFormats[name]
	if !known {
		return invalid("format", "must be jsonl or csv")
	}
	var filter audit.Filter
	if err := decodeQuery(e, &filter); err != nil {
		return err
	}
	q, err := a.auditQuery(ctx, c, filter)
	if err != nil {
		return err
	}
	a.record(ctx, audit.Change{Action: "audit.export", UserID: c.User.ID, WorkspaceID: filter.WorkspaceID, Details: audit.Details{"filter": filter}})

	response := e.Response()
	response.Before(func() {
		if response.Status == http.StatusOK {
			response.Header().Set(echo.HeaderContentType, format.mediaType)
			response.Header().Set(echo.HeaderContentDisposition, "attachment; filename=audit."+name)
		}
	})
	w := bufio.NewWriterSize(response, 64<<10)
	if err := format.write(w, a.wholeAudit(ctx, q)); err != nil {
		return err
	}
	return w.Flush()
}

// decodeQuery reads a URL's query as it would the params of a call whose fields are all strings.
func decodeQuery[P any](e echo.Context, params *P) error {
	given := map[string]string{}
	for name, values := range e.QueryParams() {
		if value := trim(values[0]); value != "" {
			given[name] = value
		}
	}
	raw, err := json.Marshal(given, jsonrpc.Lenient)
	if err != nil {
		return err
	}
	return shapeOf(reflect.TypeFor[P]()).decode(raw, params)
}

// wholeAudit reads page by page, so that a slow download holds no connection.
func (a *API) wholeAudit(ctx context.Context, q audit.Query) iter.Seq2[audit.Entry, error] {
	q.Limit, q.TextBytes = 200, math.MaxInt32-1
	return func(yield func(audit.Entry, error) bool) {
		for more := true; more; {
			entries, err := a.Audit.Entries(ctx, q)
			if err != nil {
				yield(audit.Entry{}, err)
				return
			}
			for _, entry := range entries {
				if !yield(entry, nil) {
					return
				}
				q.BeforeTime, q.BeforeID = entry.Time, entry.ID
			}
			more = len(entries) == q.Limit
		}
	}
}
