package api

import (
	"cmp"
	"context"
	"net/url"

	"keel/internal/model"
	"keel/internal/model/catalog"
)

// Offer is a connection that the server's environment has ready.
type Offer struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	API     model.API `json:"api"`
	BaseURL string    `json:"baseUrl"`
	// Variable is the environment variable that the offer comes from.
	Variable string `json:"variable"`
	// DefaultModel is absent where only the server can say which models it has.
	DefaultModel string `json:"defaultModel,omitempty"`

	key string
}

// OfferList holds the offers.
type OfferList struct {
	Offers []Offer `json:"offers"`
}

// makers lists the variables that each maker's own SDK reads, and its defaults.
var makers = []struct {
	Offer
	urlVariable string
	// compatible is the API that other servers imitate.
	compatible model.API
}{
	{
		Offer{ID: "anthropic", Name: "Anthropic", API: model.Anthropic, BaseURL: "https://api.anthropic.com", Variable: "ANTHROPIC_API_KEY"},
		"ANTHROPIC_BASE_URL", model.Anthropic,
	},
	{
		Offer{ID: "openai", Name: "OpenAI", API: model.OpenAIResponses, BaseURL: "https://api.openai.com/v1", Variable: "OPENAI_API_KEY"},
		"OPENAI_BASE_URL", model.OpenAIChat,
	},
}

// offers pairs each key with the URL that it was set for, and never with another.
func (a *API) offers() (offers []Offer) {
	for _, maker := range makers {
		offer := maker.Offer
		offer.key = trim(a.Getenv(offer.Variable))
		baseURL, err := cleanBaseURL(maker.urlVariable, cmp.Or(trim(a.Getenv(maker.urlVariable)), offer.BaseURL))
		switch {
		case err != nil:
			a.Log.Warn("no connection is offered", "error", err)
		case baseURL != offer.BaseURL:
			u, _ := url.Parse(baseURL) // It has just been parsed.
			offers = append(offers, Offer{
				ID: offer.ID, Name: u.Host, API: maker.compatible, BaseURL: baseURL, Variable: maker.urlVariable, key: offer.key,
			})
		case offer.key != "":
			offer.DefaultModel = catalog.Recommended(offer.ID)
			offers = append(offers, offer)
		}
	}
	return offers
}

func (a *API) offer(id string) (Offer, error) {
	for _, offer := range a.offers() {
		if offer.ID == id {
			return offer, nil
		}
	}
	return Offer{}, invalid("offer", "must be an id from connection.offers")
}

func (a *API) listOffers(context.Context, *Call, Empty) (OfferList, error) {
	return OfferList{a.offers()}, nil
}
