package api

import (
	"context"
	"errors"
	"slices"

	"keel/internal/fault"
	"keel/internal/model"
	"keel/internal/model/catalog"
)

// Providers asks a model server about itself. Its failures are [*model.Error].
type Providers interface {
	List(ctx context.Context, c model.Connection) ([]model.Info, error)
	Test(ctx context.Context, c model.Connection, modelID string) error
}

// ModelList holds the models of a connection.
type ModelList struct {
	Models []model.Info `json:"models"`
	// DefaultModel is the listed model that the catalogue recommends, if there is one.
	DefaultModel string `json:"defaultModel,omitempty"`
}

func (a *API) listModels(ctx context.Context, caller *Call, p ConnectionRef) (ModelList, error) {
	c, err := a.Costs.ConnectionFor(ctx, p.ConnectionID, caller.User.ID)
	if err != nil {
		return ModelList{}, err
	}
	models, err := a.Providers.List(ctx, c)
	if failure, ok := errors.AsType[*model.Error](err); ok {
		err = fault.New(fault.Unavailable, "%s", failure.Message).With("failureClass", failure.Class)
	}
	return ModelList{models, recommendedAmong(models)}, err
}

// recommendedAmong goes by the ids alone, since a gateway serves a maker's models under any URL.
func recommendedAmong(models []model.Info) string {
	for _, maker := range makers {
		if id := catalog.Recommended(maker.ID); slices.ContainsFunc(models, func(m model.Info) bool { return m.ID == id }) {
			return id
		}
	}
	return ""
}

// TestConnectionParams names what to try.
type TestConnectionParams struct {
	ConnectionID string `json:"connectionId"`
	Model        string `json:"model,omitempty"`
}

// ConnectionTest is the outcome of trying a connection.
type ConnectionTest struct {
	OK           bool        `json:"ok"`
	FailureClass model.Class `json:"failureClass,omitempty"`
	Message      string      `json:"message,omitempty"`
}

func (a *API) testConnection(ctx context.Context, _ *Call, p TestConnectionParams) (ConnectionTest, error) {
	c, err := a.Accounts.Connection(ctx, p.ConnectionID)
	if err != nil {
		return ConnectionTest{}, err
	}
	err = a.Providers.Test(ctx, c, trim(p.Model))
	if failure, ok := errors.AsType[*model.Error](err); ok {
		return ConnectionTest{FailureClass: failure.Class, Message: failure.Message}, nil
	}
	return ConnectionTest{OK: true}, err
}
