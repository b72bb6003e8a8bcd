package pipeline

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
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

var jetstreamConnector = connector{source: parseJetStreamSource, sink: parseJetStreamSink}

type natsServer struct {
	url, credentials string
	hosts            []string // for messages, since url may hold a password
}

func (p *parser) natsServer(n *yamlnode.Node, otherKeys ...string) natsServer {
	p.Map(n, "jetstream", slices.Concat([]string{"url", "credentials", "stream", "subject"}, otherKeys)...)
	s := natsServer{url: p.required(n, "jetstream", "url"), credentials: p.text(n, "credentials")}
	for address := range strings.FieldsFuncSeq(s.url, func(r rune) bool { return r == ',' }) {
		if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
			address = "nats://" + address
		}
		u, err := url.Parse(address)
		if err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) {
			p.Add(n.Get("url").Pos, "url must be like nats://user:password@host:4222, with signs in the password percent-encoded")
			break
		}
		s.hosts = append(s.hosts, u.Host)
	}
	if s.url != "" && strings.Trim(s.url, ", ") == "" {
		p.Add(n.Get("url").Pos, "url names no server")
	}
	return s
}

func (s natsServer) connect(j *job) (natsjs.JetStream, func(), error) {
	options := []nats.Option{
		nats.Name("millrace"), nats.Timeout(5 * time.Second), nats.MaxReconnects(-1), nats.ReconnectWait(500 * time.Millisecond),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { j.say(err.Error(), true) }),
	}
	if s.credentials != "" {
		path, err := j.env.Fence.Path(j.env.Dir, s.credentials)
		if err != nil {
			return nil, nil, err
		}
		options = append(options, nats.UserCredentials(path))
	}
	at := strings.Join(s.hosts, ", ")
	conn, err := nats.Connect(s.url, options...)
	switch {
	case errors.Is(err, nats.ErrAuthorization):
		return nil, nil, policy.Permanent(fmt.Errorf("the NATS server at %s refused the user, password or credentials: %w", at, err))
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
	subscription
	stream, subject, consumer string
}

func parseJetStreamSource(p *parser, n *yamlnode.Node) source {
	s := &jetstreamSource{
		natsServer:   p.natsServer(n, slices.Concat([]string{"consumer"}, brokerReadOptions)...),
		subscription: p.subscription(n, "consumer"),
		stream:       p.required(n, "jetstream", "stream"), subject: p.text(n, "subject"),
	}
	if s.sharedBy != "" {
		s.consumer = p.required(n, "jetstream", "consumer")
	}
	return s
}

func (s *jetstreamSource) open(_ context.Context, j *job, _ int) (input, error) {
	if err := s.fit(j, s); err != nil {
		return nil, err
	}
	js, hangUp, err := s.connect(j)
	if err != nil {
		return nil, err
	}
	options := []jetstream.SourceOption{jetstream.Subject(s.subject)}
	if s.latest {
		options = append(options, jetstream.StartAtLatest())
	}
	if s.stopAtEnd {
		options = append(options, jetstream.StopAtEnd())
	}
	in := &messageInput[jetstream.Message]{
		source: jetstream.Ordered(js, s.stream, options...), hangUp: hangUp, asText: s.asText,
		open:   func(m *jetstream.Message) ([]byte, int32, int64) { return m.Data, 0, int64(m.Sequence) },
		origin: func(int32) string { return s.stream },
		extend: func(values []batch.Value, m *jetstream.Message) []batch.Value {
			return append(values, batch.OfText(m.Subject), batch.OfInt(int64(m.Sequence)), batch.OfTime(m.Time.UTC()))
		},
	}
	if s.consumer != "" {
		in.source = jetstream.Shared(js, s.stream, s.consumer, options...)
	}
	if s.metadata {
		in.extra = []string{"_subject", "_sequence", "_time"}
	}
	return in, nil
}

func parseJetStreamSink(p *parser, n *yamlnode.Node) sink {
	server, subject, name := p.natsServer(n, "format"), p.required(n, "jetstream", "subject"), p.text(n, "stream")
	return &messageSink{asText: p.isText(n), connect: func(j *job) (stream.Sink[outgoing], func(), error) {
		js, hangUp, err := server.connect(j)
		if err != nil {
			return nil, nil, err
		}
		// The sink itself explains a subject that no stream stores.
		if actual, err := js.StreamNameBySubject(context.Background(), subject); err == nil && name != "" && actual != name {
			hangUp()
			return nil, nil, policy.Permanent(fmt.Errorf("the subject %q is stored by the stream %q, not %q; correct one of them", subject, actual, name))
		}
		return jetstream.Sink(js, subject, func(m outgoing) (jetstream.Message, error) { return jetstream.Message{Data: m.body}, nil }), hangUp, nil
	}}
}
