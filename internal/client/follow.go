package client

import (
	"context"
	"time"
)

// Follow keeps a mirror current until ctx is done, resuming where it left off after
// each lost socket. It gives up on a refusal, or on an outage that outlasts its
// patience. Online hears when the socket is lost and when it is back.
func (r *Remote) Follow(ctx context.Context, m *Mirror, online func(bool)) error {
	for resumed := false; ; resumed = true {
		var c *Client
		if err := r.Retry(ctx, func() (err error) { c, err = r.subscribe(ctx, m); return err }); err != nil {
			return err
		}
		if resumed {
			online(true)
		}
		r.whileAlive(ctx, c)
		c.Close()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		online(false)
	}
}

func (r *Remote) subscribe(ctx context.Context, m *Mirror) (*Client, error) {
	endpoint, err := r.Locate()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, max(r.Heartbeat, time.Minute))
	defer cancel()
	c, err := Dial(ctx, endpoint.URL, endpoint.Token, m.Notify)
	if err != nil {
		return nil, r.classify(endpoint, err)
	}
	if err := m.Subscribe(ctx, c); err != nil {
		c.Close()
		return nil, r.classify(endpoint, err)
	}
	return c, nil
}

// whileAlive pings, because a peer that vanished sends no close frame.
func (r *Remote) whileAlive(ctx context.Context, c *Client) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.Done():
			return
		case <-time.After(r.Heartbeat):
		}
		ping, cancel := context.WithTimeout(ctx, r.Heartbeat)
		err := c.Call(ping, "ping", struct{}{}, nil)
		cancel()
		if err != nil {
			return
		}
	}
}
