package step_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

func fakeKafka(t *testing.T, opts ...kfake.Opt) string {
	cluster := kfake.MustCluster(append(opts, kfake.NumBrokers(1))...)
	t.Cleanup(cluster.Close)
	return cluster.ListenAddrs()[0]
}

// A queue is a topic or a stream, as a file names it.
type queue struct {
	connector, settings string
	sharing             string // the option that makes a reader one of several
	publish             func(bodies ...string)
}

func (q queue) with(options string) string {
	return fmt.Sprintf("{%s: {%s, %s}}", q.connector, q.settings, options)
}

func kafkaQueue(topic *testserver.Topic) queue {
	return queue{"kafka", fmt.Sprintf("brokers: %q, topic: %s", topic.Broker, topic.Name), "group", func(bodies ...string) {
		for _, body := range bodies {
			topic.Produce(kgo.StringRecord(body))
		}
	}}
}

func jetstreamQueue(s *testserver.Stream) queue {
	return queue{"jetstream", fmt.Sprintf("url: %q, stream: %s, subject: %[2]s.a", s.URL, s.Name), "consumer", func(bodies ...string) { s.Publish("a", bodies...) }}
}

func onBrokers(t *testing.T, test func(*testing.T, queue)) {
	t.Run("kafka", func(t *testing.T) { test(t, kafkaQueue(testserver.NewTopic(t, fakeKafka(t), 1))) })
	t.Run("jetstream", func(t *testing.T) { test(t, jetstreamQueue(testserver.NewStream(t, testserver.NATS(t)))) })
}

func TestRowsPassThroughABroker(t *testing.T) {
	onBrokers(t, func(t *testing.T, q queue) {
		rows := lines(`{"z":9007199254740993,"a":"007"}|{"z":1.50,"a":{"b":[null,"é\n"]}}`)
		b := newBench(t, files{"in": rows})
		b.mustRun(`from: {jsonl: in}, to: ` + q.with(""))
		b.mustRun(`from: ` + q.with("stop_at_end: true") + `, to: {jsonl: out}`)
		wantText(t, b.read("out"), rows)
		if result := b.mustRun(`from: ` + q.with("stop_at_end: true, start: latest") + `, to: {jsonl: out}`); result.Read != 0 {
			t.Errorf("start: latest read %d old messages", result.Read)
		}
	})
}

func TestTextPassesThroughABroker(t *testing.T) {
	onBrokers(t, func(t *testing.T, q queue) {
		b := newBench(t, files{"in": lines("plain|{ not json"), "wide.csv": lines("a,b|1,2")})
		b.mustRun(`from: {lines: in}, to: ` + q.with("format: text"))
		b.mustRun(`from: ` + q.with("stop_at_end: true, format: text") + `, to: {csv: out}`)
		wantText(t, b.read("out"), lines("text|plain|{ not json"))
		_, err := b.run(`from: {csv: wide.csv}, to: ` + q.with("format: text"))
		wantError(t, err, "sends one column", "a, b")
	})
}

func TestAMessageThatIsNoRow(t *testing.T) {
	onBrokers(t, func(t *testing.T, q queue) {
		q.publish(`{"n":1}`, "{oops", "\xff\xfe", "", `{"n":2} {"n":3}`, `{"n":4}`)
		b, job := newBench(t, nil), `from: `+q.with("stop_at_end: true")+`, to: {csv: out}`
		_, err := b.run(job)
		wantError(t, err, "test_", "on_bad_row")
		if result := b.mustRun(job + `, on_bad_row: {to: {jsonl: bad}}`); result != (pipeline.Result{Read: 6, Written: 2, Rejected: 4}) {
			t.Errorf("got %+v", result)
		}
		wantText(t, b.read("out"), lines("n|1|4"))
		wantParts(t, b.read("bad"), `"row":"{oops"`, `"row":"//4="`)
	})
}

func TestASharedReaderTakesWhatIsNew(t *testing.T) {
	onBrokers(t, func(t *testing.T, q queue) {
		b := newBench(t, nil)
		for _, body := range []string{`{"n":1}`, `{"n":2}`} {
			q.publish(body)
			b.mustRun(`from: ` + q.with("stop_at_end: true, "+q.sharing+": g") + `, to: {jsonl: out}`)
			wantText(t, b.read("out"), lines(body))
		}
	})
}

func TestABrokerAsALookupTable(t *testing.T) {
	onBrokers(t, func(t *testing.T, q queue) {
		q.publish(`{"id":1,"name":"one"}`, `{"id":2,"name":"two"}`)
		b := newBench(t, files{"in.csv": lines("id|2")})
		b.mustRun(`from: {csv: in.csv}, stages: [{lookup: {on: id, from: ` + q.with("") + `}}], to: {csv: out}`)
		wantText(t, b.read("out"), lines("id,name|2,two"))
	})
}

func TestStagesOnAnEndlessInput(t *testing.T) {
	onBrokers(t, func(t *testing.T, q queue) {
		q.publish(`{"n":1}`, `{"n":2}`, `{"n":3}`)
		b := newBench(t, nil)
		b.mustRun(`from: ` + q.with("") + `, stages: [{limit: 2}, {sort: -n}], to: {csv: out}`)
		wantText(t, b.read("out"), lines("n|2|1"))
		for job, want := range map[string]string{
			q.with(q.sharing+": g") + `, stages: [{limit: 1}]`:                                             "repeat or miss",
			q.with("") + `, stages: [{sort: n}]`:                                                           "an input that has none",
			q.with(q.sharing+": g, stop_at_end: true") + `, stages: [{aggregate: {values: {n: count()}}}]`: "totals would be wrong",
		} {
			_, err := b.run(`from: ` + job + `, to: {csv: out}`)
			wantError(t, err, want)
		}
	})
}

func TestKafkaKeysPartitionsAndMetadata(t *testing.T) {
	topic := testserver.NewTopic(t, fakeKafka(t), 2)
	b, q := newBench(t, files{"in.csv": lines("user,n|ann,1|ann,2")}), kafkaQueue(topic)
	at := time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)
	topic.Produce(&kgo.Record{Value: []byte(`{"n":0}`)}, &kgo.Record{Partition: 1, Key: []byte("k"), Value: []byte(`{"n":1}`), Timestamp: at.Add(time.Second)})
	b.mustRun(`from: ` + q.with("stop_at_end: true, metadata: true, partitions: [1]") + `, to: {csv: out}`)
	wantText(t, b.read("out"), lines("n,_key,_partition,_offset,_time|1,k,1,0,2026-03-04T00:00:01Z"))

	b.mustRun(`from: {csv: in.csv}, to: ` + q.with("key: user"))
	b.mustRun(`from: ` + q.with("stop_at_end: true, metadata: true") + `, stages: [{filter: _key == "ann"},
		{aggregate: {values: {rows: count(), partitions: count_distinct(_partition)}}}], to: {csv: out}`)
	wantText(t, b.read("out"), lines("rows,partitions|2,1"))
}

func TestKafkaTombstones(t *testing.T) {
	topic := testserver.NewTopic(t, testserver.Kafka(t), 1)
	topic.Produce(kgo.KeyStringRecord("ann", `{"n":1}`), &kgo.Record{Key: []byte("ann")}, &kgo.Record{Key: []byte("bob"), Value: []byte{}})
	b := newBench(t, nil)
	read := func(options string) string {
		b.mustRun(`from: ` + kafkaQueue(topic).with("stop_at_end: true, "+options) + `, to: {jsonl: out}, on_bad_row: {to: {jsonl: bad}}`)
		return b.read("out")
	}
	wantText(t, read(""), lines(`{"n":1}`))
	wantParts(t, b.read("bad"), `{"row":{"_key":"ann","_deleted":true},`, "tombstones: true", `{"row":"",`, `key is \"bob\"`)
	wantText(t, read("format: text"), lines(`{"text":"{\"n\":1}"}|{"text":""}`))
	wantText(t, read("tombstones: true"), lines(`{"n":1,"_key":"ann","_deleted":false}|{"_key":"ann","_deleted":true}`))
	wantParts(t, read("tombstones: true, format: text"), `{"text":null,"_key":"ann","_deleted":true}`, `{"text":"","_key":"bob","_deleted":false}`)
	wantParts(t, read("tombstones: true, metadata: true"), `{"_key":"ann","_partition":0,"_offset":1,"_time":"`, `Z","_deleted":true}`)
}

// noise returns about 2,000 letters that no compression shortens by half.
func noise() (text string) {
	for range 80 {
		text += rand.Text()
	}
	return text
}

func TestARowThatABrokerRefusesIsABadRow(t *testing.T) {
	long := fmt.Sprintf(`{"id":"b","s":%q}`, noise())
	test := func(t *testing.T, q queue, cure string) {
		b := newBench(t, files{"in": lines(`{"id":"a"}|` + long + `|{"id":"c"}`)})
		job := `from: {jsonl: in}, to: ` + q.with("")
		if result := b.mustRun(job + `, on_bad_row: {to: {jsonl: bad}}`); result != (pipeline.Result{Read: 3, Written: 2, Rejected: 1}) {
			t.Errorf("got %+v", result)
		}
		wantParts(t, b.read("bad"), `{"row":`+long+`,"file":"in","line":2,"stage":"write"`, cure)
		b.mustRun(`from: ` + q.with("stop_at_end: true") + `, to: {jsonl: out}`)
		wantText(t, b.read("out"), lines(`{"id":"a"}|{"id":"c"}`))
		_, err := b.run(job)
		wantError(t, err, cure, "on_bad_row")
	}
	t.Run("kafka", func(t *testing.T) {
		topic := testserver.NewTopicWith(t, testserver.Kafka(t), 1, map[string]string{"max.message.bytes": "1000"})
		test(t, kafkaQueue(topic), "max.message.bytes")
	})
	t.Run("jetstream", func(t *testing.T) {
		s := testserver.NewStream(t, testserver.NATS(t))
		s.Remake(natsjs.StreamConfig{MaxMsgSize: 1000})
		test(t, jetstreamQueue(s), "max_msg_size")
	})
}

func TestRowsThatACompactedTopicRefuses(t *testing.T) {
	q := kafkaQueue(testserver.NewTopicWith(t, testserver.Kafka(t), 1, map[string]string{"cleanup.policy": "compact", "max.message.bytes": "1000"}))
	b := newBench(t, files{"in.csv": lines("id,s|a,one|,two|c," + noise() + "|d,four")})
	b.mustRun(`from: {csv: in.csv}, to: ` + q.with("key: id, format: text") + `, on_bad_row: {to: {jsonl: bad}}`)
	wantParts(t, b.read("bad"), `{"row":"two","file":"in.csv","line":3,`, "has no key", `key is \"c\"`)
	b.mustRun(`from: ` + q.with("stop_at_end: true, format: text, tombstones: true") + `, to: {csv: out}`)
	wantText(t, b.read("out"), lines("text,_key,_deleted|one,a,false|four,d,false"))
}

func TestJetStreamSubjectsAndMetadata(t *testing.T) {
	s, other := testserver.NewStream(t, testserver.NATS(t)), testserver.NewStream(t, testserver.NATS(t))
	s.Publish("b", `{"n":0}`)
	s.Publish("a", `{"n":1}`)
	b := newBench(t, files{"in.csv": lines("n|1")})
	b.mustRun(`from: ` + jetstreamQueue(s).with("stop_at_end: true, metadata: true") + `, stages: [{drop: _time}], to: {csv: out}`)
	wantText(t, b.read("out"), lines("n,_subject,_sequence|1,"+s.Name+".a,2"))
	_, err := b.run(fmt.Sprintf(`from: {csv: in.csv}, to: {jetstream: {url: %q, stream: %s, subject: %s.a}}`, s.URL, other.Name, s.Name))
	wantError(t, err, "is stored by the stream")
}

func TestKafkaSignsIn(t *testing.T) {
	for _, kind := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		broker := fakeKafka(t, kfake.SeedTopics(1, "t"), kfake.EnableSASL(), kfake.Superuser(strings.ToUpper(kind), "me", "right"))
		b := newBench(t, files{"in.csv": lines("n|1")})
		topic := fmt.Sprintf(`brokers: [%q], topic: t, auth: {type: %s, username: me, password: right}`, broker, kind)
		b.mustRun(`from: {csv: in.csv}, to: {kafka: {` + topic + `}}`)
		b.mustRun(`from: {kafka: {` + topic + `, stop_at_end: true}}, to: {csv: out}`)
		wantText(t, b.read("out"), lines("n|1"))
	}
}

func TestBrokerSettingsAreChecked(t *testing.T) {
	const kafka = `kafka: {brokers: "broker.invalid:9092", topic: t, `
	for from, want := range map[string][]string{
		`kafka: {}`: {"brokers", "topic"},
		`kafka: {brokers: "sasl://me:hunter2@broker.invalid", topic: t}`:   {"no scheme or password"},
		kafka + `group: g, partitions: [0]}`:                               {"not both"},
		kafka + `group: ""}`:                                               {"must not be empty"},
		kafka + `partitions: []}`:                                          {"partitions is empty"},
		kafka + `session_timeout: 10s}`:                                    {"is for a group"},
		kafka + `start: newest}`:                                           {"latest"},
		kafka + `auth: {type: scram, username: me, password: hunter2}}`:    {"scram-sha-256"},
		`jetstream: {}`:                                                    {"url", "stream"},
		`jetstream: {url: "nats://me:hunter2/@broker.invalid", stream: s}`: {"percent-encoded"},
	} {
		var problems yamlnode.Problems
		connectors.Check(config(t, `from: {`+from+`}, to: {csv: out}`), &problems)
		if wantError(t, problems.Err(), want...); strings.Contains(problems.Err().Error(), "hunter2") {
			t.Errorf("the password shows in %q", problems.Err())
		}
	}
}
