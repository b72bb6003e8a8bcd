// Package jetstream declares the connector for NATS JetStream.
package jetstream

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/millrace/millrace/connect/jetstream"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/connector/message"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

var serverKeys = []decl.Key{
	{
		Name: "url", Type: decl.URL, Required: true,
		Description: "Such as nats://user:password@host:4222; commas separate several.",
	},
	{Name: "credentials", Type: decl.String, Description: "The path of a .creds file."},
}

// Connector reads a stream, and publishes to a subject.
var Connector = step.Connector{
	Name: "jetstream", Description: "A JetStream stream.", SendsKeys: true,
	SourceKeys: slices.Concat(serverKeys, []decl.Key{
		{Name: "stream", Type: decl.String, Required: true, Description: "A stream that exists."},
		{Name: "subject", Type: decl.String, Description: "Read only these subjects."},
		{Name: "consumer", Type: decl.String, Description: "A durable consumer, through which the step shares the stream."},
	}, message.SubscriptionKeys),
	Source: parseSource,
	SinkKeys: slices.Concat(serverKeys, []decl.Key{
		{Name: "stream", Type: decl.String, Description: "If given, the stream that must store the subject."},
		{Name: "subject", Type: decl.String, Required: true, Description: "Where to publish."},
		message.FormatKey,
	}),
	Sink: parseSink,
}

type natsServer struct {
	url, credentials string
	hosts            []string // for messages, since url may hold a password
}

func readServer(p *step.Parser, n *yamlnode.Node) natsServer {
	s := natsServer{url: p.Filled(n, "url"), credentials: p.Text(n, "credentials")}
	for address := range strings.FieldsFuncSeq(s.url, func(r rune) bool { return r == ',' }) {
		address = strings.TrimSpace(address)
		if !strings.Contains(address, "://") {
			address = "nats://" + address
		}
		u, err := url.Parse(address)
		if err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") ||
			!slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) {
			p.Add(n.Get("url").Pos,
				"url must be like nats://user:password@host:4222, with signs in the password percent-encoded")
			break
		}
		s.hosts = append(s.hosts, u.Host)
	}
	if s.url != "" && strings.Trim(s.url, ", ") == "" {
		p.Add(n.Get("url").Pos, "url names no server")
	}
	return s
}

func (s natsServer) connect(j *pipeline.Job) (natsjs.JetStream, func(), error) {
	options := []nats.Option{
		nats.Name("millrace"), nats.Timeout(5 * time.Second),
		nats.MaxReconnects(-1), nats.ReconnectWait(500 * time.Millisecond),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { j.Say(err.Error(), true) }),
	}
	if s.credentials != "" {
		path, err := j.Env.Fence.Path(j.Env.Dir, s.credentials)
		if err != nil {
			return nil, nil, err
		}
		options = append(options, nats.UserCredentials(path))
	}
	at := strings.Join(s.hosts, ", ")
	conn, err := nats.Connect(s.url, options...)
	switch {
	case errors.Is(err, nats.ErrAuthorization):
		return nil, nil, policy.Permanent(
			fmt.Errorf("the NATS server at %s refused the user, password or credentials: %w", at, err))
	case err != nil:
		return nil, nil, fmt.Errorf("cannot connect to the NATS server at %s; check url and credentials: %w", at, err)
	}
	js, err := natsjs.New(conn)
	if err != nil {
		conn.Close()
	}
	return js, conn.Close, err
}

type jetstreamSource struct {
	natsServer
	message.Subscription
	stream, subject, consumer string
}

func parseSource(p *step.Parser, n *yamlnode.Node) pipeline.Source {
	s := &jetstreamSource{
		natsServer:   readServer(p, n),
		Subscription: message.ReadSubscription(p, n, "consumer"),
		stream:       p.Filled(n, "stream"), subject: p.Text(n, "subject"),
	}
	if s.SharedBy != "" {
		s.consumer = p.Filled(n, "consumer")
	}
	return s
}

func (s *jetstreamSource) Open(_ context.Context, j *pipeline.Job, use pipeline.Use) (pipeline.Input, error) {
	if err := s.Fit(j, use); err != nil {
		return nil, err
	}
	js, hangUp, err := s.connect(j)
	if err != nil {
		return nil, err
	}
	options := []jetstream.SourceOption{jetstream.Subject(s.subject)}
	if s.Latest {
		options = append(options, jetstream.StartAtLatest())
	}
	if s.StopAtEnd {
		options = append(options, jetstream.StopAtEnd())
	}
	in := &message.Input[jetstream.Message]{
		Source: jetstream.Ordered(js, s.stream, options...), HangUp: hangUp, AsText: s.AsText,
		Unwrap: func(m *jetstream.Message) ([]byte, int32, int64) { return m.Data, 0, int64(m.Sequence) },
		Origin: func(int32) string { return s.stream },
		Extend: func(values []batch.Value, m *jetstream.Message) []batch.Value {
			return append(values, batch.OfText(m.Subject), batch.OfInt(int64(m.Sequence)), batch.OfTime(m.Time.UTC()))
		},
	}
	if s.consumer != "" {
		in.Source = jetstream.Shared(js, s.stream, s.consumer, options...)
	}
	if s.Metadata {
		in.Extra = []string{"_subject", "_sequence", "_time"}
	}
	return in, nil
}

func parseSink(p *step.Parser, n *yamlnode.Node) pipeline.Sink {
	server, subject, name := readServer(p, n), p.Filled(n, "subject"), p.Text(n, "stream")
	connect := func(ctx context.Context, j *pipeline.Job) (stream.Sink[message.Outgoing], func(), error) {
		js, hangUp, err := server.connect(j)
		if err != nil {
			return nil, nil, err
		}
		// The sink itself explains a subject that no stream stores.
		if actual, err := js.StreamNameBySubject(ctx, subject); err == nil && name != "" && actual != name {
			hangUp()
			return nil, nil, policy.Permanent(fmt.Errorf("the subject %q is stored by the stream %q, not %q; "+
				"correct one of them", subject, actual, name))
		}
		return jetstream.Sink(js, subject, func(m message.Outgoing) (jetstream.Message, error) {
			return jetstream.Message{Data: m.Body}, nil
		}), hangUp, nil
	}
	return &message.Sink{AsText: message.IsText(p, n), Connect: connect}
}
