package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

// A queue is a topic or a stream, as a file names it.
type queue struct {
	alone, shared string
	publish       func(bodies []string)
}

func kafkaQueue(t *testing.T, broker string, partitions int32) queue {
	topic := testserver.NewTopic(t, broker, partitions)
	settings := fmt.Sprintf("brokers: %q, topic: %s", broker, topic.Name)
	return queue{
		alone: "{kafka: {" + settings + "}}", shared: "{kafka: {" + settings + ", group: " + topic.Name + ", session_timeout: 2s}}",
		publish: func(bodies []string) {
			var records []*kgo.Record
			for i, body := range bodies {
				records = append(records, &kgo.Record{Partition: int32(i) % partitions, Value: []byte(body)})
			}
			topic.Produce(records...)
		},
	}
}

func jetstreamQueue(t *testing.T, url string) queue {
	s := testserver.NewStream(t, url)
	_, err := s.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "c", FilterSubject: s.Name + ".a", AckWait: 2 * time.Second})
	check.OK(t, err)
	settings := fmt.Sprintf("url: %q, stream: %s, subject: %[2]s.a", url, s.Name)
	return queue{
		alone: "{jetstream: {" + settings + "}}", shared: "{jetstream: {" + settings + ", consumer: c}}",
		publish: func(bodies []string) {
			testserver.Await(t, "the connection", s.JS.Conn().IsConnected)
			s.Publish("a", bodies...)
		},
	}
}

// A collector is an API that takes batches of numbered rows.
type collector struct {
	mu   sync.Mutex
	seen map[int]bool
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var rows []struct{ N int }
	if err := json.NewDecoder(r.Body).Decode(&rows); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.seen == nil {
		c.seen = map[int]bool{}
	}
	for _, row := range rows {
		c.seen[row.N] = true
	}
}

func (c *collector) has(count int) func() bool {
	return func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return len(c.seen) == count
	}
}

const toCollector = `{http: {url: %q, batch: 100}}`

func TestOneOfTwoSharingProcessesIsKilled(t *testing.T) {
	t.Parallel()
	t.Run("kafka", func(t *testing.T) { killOneOfTwo(t, kafkaQueue(t, testserver.Kafka(t), 4)) })
	t.Run("jetstream", func(t *testing.T) { killOneOfTwo(t, jetstreamQueue(t, testserver.NATS(t))) })
}

// The victim dies holding rows that it has read and that have not arrived.
func killOneOfTwo(t *testing.T, q queue) {
	var all collector
	var bySurvivor, byVictim atomic.Int32
	var holding atomic.Bool
	start := func(handler http.HandlerFunc) *liveRun {
		return startRun(t, streamSpace(t, `from: %s, checkpoint_every: 20ms, to: `+toCollector, q.shared, serveAPI(t, handler)))
	}
	survivor := start(func(w http.ResponseWriter, r *http.Request) {
		bySurvivor.Add(1)
		all.ServeHTTP(w, r)
	})
	victim := start(func(w http.ResponseWriter, r *http.Request) {
		if byVictim.Add(1) < 5 || bySurvivor.Load() < 5 {
			all.ServeHTTP(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body) // or the server would not see the client go
		holding.Store(true)
		<-r.Context().Done()
	})
	published := 0
	publish := func() {
		q.publish(numberedRows(published, published+20))
		published += 20
	}
	victim.await("rows in the victim's hands", func() bool {
		publish()
		return holding.Load()
	})
	for range 20 { // time enough to acknowledge them wrongly
		publish()
		time.Sleep(5 * time.Millisecond)
	}
	victim.kill()
	publish()
	survivor.await("every row", all.has(published))
}

func TestABrokerIsRestartedInMidJob(t *testing.T) {
	t.Parallel()
	for name, create := range map[string]func(*testing.T, string) queue{
		"kafka": func(t *testing.T, broker string) queue { return kafkaQueue(t, broker, 1) },
		"nats":  jetstreamQueue,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const half = 500
			server := testserver.Private(t, name)
			in, out := create(t, server.Address), create(t, server.Address)
			in.publish(numberedRows(0, half))
			var copied, read collector
			const every = `checkpoint_every: 10ms, `
			copier := startRun(t, streamSpace(t, every+`from: %s, stages: [{limit: %d}], to: [%s, {jsonl: out.jsonl}]`, in.alone, 2*half, out.alone))
			member := startRun(t, streamSpace(t, every+`from: %s, to: `+toCollector, out.shared, serveAPI(t, copied.ServeHTTP)))
			unlucky := startRun(t, streamSpace(t, every+`from: %s, stages: [{limit: %d}], to: [{jsonl: out.jsonl}, `+toCollector+`]`, in.alone, 2*half, serveAPI(t, read.ServeHTTP)))
			member.await("the first half's copy", copied.has(half))
			unlucky.await("the first half", read.has(half))

			server.Stop()
			unlucky.kill()
			startRun(t, unlucky.cmd.Dir).wantExit(1, "127.0.0.1", "; check ")
			server.Start()
			in.publish(numberedRows(half, 2*half))

			copier.wantExit(0)
			wantNumberedRows(t, copier.cmd.Dir, 2*half)
			member.await("the second half's copy", copied.has(2*half))
			retryOnlyRun(t, unlucky.cmd.Dir)
			wantNumberedRows(t, unlucky.cmd.Dir, 2*half)
		})
	}
}

// Each attempt finds a backlog, and dies once a drawn share of it is in the
// table. The last messages are held back, so no attempt can finish early.
func TestKafkaWindowsReachPostgresOnceThroughTwentyKills(t *testing.T) {
	t.Parallel()
	const kills, backlog, perWindow, users, partitions = 20, 10_000, 100, 4, 3
	const windows = (kills + 1) * backlog / perWindow
	topic, database := testserver.NewTopic(t, testserver.Kafka(t), partitions), testserver.Postgres(t)
	conn, err := pgx.Connect(t.Context(), database)
	check.OK(t, err)
	defer conn.Close(t.Context())
	dir := streamSpace(t, `from: {kafka: {brokers: %q, topic: %s}}, to: {sql: {database: %q, table: t}}, checkpoint_every: 1ms,
  stages: [{limit: %d}, {aggregate: {by: who, values: {clicks: count(), total: sum(n)}, window: {size: 1s, time: at}}}]`,
		topic.Broker, topic.Name, database, windows*perWindow)

	random, epoch := rand.New(rand.NewPCG(10, 0)), time.Now().Add(-time.Hour)
	for attempt := 0; attempt <= kills; attempt++ {
		var records []*kgo.Record
		for n := attempt * backlog; n < (attempt+1)*backlog; n++ {
			records = append(records, &kgo.Record{
				Partition: random.Int32N(partitions), Timestamp: epoch.Add(time.Duration(n) * time.Millisecond),
				Value: fmt.Appendf(nil, `{"n":%d,"at":%d,"who":%d}`, n, n/perWindow, n%users),
			})
		}
		topic.Produce(records...)
		run := startRun(t, dir)
		if attempt == kills {
			run.wantExit(0, "going on from its checkpoint")
			break
		}
		moment := (attempt*backlog + random.IntN(backlog*3/4)) / perWindow * users
		run.await("the moment to kill it", func() bool {
			var rows int
			return conn.QueryRow(t.Context(), "SELECT count(*) FROM t").Scan(&rows) == nil && rows > moment // at first there is no table
		})
		run.kill()
	}

	rows, err := conn.Query(t.Context(), "SELECT extract(epoch FROM window_start::timestamptz)::int, who::int, clicks::int, total::bigint FROM t ORDER BY 1, 2")
	check.OK(t, err)
	type count struct{ Window, Who, Clicks, Total int }
	got, err := pgx.CollectRows(rows, pgx.RowToStructByPos[count])
	check.OK(t, err)
	want := make([]count, windows*users)
	for n := range windows * perWindow {
		c := &want[n/perWindow*users+n%users]
		*c = count{n / perWindow, n % users, c.Clicks + 1, c.Total + n}
	}
	if len(got) != len(want) {
		t.Fatalf("the table has %d rows, want %d", len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("got %+v, want %+v", got[i], want[i])
		}
	}
}

// hangingUp returns the address of something that is no broker.
func hangingUp(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check.OK(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

// wantRefused tries a connector as a source and as a sink.
func wantRefused(t *testing.T, connector string, parts ...string) {
	t.Helper()
	source, sink := streamSpace(t, `from: %s, to: {jsonl: out.jsonl}`, connector), streamSpace(t, `from: {jsonl: in.jsonl}, to: %s`, connector)
	check.OK(t, os.WriteFile(filepath.Join(sink, "in.jsonl"), []byte(`{"n":1}`), 0o666))
	for _, run := range []*liveRun{startRun(t, source), startRun(t, sink)} {
		run.wantExit(1, parts...)
	}
}

func TestAWrongKafkaAddressPasswordOrTopic(t *testing.T) {
	t.Parallel()
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-256", "me", "hunter2"))
	defer cluster.Close()
	const connector = `{kafka: {brokers: %q, topic: typo, auth: {type: scram-sha-256, username: me, password: %s}}}`
	broker, stranger := cluster.ListenAddrs()[0], hangingUp(t)
	wantRefused(t, fmt.Sprintf(connector, stranger, "hunter2"), stranger, "check the address")
	wantRefused(t, fmt.Sprintf(connector, broker, "hunter22"), broker, "SASL")
	wantRefused(t, fmt.Sprintf(connector, broker, "hunter2"), `has no topic "typo"`)
}

func TestAWrongNATSAddressPasswordOrStream(t *testing.T) {
	t.Parallel()
	server, err := url.Parse(testserver.NATS(t))
	check.OK(t, err)
	const connector = `{jetstream: {url: %q, stream: typo, subject: typo.a}}`
	stranger := hangingUp(t)
	wantRefused(t, fmt.Sprintf(connector, "nats://me:hunter2@"+stranger), stranger, "check url")
	wantRefused(t, fmt.Sprintf(connector, "nats://me:hunter2@"+server.Host), server.Host, "refused the user, password")
	wantRefused(t, fmt.Sprintf(connector, server), "no stream", `"typo`)
}
