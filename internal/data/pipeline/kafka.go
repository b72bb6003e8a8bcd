package pipeline

import (
	"context"
	"crypto/tls"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/millrace/millrace/connect/kafka"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

var kafkaConnector = connector{source: parseKafkaSource, sink: parseKafkaSink}

type kafkaTopic struct {
	name    string
	options []kgo.Opt
}

func (p *parser) kafkaTopic(n *yamlnode.Node, otherKeys ...string) kafkaTopic {
	p.Map(n, "kafka", slices.Concat([]string{"brokers", "topic", "tls", "auth"}, otherKeys)...)
	given := p.Require(n, "kafka", "brokers")
	brokers := strings.FieldsFunc(strings.Join(p.Strings(given, "brokers"), ","), func(r rune) bool { return r == ',' || r == ' ' })
	switch {
	case given.Absent() || given.HasTemplate():
	case len(brokers) == 0:
		p.Add(given.Pos, "brokers needs at least one address, such as localhost:9092")
	case strings.ContainsAny(strings.Join(brokers, ""), "@/"):
		p.Add(given.Pos, "a broker is host:port, with no scheme or password; those go in tls and auth")
	}
	t := kafkaTopic{name: p.required(n, "kafka", "topic"), options: []kgo.Opt{kgo.SeedBrokers(brokers...), kgo.ClientID("millrace")}}
	if p.flag(n, "tls", false) {
		t.options = append(t.options, kgo.DialTLSConfig(new(tls.Config)))
	}
	if auth := n.Get("auth"); p.Map(auth, "auth", "type", "username", "password") {
		user, password := p.required(auth, "auth", "username"), p.required(auth, "auth", "password")
		switch p.Choice(p.Require(auth, "auth", "type"), "auth type", "plain", "scram-sha-256", "scram-sha-512") {
		case "plain":
			t.options = append(t.options, kgo.SASL(plain.Auth{User: user, Pass: password}.AsMechanism()))
		case "scram-sha-256":
			t.options = append(t.options, kgo.SASL(scram.Auth{User: user, Pass: password}.AsSha256Mechanism()))
		case "scram-sha-512":
			t.options = append(t.options, kgo.SASL(scram.Auth{User: user, Pass: password}.AsSha512Mechanism()))
		}
	}
	return t
}

func (t kafkaTopic) connect() (*kgo.Client, error) {
	client, err := kgo.NewClient(t.options...)
	if err != nil {
		return nil, policy.Permanent(fmt.Errorf("the Kafka brokers: %w", err))
	}
	return client, nil
}

type kafkaSource struct {
	kafkaTopic
	subscription
	group      string
	partitions []int32
	tombstones bool
}

func parseKafkaSource(p *parser, n *yamlnode.Node) source {
	s := &kafkaSource{
		kafkaTopic:   p.kafkaTopic(n, slices.Concat([]string{"group", "partitions", "session_timeout", "tombstones"}, brokerReadOptions)...),
		subscription: p.subscription(n, "group"),
		tombstones:   p.flag(n, "tombstones", false),
	}
	if s.sharedBy != "" {
		s.group = p.required(n, "kafka", "group")
	}
	if given := n.Get("session_timeout"); !given.Absent() && s.sharedBy == "" {
		p.Add(given.Pos, "session_timeout is for a group; name one, or leave it out")
	} else if timeout := p.Duration(given, "session_timeout"); timeout > 0 {
		s.options = append(s.options, kgo.SessionTimeout(timeout), kgo.HeartbeatInterval(min(timeout/4, defaultHeartbeat)))
	}
	switch given := n.Get("partitions"); {
	case given.Absent():
	case s.sharedBy != "":
		p.Add(given.Pos, "a group assigns the partitions itself; give group or partitions, not both")
	case given.Is(yamlnode.List) && len(given.Items) == 0:
		p.Add(given.Pos, "partitions is empty; list their numbers, or leave it out to read all")
	case given.Text != "all":
		for _, item := range entries(given) {
			s.partitions = append(s.partitions, int32(min(p.Count(item, "a partition", 0), math.MaxInt32)))
		}
	}
	return s
}

const defaultHeartbeat = 3 * time.Second

func (s *kafkaSource) open(_ context.Context, j *job, _ int) (input, error) {
	if err := s.fit(j, s); err != nil {
		return nil, err
	}
	client, err := s.connect()
	if err != nil {
		return nil, err
	}
	var options []kafka.SourceOption
	if s.latest {
		options = append(options, kafka.StartAtLatest())
	}
	if s.stopAtEnd {
		options = append(options, kafka.StopAtEnd())
	}
	if s.partitions != nil {
		options = append(options, kafka.Only(s.partitions...))
	}
	in := &messageInput[kafka.Message]{
		source: kafka.Partitions(client, s.name, options...), hangUp: client.Close, asText: s.asText,
		open:   func(m *kafka.Message) ([]byte, int32, int64) { return m.Value, m.Partition, m.Offset },
		origin: func(partition int32) string { return fmt.Sprintf("%s/%d", s.name, partition) },
		key:    func(m *kafka.Message) []byte { return m.Key },
		extra:  s.extraColumns(), extend: s.extend, tombstones: s.tombstones,
	}
	if s.group != "" {
		in.source = kafka.Group(client, s.name, s.group, options...)
	}
	return in, nil
}

func (s *kafkaSource) extraColumns() (names []string) {
	if s.metadata || s.tombstones {
		names = append(names, "_key")
	}
	if s.metadata {
		names = append(names, "_partition", "_offset", "_time")
	}
	if s.tombstones {
		names = append(names, "_deleted")
	}
	return names
}

// extend appends the values of the extraColumns, if there are any.
func (s *kafkaSource) extend(values []batch.Value, m *kafka.Message) []batch.Value {
	var key batch.Value
	if m.Key != nil {
		key = textOrBase64(m.Key)
	}
	values = append(values, key)
	if s.metadata {
		values = append(values, batch.OfInt(int64(m.Partition)), batch.OfInt(m.Offset), batch.OfTime(m.Time.UTC()))
	}
	if s.tombstones {
		values = append(values, batch.OfBool(isTombstone(m.Key, m.Value)))
	}
	return values
}

func parseKafkaSink(p *parser, n *yamlnode.Node) sink {
	t := p.kafkaTopic(n, "key", "format")
	return &messageSink{key: p.text(n, "key"), asText: p.isText(n), connect: func(*job) (stream.Sink[outgoing], func(), error) {
		client, err := t.connect()
		if err != nil {
			return nil, nil, err
		}
		return kafka.Sink(client, t.name, func(m outgoing) (kafka.Message, error) {
			if len(m.key) == 0 {
				m.key = nil // an empty key would send all such rows to one partition
			}
			return kafka.Message{Key: m.key, Value: m.body}, nil
		}), client.Close, nil
	}}
}
