package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// This file has notices as updates of an agent's resource, which is how clients from firstWithoutSessions on get them.

const (
	agentURIs = "millrace://agents/"
	// noticeKey holds the notice in an update, which by itself says only that something has changed.
	noticeKey = "millrace/notice"
)

func agentAt(uri string) (string, error) {
	escaped, isAgent := strings.CutPrefix(uri, agentURIs)
	agent, err := url.PathUnescape(escaped)
	if !isAgent || err != nil || agent == "" {
		return "", fmt.Errorf("%.200q names no agent; write %sNAME, with your agent_id percent-encoded", uri, agentURIs)
	}
	return agent, nil
}

func (s *Server) addAgentResource() {
	s.protocol.AddResourceTemplate(&mcp.ResourceTemplate{
		URITemplate: agentURIs + "{agent_id}", Name: "agent", MIMEType: "application/json",
		Description: "An agent's latest runs. Subscribe to it to be told when one ends, needs a decision or sends a message.",
	}, s.readAgent)
}

func (s *Server) readAgent(ctx context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	agent, err := agentAt(req.Params.URI)
	if err != nil {
		return nil, err
	}
	q := query{call: &call{Server: s}, limit: usualLimit}
	q.filter.Params = yamlnode.FromValue(map[string]any{"agent_id": agent}, yamlnode.Pos{})
	runs, _, err := listRuns(ctx, q)
	if err != nil {
		return nil, err
	}
	listed := encode(map[string]any{"workflows": runs})
	contents := &mcp.ResourceContents{URI: req.Params.URI, MIMEType: "application/json", Text: string(listed)}
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{contents}}, nil
}

// offerSubscriptions keeps them from clients with sessions, which are sent the log instead.
func offerSubscriptions(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if method == "resources/subscribe" {
			return nil, errors.New("subscriptions need protocol " + firstWithoutSessions + "; this client is sent notifications/message instead")
		}
		result, err := next(ctx, method, req)
		if initialized, ok := result.(*mcp.InitializeResult); ok && err == nil {
			initialized.Capabilities.Resources.Subscribe = false
		}
		return result, err
	}
}

// checkSubscription accepts the resources that never change too, since some clients subscribe to all that they read.
func checkSubscription(_ context.Context, req *mcp.SubscribeRequest) error {
	if !strings.HasPrefix(req.Params.URI, agentURIs) {
		return nil
	}
	_, err := agentAt(req.Params.URI)
	return err
}

// serveSubscriptions begins each at its acknowledgement, which must come first and alone shows the subscription's id.
func (s *Server) serveSubscriptions(send mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		acknowledged, ok := req.GetParams().(*mcp.SubscriptionsAcknowledgedParams)
		if !ok {
			return send(ctx, method, req)
		}
		sent := make(chan struct{})
		defer close(sent)
		id := acknowledged.Meta[mcp.MetaKeySubscriptionID]
		for _, uri := range acknowledged.Notifications.ResourceSubscriptions {
			agent, err := agentAt(uri)
			if err != nil {
				continue
			}
			s.listen(ctx, nil, func(n notice) {
				<-sent
				// The SDK's ResourceUpdated would have every subscriber wait for the slowest.
				update := &mcp.ServerRequest[*mcp.ResourceUpdatedNotificationParams]{
					Session: req.GetSession().(*mcp.ServerSession),
					Params: &mcp.ResourceUpdatedNotificationParams{
						URI: uri, Meta: mcp.Meta{mcp.MetaKeySubscriptionID: id, noticeKey: encode(n)},
					},
				}
				_, _ = send(ctx, "notifications/resources/updated", update) // a client that has gone ends ctx
			}).adopt(agent)
		}
		return send(ctx, method, req)
	}
}
