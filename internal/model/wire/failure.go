package wire

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"keel/internal/model"
)

// Failure is what went wrong in one exchange, before it is put into words for a person.
type Failure struct {
	// Class is worked out from the other fields if it is empty.
	Class model.Class
	// Status is the HTTP status, or the one that an error within a stream names.
	Status int
	// Code holds the provider's machine-readable names for the error.
	Code string
	// Detail is in the provider's words, and may hold the key.
	Detail string

	retryAfter time.Duration
	// final marks a failure that would only repeat, although its class may pass.
	final bool
}

func (f *Failure) Error() string { return f.Detail }

// Broken is the failure of a server that answered with something other than a whole response.
func Broken(detail string) *Failure {
	return &Failure{Class: model.ProviderUnavailable, Detail: detail}
}

// ParseFailure reads an error in any of the shapes that servers use: an object
// with a message, a string, or either within "error", "detail" or an array.
func ParseFailure(data []byte) *Failure {
	f := &Failure{}
	f.read(data, 0)
	f.Detail = cmp.Or(f.Detail, strings.TrimSpace(string(data)))
	return f
}

func (f *Failure) read(data jsontext.Value, depth int) {
	var text string
	var list []jsontext.Value
	var object struct {
		Error      jsontext.Value `json:"error"`
		Detail     jsontext.Value `json:"detail"`
		Message    Loose          `json:"message"`
		Type       Loose          `json:"type"`
		Code       Loose          `json:"code"`
		Status     Loose          `json:"status"`
		StatusCode Loose          `json:"status_code"`
		Param      Loose          `json:"param"`
		Metadata   struct {
			Raw Loose `json:"raw"` // OpenRouter: the upstream provider's own error
		} `json:"metadata"`
	}
	switch {
	case depth > 3 || !Present(data):
	case Unmarshal(data, &text) == nil:
		f.Detail = cmp.Or(f.Detail, text)
	case Unmarshal(data, &list) == nil && len(list) > 0:
		f.read(list[0], depth+1)
	case Unmarshal(data, &object) == nil:
		f.Detail = cmp.Or(strings.TrimSpace(string(object.Message+" "+object.Metadata.Raw)), f.Detail)
		for _, code := range []Loose{object.Type, object.Code, object.Status, object.StatusCode, object.Param} {
			if status, err := strconv.Atoi(string(code)); err == nil && status >= 400 && status < 600 {
				f.Status = status
			} else if code != "" {
				f.Code += " " + string(code)
			}
		}
		f.read(object.Error, depth+1)
		f.read(object.Detail, depth+1)
	}
}

// Providers agree on few statuses: an empty account is a 400, 402, 403 or 429,
// and a long prompt a 400, 413 or 500. Their words tell more.
var (
	saysBilling = regexp.MustCompile(`(?i)insufficient[_ ](quota|balance|credits|funds)|billing_(error|hard_limit|not_active)|` +
		`credit balance|(out of|more|available|any) credits|spend(ing)? limit|specified (workspace )?api usage limits`)
	saysOverflow = regexp.MustCompile(`(?i)context[_ ](length|window|size|limit)|(prompt|input) (is )?too long|request_too_large|` +
		`maximum (prompt|model) length|reduce the length of the messages|input token count.*exceeds|exceeded model token limit`)
	saysRateLimit = regexp.MustCompile(`(?i)rate[_ ]?limit|too[_ ]many[_ ]requests|resource_exhausted`)
	saysAuth      = regexp.MustCompile(`(?i)authentication_error|permission_error|(invalid|incorrect)[_ ](x-)?api[_ -]key|api key not valid|valid api key`)
	saysInvalid   = regexp.MustCompile(`(?i)invalid|not_found|unsupported|bad_?request|content_filter|policy`)
)

func (f *Failure) class() model.Class {
	words := f.Code + " " + f.Detail[:min(len(f.Detail), 4096)]
	switch {
	case f.Class != "":
		return f.Class
	case f.Status == http.StatusPaymentRequired || saysBilling.MatchString(words):
		return model.ProviderBilling
	case f.Status == http.StatusTooManyRequests:
		return model.RateLimit
	case f.Status == http.StatusUnauthorized || f.Status == http.StatusForbidden || saysAuth.MatchString(words):
		return model.Auth
	case f.Status == http.StatusRequestEntityTooLarge || saysOverflow.MatchString(words):
		return model.ContextOverflow
	case saysRateLimit.MatchString(words):
		return model.RateLimit
	case f.Status == http.StatusRequestTimeout || f.Status == http.StatusGatewayTimeout || strings.Contains(f.Code, "timeout"):
		return model.Timeout
	case f.Status >= 500 || f.Status == http.StatusConflict || f.Status == 0 && !saysInvalid.MatchString(f.Code):
		return model.ProviderUnavailable
	default:
		return model.InvalidRequest
	}
}

// A remedy must suit a failed turn and a failed test of a connection alike.
var wording = map[model.Class]struct{ cause, remedy string }{
	model.Auth:                {"%s refused the API key", "An admin can check the connection's key and what it may use."},
	model.ProviderBilling:     {"%s has no credit or quota left", "Add credit with the provider, or choose another connection."},
	model.RateLimit:           {"%s is limiting requests", "Wait a little and try again, or choose another model."},
	model.ContextOverflow:     {"%s cannot fit this conversation in the model's context", "Start a new session, branch from an earlier turn, or choose a model with a larger window."},
	model.ProviderUnavailable: {"%s failed to answer", "Try again in a moment, or choose another connection."},
	model.Timeout:             {"%s took too long", "Try again. If the model is just slow, an admin can raise the connection's timeouts."},
	model.Network:             {"The connection to %s failed", "Try again. If it keeps failing, check the base URL, and that the server is running and that Keel can reach it."},
	model.InvalidRequest:      {"%s refused the request", "Check the model's name, and the connection's API and base URL."},
}

const maxDetail = 600

// explain puts a failure into words, without the key.
func (e *Endpoint) explain(f *Failure) *model.Error {
	class := f.class()
	detail := f.Detail
	if e.key != "" {
		detail = strings.ReplaceAll(detail, e.key, "[key]")
	}
	if len(detail) > maxDetail {
		detail = detail[:maxDetail] + "…"
	}
	detail = strings.Join(strings.Fields(strings.ToValidUTF8(strings.Map(printable, detail), "")), " ")

	message := fmt.Sprintf(wording[class].cause, cmp.Or(e.conn.Name, e.base.Host))
	if f.Status != 0 {
		message += " (HTTP " + strconv.Itoa(f.Status) + ")"
	}
	if detail != "" {
		message += ": " + strings.TrimRight(detail, ".?!")
	}
	if f.retryAfter >= time.Second {
		message += ". It asks for a wait of " + f.retryAfter.Round(time.Second).String()
	}
	return &model.Error{Class: class, Cause: message + ".", Message: message + ". " + wording[class].remedy, RetryAfter: f.retryAfter}
}

func printable(r rune) rune {
	if strconv.IsPrint(r) {
		return r
	}
	return ' '
}

// retryAfter reads the wait that a response asks for: in milliseconds, in seconds or until a date.
func retryAfter(h http.Header) time.Duration {
	const longest = 365 * 24 * time.Hour
	scaled := func(n float64, unit time.Duration) time.Duration {
		return time.Duration(min(n*float64(unit), float64(longest)))
	}
	if ms, err := strconv.ParseFloat(h.Get("Retry-After-Ms"), 64); err == nil && ms > 0 {
		return scaled(ms, time.Millisecond)
	}
	if s, err := strconv.ParseFloat(h.Get("Retry-After"), 64); err == nil && s > 0 {
		return scaled(s, time.Second)
	}
	if date, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return min(max(time.Until(date), 0), longest)
	}
	return 0
}
