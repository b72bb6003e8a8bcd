// Package kafka declares the connector for Kafka.
package kafka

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
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/connector/message"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

var topicKeys = []decl.Key{
	{Name: "brokers", Type: decl.Names, Required: true, Description: "Addresses such as localhost:9092."},
	{Name: "topic", Type: decl.String, Required: true, Description: "A topic that exists."},
	{Name: "tls", Type: decl.Bool, Description: "Connect by TLS."},
	{Name: "auth", Type: decl.Map, Description: "How to sign in, by SASL.", Keys: []decl.Key{
		{
			Name: "type", Type: decl.String, Required: true,
			Choices: []string{"plain", "scram-sha-256", "scram-sha-512"}, Description: "The mechanism.",
		},
		{Name: "username", Type: decl.String, Required: true, Description: "The user."},
		{Name: "password", Type: decl.String, Required: true, Description: "The user's password."},
	}},
}

// Connector reads and writes a topic.
var Connector = step.Connector{
	Name: "kafka", Description: "A Kafka topic.",
	SourceKeys: slices.Concat(topicKeys, []decl.Key{
		{Name: "group", Type: decl.String, Description: "A consumer group, with which the step shares the topic."},
		{Name: "partitions", Description: "The numbers of those to read without a group; by default all."},
		{
			Name: "session_timeout", Type: decl.Duration,
			Description: "How soon a group gives a silent member's partitions to others.",
		},
		{Name: "tombstones", Type: decl.Bool, Description: "Make a tombstone a row with _key and _deleted."},
	}, message.SubscriptionKeys),
	Source: parseSource,
	SinkKeys: slices.Concat(topicKeys, []decl.Key{
		{Name: "key", Type: decl.String, Description: "The column that gives a message its key."},
		message.FormatKey,
	}),
	Sink: parseSink,
}

type kafkaTopic struct {
	name    string
	options []kgo.Opt
}

func readTopic(p *step.Parser, n *yamlnode.Node) kafkaTopic {
	given := n.Get("brokers")
	listed := strings.Join(p.Strings(given, "brokers"), ",")
	brokers := strings.FieldsFunc(listed, func(r rune) bool { return r == ',' || r == ' ' })
	switch {
	case given.Absent() || given.HasTemplate():
	case len(brokers) == 0:
		p.Add(given.Pos, "brokers needs at least one address, such as localhost:9092")
	case strings.ContainsAny(strings.Join(brokers, ""), "@/"):
		p.Add(given.Pos, "a broker is host:port, with no scheme or password; those go in tls and auth")
	}
	t := kafkaTopic{name: p.Filled(n, "topic"), options: []kgo.Opt{kgo.SeedBrokers(brokers...), kgo.ClientID("millrace")}}
	if p.Flag(n, "tls", false) {
		t.options = append(t.options, kgo.DialTLSConfig(new(tls.Config)))
	}
	if auth := n.Get("auth"); auth.Is(yamlnode.Map) {
		user, password := p.Filled(auth, "username"), p.Filled(auth, "password")
		switch p.Text(auth, "type") {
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
	message.Subscription
	group      string
	partitions []int32
	tombstones bool
}

func parseSource(p *step.Parser, n *yamlnode.Node) pipeline.Source {
	s := &kafkaSource{
		kafkaTopic:   readTopic(p, n),
		Subscription: message.ReadSubscription(p, n, "group"),
		tombstones:   p.Flag(n, "tombstones", false),
	}
	if s.SharedBy != "" {
		s.group = p.Filled(n, "group")
	}
	if given := n.Get("session_timeout"); !given.Absent() && s.SharedBy == "" {
		p.Add(given.Pos, "session_timeout is for a group; name one, or leave it out")
	} else if timeout := p.Duration(given, "session_timeout"); timeout > 0 {
		s.options = append(s.options, kgo.SessionTimeout(timeout), kgo.HeartbeatInterval(min(timeout/4, defaultHeartbeat)))
	}
	switch given := n.Get("partitions"); {
	case given.Absent():
	case s.SharedBy != "":
		p.Add(given.Pos, "a group assigns the partitions itself; give group or partitions, not both")
	case given.Is(yamlnode.List) && len(given.Items) == 0:
		p.Add(given.Pos, "partitions is empty; list their numbers, or leave it out to read all")
	case given.Text != "all":
		for _, item := range step.Entries(given) {
			s.partitions = append(s.partitions, int32(min(p.Count(item, "a partition", 0), math.MaxInt32)))
		}
	}
	return s
}

const defaultHeartbeat = 3 * time.Second

func (s *kafkaSource) Open(_ context.Context, j *pipeline.Job, use pipeline.Use) (pipeline.Input, error) {
	if err := s.Fit(j, use); err != nil {
		return nil, err
	}
	client, err := s.connect()
	if err != nil {
		return nil, err
	}
	var options []kafka.SourceOption
	if s.Latest {
		options = append(options, kafka.StartAtLatest())
	}
	if s.StopAtEnd {
		options = append(options, kafka.StopAtEnd())
	}
	if s.partitions != nil {
		options = append(options, kafka.Only(s.partitions...))
	}
	in := &message.Input[kafka.Message]{
		Source: kafka.Partitions(client, s.name, options...), HangUp: client.Close, AsText: s.AsText,
		Unwrap: func(m *kafka.Message) ([]byte, int32, int64) { return m.Value, m.Partition, m.Offset },
		Origin: func(partition int32) string { return fmt.Sprintf("%s/%d", s.name, partition) },
		Key:    func(m *kafka.Message) []byte { return m.Key },
		Extra:  s.extraColumns(), Extend: s.extend, Tombstones: s.tombstones,
	}
	if s.group != "" {
		in.Source = kafka.Group(client, s.name, s.group, options...)
	}
	return in, nil
}

func (s *kafkaSource) extraColumns() (names []string) {
	if s.Metadata || s.tombstones {
		names = append(names, "_key")
	}
	if s.Metadata {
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
		key = message.TextOrBase64(m.Key)
	}
	values = append(values, key)
	if s.Metadata {
		values = append(values, batch.OfInt(int64(m.Partition)), batch.OfInt(m.Offset), batch.OfTime(m.Time.UTC()))
	}
	if s.tombstones {
		values = append(values, batch.OfBool(message.IsTombstone(m.Key, m.Value)))
	}
	return values
}

func parseSink(p *step.Parser, n *yamlnode.Node) pipeline.Sink {
	t := readTopic(p, n)
	connect := func(context.Context, *pipeline.Job) (stream.Sink[message.Outgoing], func(), error) {
		client, err := t.connect()
		if err != nil {
			return nil, nil, err
		}
		return kafka.Sink(client, t.name, func(m message.Outgoing) (kafka.Message, error) {
			if len(m.Key) == 0 {
				m.Key = nil // an empty key would send all such rows to one partition
			}
			return kafka.Message{Key: m.Key, Value: m.Body}, nil
		}), client.Close, nil
	}
	return &message.Sink{Key: p.Text(n, "key"), AsText: message.IsText(p, n), Connect: connect}
}
