package provider

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"

	"github.com/baton/baton/bindings/internal/backend/anthropic"
	"github.com/baton/baton/bindings/internal/backend/converse"
	"github.com/baton/baton/bindings/internal/backend/openai"
	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/cloud"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/internal/network"
	"github.com/baton/baton/bindings/llm"
)

// A route is one way to a model.
type route struct {
	endpoint wire.Endpoint
	// wireID is the id that the endpoint knows the model by, and version that of Anthropic's API.
	apiName, wireID, version string
	price                    *models.Price
	// regional says that its host does not exist in every region.
	regional bool
	// notice, if any, is for a person to read once the route has answered.
	notice string
	// otherwise is [cloud.Route.Otherwise].
	otherwise string
}

func (m *Model) connect(ctx context.Context) (err error) {
	client, header := network.Client(m.pool.Env), http.Header{}
	found := []cloud.Route{{API: m.API, BaseURL: m.BaseURL, ID: m.ID, Version: anthropic.First, KeyHint: m.keyHint}}
	switch {
	case m.Server.Cloud:
		found, err = cloud.Find(ctx, m.Model, m.pool.Env, client)
	case m.Official:
		found[0].Version = anthropic.Current
	case m.API == models.Anthropic && m.Key != "":
		// Many gateways read only this header.
		header.Set("X-Api-Key", m.Key)
	}
	if err != nil {
		return err
	}
	if m.Key != "" && !m.Server.Cloud {
		header.Set("Authorization", "Bearer "+m.Key)
	}
	maps.Copy(header, m.Header)
	for _, way := range found {
		base, err := url.Parse(way.BaseURL)
		if err != nil || base.Host == "" {
			return fmt.Errorf("its address must be a URL that starts with https://; %s", way.KeyHint)
		}
		m.routes = append(m.routes, route{
			endpoint: wire.Endpoint{Base: base, Header: header, Sign: way.Sign, Client: client},
			apiName:  way.API, wireID: way.ID, version: way.Version, price: m.PriceAs(way.ID), regional: way.Regional,
			notice: way.Notice, otherwise: way.Otherwise,
		})
	}
	m.route = m.routes[0]
	m.keyHint = found[0].KeyHint
	for _, parameter := range m.Server.Lacks {
		m.state.without = with(m.state.without, parameter)
	}
	m.state.use(m.route, m.apiName)
	return nil
}

// use makes the next requests go by a route, in one of its APIs.
func (s *modelState) use(way route, apiName string) {
	s.apiName = apiName
	switch apiName {
	case models.Anthropic:
		s.api = anthropic.New(way.endpoint, way.wireID, way.version)
	case models.Responses:
		s.api = openai.NewResponses(way.endpoint, way.wireID)
	case models.Converse:
		s.api = converse.New(way.endpoint, way.wireID, !s.without[llm.Streaming])
	default:
		s.api = openai.NewChat(way.endpoint, way.wireID)
	}
}

// changeRoute moves on from a route that does not serve the model, and reports whether the next request goes another way.
// A cloud does not say where it serves which model, and a refusal costs nothing.
func (m *Model) changeRoute(state *modelState, sentIn modelState, refusal *llm.Error) bool {
	switch {
	case !m.routes[sentIn.at].isWrong(refusal):
		return false
	case state.at != sentIn.at:
		return true
	// Once a route has answered, such a refusal is about something else.
	case state.at+1 == len(m.routes) || m.measured.Err() != nil:
		return false
	}
	if state.at == 0 {
		state.firstRefusal = refusal
	}
	state.at++
	state.use(m.routes[state.at], m.routes[state.at].apiName)
	return true
}

// isWrong reports whether a refusal shows that the route does not lead to the model. A host that is down may be back in a moment.
func (r route) isWrong(refusal *llm.Error) bool {
	if refusal.Cause == llm.Transient {
		return refusal.NoSuchHost && r.regional
	}
	return refusal.Cause == llm.UnknownModel || refusal.Parameter == llm.Route
}
