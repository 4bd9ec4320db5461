package provider_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"keel/internal/model"
	"keel/internal/model/provider"
	"keel/internal/model/scripted"
)

var atOnce = provider.WithBackoff(0, 0, 0, 0)

func TestHTTPErrorsAreClassedAndOnlyPassingOnesRetried(t *testing.T) {
	for _, tc := range []struct {
		status  int
		body    string
		class   model.Class
		says    string
		retries int
	}{
		{401, `{"error":{"message":"who?"}}`, model.Auth, "(HTTP 401): who. An admin can", 0},
		{400, `[{"error":{"code":400,"message":"API key not valid."}}]`, model.Auth, "API key not valid", 0},
		{402, `{"error":{"message":"Insufficient Balance"}}`, model.ProviderBilling, "Add credit", 0},
		{400, `{"type":"error","error":{"message":"Your credit balance is too low"}}`, model.ProviderBilling, "too low", 0},
		{429, `{"error":{"code":"insufficient_quota","message":"no quota"}}`, model.ProviderBilling, "no quota", 0},
		{429, `{"error":{"message":"Slow down, or reduce the context length"}}`, model.RateLimit, "Wait a little", 4},
		{400, `{"error":{"message":"prompt is too long: 210000 tokens > 200000 maximum"}}`, model.ContextOverflow, "larger window", 0},
		{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"context_length_exceeded"}}}`, model.ContextOverflow, "context_length", 0},
		{500, `{"error":{"message":"the request exceeds the available context size"}}`, model.ContextOverflow, "context size", 0},
		{413, `<html>big</html>`, model.ContextOverflow, "Request Entity Too Large", 0},
		{404, `{"error":"model 'x' not found"}`, model.InvalidRequest, "model 'x' not found. Check the model's name", 0},
		{422, `{"detail":"bad\n\u001b[2Jfield"}`, model.InvalidRequest, "bad [2Jfield", 0},
		{529, `{"error":{"type":"overloaded_error","message":"Overloaded"}}`, model.ProviderUnavailable, "Overloaded", 4},
		{502, strings.Repeat("é", 100_000), model.ProviderUnavailable, "é…", 4},
		{504, ``, model.Timeout, "Gateway Timeout", 1},
	} {
		r := newRig(t, model.OpenAIChat, answering(tc.status, tc.body), atOnce)
		failure := r.fail(ask())
		assert.Equal(t, tc.class, failure.Class, failure.Message)
		assert.Contains(t, failure.Message, tc.says)
		assert.Less(t, len(failure.Message), 1000)
		assert.Len(t, r.heard.retries, tc.retries, failure.Message)
	}
}

func TestRetriesVoidTheDeltasAndHonourRetryAfter(t *testing.T) {
	onEveryAPI(t, func(t *testing.T, api model.API) {
		r := newRig(t, api, scripted.New(scripted.Sequence(
			scripted.Reply{Error: &scripted.Failure{Status: 429, RetryAfter: 20 * time.Millisecond}},
			scripted.Reply{Text: []string{"lost"}, Cut: true},
			scripted.Reply{Thinking: []string{"lost"}, Error: &scripted.Failure{Code: "overloaded_error"}},
			scripted.Reply{Calls: thinkingAndCalls.Calls, Unfinished: true},
			scripted.Say("kept"),
		)), atOnce)
		assert.Equal(t, []string{"text: kept"}, outline(r.succeed(ask())))
		assert.Equal(t, []retry{
			{1, 20 * time.Millisecond, model.RateLimit}, {2, 0, model.Network}, {3, 0, model.ProviderUnavailable}, {4, 0, model.Network},
		}, r.heard.retries)
	})
}

func TestALongRetryAfterFailsAtOnceAndSaysHowLong(t *testing.T) {
	for _, wait := range []string{"3600", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat), "1e300"} {
		r := newRig(t, model.Anthropic, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", wait)
			w.WriteHeader(http.StatusTooManyRequests)
		}), atOnce)
		failure := r.fail(ask())
		assert.Greater(t, failure.RetryAfter, 30*time.Minute)
		assert.Contains(t, failure.Message, "asks for a wait")
		assert.Empty(t, r.heard.retries)
	}
}

func TestAServerThatHangsUpIsANetworkError(t *testing.T) {
	r := newRig(t, model.OpenAIChat, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), atOnce)
	r.conn.BaseURL += "?token=hidden"
	failure := r.fail(ask())
	assert.Equal(t, model.Network, failure.Class)
	assert.NotContains(t, failure.Message, "hidden")
	assert.Len(t, r.heard.retries, 4)
}

func TestTheWatchdogEndsASilenceAndRetriesOnce(t *testing.T) {
	never := make(chan struct{})
	onEveryAPI(t, func(t *testing.T, api model.API) {
		mute := newRig(t, api, scripted.New(func(req *scripted.Request) scripted.Reply {
			<-req.Context.Done()
			return scripted.Reply{}
		}), atOnce)
		mute.conn.FirstByteTimeoutMs = 20
		stalled := newRig(t, api, scripted.New(scripted.Always(scripted.Reply{Text: []string{"a", "b"}, Hold: never, HoldAfter: 1})), atOnce)
		stalled.conn.IdleTimeoutMs = 20
		for _, r := range []*rig{mute, stalled} {
			assert.Equal(t, model.Timeout, r.fail(ask()).Class)
			assert.Len(t, r.heard.retries, 1)
		}
	})
}

// onHearing is a sink that calls a function at each delta or retry.
type onHearing func()

func (c onHearing) Delta(int, model.PartKind, string)      { c() }
func (c onHearing) Retry(int, time.Duration, *model.Error) { c() }

func TestStoppingEndsAStreamOrAWaitWithTheContextsError(t *testing.T) {
	for _, reply := range []scripted.Reply{{Text: []string{"a"}, Hold: make(chan struct{}), HoldAfter: 1}, scripted.Fail(503, "busy")} {
		r := newRig(t, model.OpenAIChat, scripted.New(scripted.Always(reply)), provider.WithBackoff(time.Hour), provider.WithDemo(scripted.Always(reply)))
		for _, baseURL := range []string{r.conn.BaseURL, scripted.DemoBaseURL} {
			r.conn.BaseURL = baseURL
			adapter, err := r.providers.Adapter(r.conn)
			require.NoError(t, err)
			ctx, cancel := context.WithCancel(t.Context())
			_, err = adapter.Stream(ctx, ask(), onHearing(cancel))
			assert.Equal(t, context.Canceled, err)
		}
	}
}

const secret = "sk-test-0123456789abcdef"

func TestAKeyIsSentTrimmedAndAppearsInNoError(t *testing.T) {
	onEveryAPI(t, func(t *testing.T, api model.API) {
		fake := scripted.New(scripted.Script)
		fake.Key = "the right key"
		r := newRig(t, api, fake)
		r.conn.APIKey = " the right key\r\n"
		require.NoError(t, r.providers.Test(t.Context(), r.conn, scripted.ModelID))

		for _, key := range []string{secret, secret + "\nmore"} {
			r.conn.APIKey = key
			for _, modelID := range []string{"", scripted.ModelID} {
				var failure *model.Error
				require.ErrorAs(t, r.providers.Test(t.Context(), r.conn, modelID), &failure)
				assert.Equal(t, model.Auth, failure.Class)
				assert.NotContains(t, failure.Message, secret)
			}
		}
	})
}

func TestNothingComesFromTheEnvironment(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"} {
		t.Setenv(name, secret)
	}
	onEveryAPI(t, func(t *testing.T, api model.API) {
		fake := scripted.New(scripted.Script)
		newRig(t, api, fake).succeed(ask())
		for name, values := range fake.Requests()[0].Header {
			assert.NotContains(t, []string{"Authorization", "X-Api-Key"}, name)
			assert.NotContains(t, values[0], secret)
		}
	})
}

func TestARedirectIsFollowedOnlyOnTheSameServer(t *testing.T) {
	onEveryAPI(t, func(t *testing.T, api model.API) {
		elsewhere := &spy{next: scripted.New(scripted.Script)}
		other := httptest.NewServer(elsewhere)
		defer other.Close()
		redirecting := func(to string) *rig {
			mux := http.NewServeMux()
			mux.Handle("/moved/", scripted.New(scripted.Script))
			mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
				http.Redirect(w, r, to+r.URL.Path, http.StatusTemporaryRedirect)
			})
			r := newRig(t, api, mux)
			r.conn.APIKey = secret
			return r
		}
		redirecting("/moved").succeed(ask())
		assert.Contains(t, redirecting(other.URL).fail(ask()).Message, "redirects to "+other.URL)
		assert.Empty(t, elsewhere.asked())
	})
}

func TestABaseURLIsTakenAsPeopleTypeIt(t *testing.T) {
	for api, tails := range map[model.API]map[string]string{
		model.OpenAIChat:      {"/v1/ ": "/v1/chat/completions", "/v1/chat/completions": "/v1/chat/completions", "": "/chat/completions", "/a?v=1": "/a/chat/completions?v=1"},
		model.OpenAIResponses: {"/v1/responses": "/v1/responses"},
		model.Anthropic:       {"/": "/v1/messages", "/v1": "/v1/messages", "/a/v1/messages": "/a/v1/messages", "/a%2Fb": "/a%2Fb/v1/messages"},
	} {
		for tail, want := range tails {
			server := &spy{next: scripted.New(scripted.Script)}
			r := newRig(t, api, server)
			r.conn.BaseURL = " " + strings.TrimSuffix(r.conn.BaseURL, "/v1") + tail
			r.succeed(ask())
			assert.Equal(t, []string{want}, server.asked())
		}
	}
	for _, conn := range []model.Connection{{API: "other"}, {API: model.OpenAIChat, BaseURL: "localhost:1"}, {API: model.Anthropic, BaseURL: "file:///a"}} {
		_, err := provider.New().Adapter(conn)
		assert.IsType(t, &model.Error{}, err)
	}
}

func TestParallelStreamsReuseTheirConnections(t *testing.T) {
	const streams = 200
	onEveryAPI(t, func(t *testing.T, api model.API) {
		var dialled atomic.Int64
		var arrived sync.WaitGroup
		srv := httptest.NewUnstartedServer(scripted.New(func(*scripted.Request) scripted.Reply {
			arrived.Done()
			arrived.Wait()
			return scripted.Say("Hi")
		}))
		srv.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context { dialled.Add(1); return ctx }
		srv.Start()
		defer srv.Close()
		providers, req := provider.New(), ask()
		defer providers.Close()
		for range 2 {
			arrived.Add(streams)
			var runs sync.WaitGroup
			for range streams {
				runs.Go(func() {
					adapter, _ := providers.Adapter(scripted.Connection(api, srv.URL))
					_, err := adapter.Stream(t.Context(), req, onHearing(func() {}))
					assert.NoError(t, err)
				})
			}
			runs.Wait()
		}
		assert.Less(t, dialled.Load(), int64(streams*3/2))
	})
}

// picky refuses, with the given error, any request that holds the given text.
func picky(text string, status int, refusal string) *spy {
	fake := scripted.New(scripted.Steps(thinkingAndCalls))
	s := &spy{}
	s.next = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(s.last(), text) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, refusal)
			return
		}
		fake.ServeHTTP(w, r)
	})
	return s
}

func TestARefusedParameterIsGivenUpAndRemembered(t *testing.T) {
	for _, tc := range []struct {
		api                    model.API
		sent, refusal, instead string
	}{
		{model.OpenAIChat, `"max_tokens"`, `{"error":{"message":"'max_tokens' is not supported. Use 'max_completion_tokens'."}}`, `"max_completion_tokens":9000`},
		{model.OpenAIChat, `stream_options`, `{"message":{"detail":[{"type":"extra_forbidden","loc":["body","stream_options"]}]}}`, `"reasoning_effort":"low"`},
		{model.OpenAIChat, `reasoning_effort`, `{"error":"Model m does not support parameter reasoningEffort."}`, `"max_tokens":9000`},
		{model.OpenAIChat, `reasoning_effort`, `{"error":{"message":"\"m\" does not support thinking"}}`, `"max_tokens":9000`},
		{model.OpenAIChat, `reasoning_effort`, `{"error":{"message":"think value \"low\" is not supported for this model"}}`, `"max_tokens":9000`},
		{model.OpenAIResponses, `"summary":"auto"`, `{"error":{"message":"Verify your organization.","param":"reasoning.summary"}}`, `"effort":"low"`},
		{model.Anthropic, `"adaptive"`, `{"error":{"message":"adaptive thinking is not supported on this model"}}`, `"budget_tokens":2048`},
	} {
		server := picky(tc.sent, http.StatusBadRequest, tc.refusal)
		r := newRig(t, tc.api, server)
		req := ask()
		req.Effort, req.Model = model.EffortLow, model.Info{ID: "claude-unheard-of", MaxOutputTokens: 9000}
		r.succeed(req)
		r.succeed(req)
		assert.Len(t, server.asked(), 3)
		assert.Contains(t, server.last(), tc.instead)
	}
}

func TestRefusedReasoningOrImagesDoNotStrandASession(t *testing.T) {
	for _, tc := range []struct {
		api           model.API
		status        int
		sent, refusal string
	}{
		{model.Anthropic, 400, `"signature"`, "Invalid `signature` in `thinking` block"},
		{model.OpenAIResponses, 400, `"encrypted_content"`, `{"error":{"code":"invalid_encrypted_content"}}`},
		{model.OpenAIChat, 400, `"reasoning"`, "property 'reasoning' is unsupported"},
		{model.OpenAIChat, 500, `image_url`, "image input is not supported"},
		{model.Anthropic, 400, `"image"`, "Could not process image"},
		{model.Anthropic, 400, `"signature"`, "`thinking` blocks in the latest assistant message cannot be modified"},
		{model.OpenAIResponses, 400, `"encrypted_content"`, "Item 'rs_1' of type 'reasoning' was provided without its required following item."},
		{model.OpenAIChat, 400, `"reasoning"`, `{"error":{"message":"Provider returned error","metadata":{"raw":"Corrupted thought signature."}}}`},
		{model.OpenAIChat, 400, `image_url`, "some/model is not a multimodal model"},
		{model.OpenAIChat, 400, `image_url`, "messages[4].content must be a string"},
	} {
		server := picky(tc.sent, tc.status, tc.refusal)
		r := newRig(t, tc.api, server)
		parts := r.succeed(ask()).Parts
		req := ask(user("Hello"), r.step(scripted.ModelID, parts...), answers(parts, "ok", picture))
		r.succeed(req)
		r.succeed(req)
		assert.Len(t, server.asked(), 5, "other sessions of the model must not lose theirs")
	}
}

func TestRefusingOneEffortLeavesTheOthers(t *testing.T) {
	server := picky(`"reasoning_effort":"low"`, http.StatusBadRequest, "reasoning_effort does not support 'low' with this model")
	r, req := newRig(t, model.OpenAIChat, server), ask()
	for _, req.Effort = range []model.Effort{model.EffortLow, model.EffortHigh} {
		r.succeed(req)
	}
	assert.Contains(t, server.last(), `"reasoning_effort":"high"`)
}

func TestARefusedSignatureCostsNoEffort(t *testing.T) {
	server := picky(`"reasoning"`, http.StatusBadRequest, "Invalid `signature` in `thinking` block")
	r := newRig(t, model.OpenAIChat, server)
	parts := r.succeed(ask()).Parts
	req := ask(user("Hello"), r.step(scripted.ModelID, parts...), answers(parts, "ok"))
	req.Effort = model.EffortHigh
	r.succeed(req)
	assert.Contains(t, server.last(), `"reasoning_effort":"high"`)
}

func TestMessagesInARowNeedNoContentArray(t *testing.T) {
	server := picky(`"content":[`, http.StatusBadRequest, "messages[1].content must be a string")
	newRig(t, model.OpenAIChat, server).succeed(ask(user("One"), user("Two")))
	assert.Contains(t, server.last(), `"One\n\nTwo"`)
}
