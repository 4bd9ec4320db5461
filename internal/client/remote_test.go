package client

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"keel/internal/fault"
)

func remoteOf(t *testing.T, handler http.HandlerFunc) *Remote {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	locate := func() (Endpoint, error) { return Endpoint{URL: server.URL}, nil }
	return &Remote{Locate: locate, Patience: time.Minute, Heartbeat: 10 * time.Millisecond}
}

func TestFollowResumesAfterAPeerGoesSilent(t *testing.T) {
	subscriptions := make(chan string, 2)
	var sockets atomic.Int32
	remote := remoteOf(t, func(w http.ResponseWriter, r *http.Request) {
		if sockets.Add(1) > 2 {
			http.Error(w, `{"code":"unauthenticated","message":"revoked"}`, http.StatusUnauthorized)
			return
		}
		conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
		if !assert.NoError(t, err) {
			return
		}
		defer conn.Close()
		_, request, _ := conn.ReadMessage()
		subscriptions <- string(request)
		for err = conn.WriteMessage(websocket.TextMessage, []byte(`{"id":1,"result":{"view":{"seq":7}}}`)); err == nil; {
			_, _, err = conn.ReadMessage()
		}
	})
	var states []bool
	err := remote.Follow(t.Context(), NewMirror("s"), func(online bool) { states = append(states, online) })
	require.True(t, fault.Is(err, fault.Unauthenticated), err)
	assert.Contains(t, <-subscriptions, `"afterSeq":0`)
	assert.Contains(t, <-subscriptions, `"afterSeq":7`)
	assert.Equal(t, []bool{false, true, false}, states)
}

func TestOnlyARepeatableCallOutlastsAnOutage(t *testing.T) {
	var requests atomic.Int32
	remote := remoteOf(t, func(w http.ResponseWriter, _ *http.Request) {
		switch requests.Add(1) {
		case 2:
			_, _ = w.Write([]byte(`{"id":1,"error":{"message":"stopping","data":{"code":"unavailable"}}}`))
		case 3:
			_, _ = w.Write([]byte(`{"id":1,"result":{}}`))
		default:
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	require.ErrorIs(t, remote.Call(t.Context(), "ping", nil, nil), ErrUnreachable)
	require.NoError(t, remote.Repeat(t.Context(), "ping", nil, nil))
	assert.EqualValues(t, 3, requests.Load())

	remote.Patience = time.Nanosecond
	assert.ErrorIs(t, remote.Repeat(t.Context(), "ping", nil, nil), ErrUnreachable)
}

func TestAServerThatNeverAnswersIsGivenUp(t *testing.T) {
	remote := remoteOf(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	remote.Patience = 10 * time.Millisecond
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	assert.ErrorIs(t, remote.Repeat(ctx, "ping", nil, nil), ErrUnreachable)
	assert.ErrorIs(t, remote.Download(ctx, "/export", io.Discard), ErrUnreachable)
	assert.NoError(t, ctx.Err())
}
