package builtin

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"keel/internal/boundary"
	"keel/internal/policy"
	"keel/internal/sandbox/egress"
	"keel/internal/tool"
)

//go:embed fetch.md
var fetchDescription string

type fetchInput struct {
	URL string `json:"url" jsonschema:"An http or https URL."`
}

const (
	fetchTimeout = time.Minute
	maxPageBytes = 5 << 20
	maxURLBytes  = 8 << 10
)

func planFetch(c *call, in fetchInput) (tool.Plan, error) {
	target, err := url.Parse(strings.TrimSpace(in.URL))
	if err != nil || target.Scheme != "http" && target.Scheme != "https" || len(in.URL) > maxURLBytes {
		return tool.Plan{}, tool.Errorf(tool.InvalidInput, "Give a URL of at most %d bytes that starts with http:// or https://.", maxURLBytes)
	}
	host, err := egress.HostOf(target)
	if err != nil {
		return tool.Plan{}, tool.Errorf(tool.InvalidInput, "The URL is invalid: %s.", shorten(err.Error(), 500))
	}
	wanted, err := c.resolve(boundary.Expansion{Network: []boundary.Host{host}})
	summary := "Fetch " + shorten(printable(target.Redacted()), 500)
	return tool.Plan{Effect: policy.Reads, Summary: summary, Needs: c.uncovered(wanted), Justification: summary,
		Run: func(ctx context.Context, _ io.Writer) (tool.Result, error) {
			ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
			defer cancel()
			return c.fetch(ctx, target)
		},
	}, err
}

func (c *call) fetch(ctx context.Context, target *url.URL) (tool.Result, error) {
	granted := egress.Among(c.env.Reach.Union(c.env.Once).Network)
	if c.env.Mode == boundary.Bypass {
		granted = func(boundary.Host) bool { return true }
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return tool.Result{}, err
	}
	req.Header.Set("User-Agent", "Keel")
	req.Header.Set("Accept", "text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5")
	resp, err := (&http.Client{Transport: c.dialer.Transport(granted)}).Do(req)
	if err != nil {
		return tool.Result{}, fetchError(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxPageBytes+1))
	if err != nil {
		return tool.Result{}, fetchError(err)
	}
	result := pageResult(ctx, resp, body[:min(len(body), maxPageBytes)])
	if err := ctx.Err(); err != nil {
		return tool.Result{}, fetchError(err)
	}
	if len(body) > maxPageBytes {
		result.Output = withNote(result.Output, "Only the first %d MiB of the page were read.", maxPageBytes>>20)
	}
	if resp.Request.Response != nil {
		result.Output = withNote(result.Output, "Redirected to %s", shorten(printable(resp.Request.URL.Redacted()), 1024))
	}
	if resp.StatusCode >= http.StatusBadRequest {
		result.Output, result.Failure = withNote(result.Output, "HTTP status %d.", resp.StatusCode), tool.Failed
	}
	return result, nil
}

func fetchError(err error) error {
	refusal, refused := errors.AsType[*egress.Refusal](err)
	if request, ok := errors.AsType[*url.Error](err); ok && refused {
		return tool.Errorf(tool.Failed, "%s was not fetched: %v.", shorten(printable(request.URL), 2048), refusal)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return tool.Errorf(tool.TimedOut, "The page did not arrive in time.")
	}
	return tool.Errorf(tool.Failed, "The fetch failed: %s.", shorten(plainOutput([]byte(err.Error())), 2048))
}

func pageResult(ctx context.Context, resp *http.Response, body []byte) tool.Result {
	sniffed := http.DetectContentType(body)
	contentType := cmp.Or(resp.Header.Get("Content-Type"), sniffed)
	switch {
	case isImage(body):
		result, err := imageResult("The page", body)
		if err != nil {
			return tool.Result{Output: err.Error(), Failure: tool.Failed}
		}
		return result
	case isBinary(body) || sniffed == "application/pdf":
		return tool.Result{Output: fmt.Sprintf("Not text (%s). Download it with a command.", sniffed)}
	}
	if encoding, _, certain := charset.DetermineEncoding(body, contentType); certain || !utf8.Valid(body) {
		body, _ = encoding.NewDecoder().Bytes(body) // decoders replace what they cannot read
	}
	body = bytes.TrimPrefix(body, utf8BOM)
	if mediaType, _, _ := mime.ParseMediaType(contentType); mediaType == "text/html" || mediaType == "application/xhtml+xml" {
		body = htmlText(ctx, body, resp.Request.URL)
	}
	text := cmp.Or(plainOutput(body), "[The page has no text.]")
	if len(text) <= maxShown {
		return tool.Result{Output: text}
	}
	return tool.Result{Output: head(text, maxShown), Full: []byte(head(text, tool.MaxKeptOutput))}
}
