package model

import "time"

// Class groups provider failures by what a person can do about them.
type Class string

// The classes of provider failure.
const (
	Auth                Class = "auth"
	ProviderBilling     Class = "provider_billing"
	RateLimit           Class = "rate_limit"
	ContextOverflow     Class = "context_overflow"
	ProviderUnavailable Class = "provider_unavailable"
	Timeout             Class = "timeout"
	Network             Class = "network"
	// InvalidRequest is any other refusal, such as an unknown model.
	InvalidRequest Class = "invalid_request"
)

// Error is a provider failure.
type Error struct {
	Class Class
	// Message names the cause and says what to do. It never holds the API key.
	Message string
	// Cause is Message without the advice. It is set if the request may be retried.
	Cause string
	// RetryAfter is the wait that the provider asked for, if any.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }
