package jetstream_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/millrace/millrace/connect/connecttest"
	"github.com/millrace/millrace/connect/jetstream"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/stream"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	var items []jetstream.Message
	for _, body := range bodies(0, 12) {
		items = append(items, jetstream.Message{Data: []byte(body)})
	}
	for name, opts := range map[string][]jetstream.SourceOption{"endless": nil, "to the end": {jetstream.StopAtEnd()}} {
		kit := connecttest.Source[jetstream.Message]{
			Items: items, Endless: opts == nil,
			Equal: func(a, b jetstream.Message) bool { return bytes.Equal(a.Data, b.Data) },
			New: func(t *testing.T) stream.Source[jetstream.Message] {
				s := streamOf(t, len(items))
				return jetstream.Ordered(s.JS, s.Name, opts...)
			},
		}
		t.Run("ordered "+name, kit.Test)
		kit.AtLeastOnce, kit.New = true, func(t *testing.T) stream.Source[jetstream.Message] {
			s := streamOf(t, len(items))
			createConsumer(t, s, natsjs.ConsumerConfig{AckWait: 2 * time.Second})
			return jetstream.Shared(s.JS, s.Name, "c", opts...)
		}
		t.Run("shared "+name, kit.Test)
	}
	t.Run("sink", connecttest.Sink[string]{
		Items: bodies(0, 12), AtLeastOnce: true,
		New: func(t *testing.T) (stream.Sink[string], func() []string) {
			s := streamOf(t, 0)
			return jetstream.Sink(s.JS, s.Name+".a", asText), func() []string { return readAll(t, s) }
		},
	}.Test)
}

func TestASubjectIsReadToItsLastMessage(t *testing.T) {
	s := streamOf(t, 3)
	s.Publish("b", "x")
	wantBodies(t, readAll(t, s, jetstream.Subject(s.Name+".a")), bodies(0, 3))
	wantBodies(t, readAll(t, s, jetstream.Subject(s.Name+".none")), nil)
	check.OK(t, s.DeleteMsg(t.Context(), 4))
	wantBodies(t, readAll(t, s), bodies(0, 3))
}

// next opens a source at a position, and returns the first position and message that it gives.
func next(t *testing.T, source stream.Source[jetstream.Message], saved []byte, count int) (body string, position []byte, err error) {
	reader, err := source.Open(t.Context(), stream.Resume{Saved: saved})
	if err != nil {
		return "", nil, err
	}
	defer reader.Close()
	buf := make([]jetstream.Message, 1)
	for read, n := 0, 0; err == nil && (position == nil || read < count); read += n {
		n, position, err = reader.Read(t.Context(), buf)
	}
	return string(buf[0].Data), position, err
}

func TestLatestStaysWhereTheJobFirstStarted(t *testing.T) {
	s := streamOf(t, 5)
	source := jetstream.Ordered(s.JS, s.Name, jetstream.StartAtLatest())
	_, position, err := next(t, source, nil, 0)
	check.OK(t, err)
	s.Publish("a", bodies(5, 8)...)
	if got, _, err := next(t, source, position, 1); got != "5" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAResumeThatWouldLoseMessagesIsRefused(t *testing.T) {
	s := streamOf(t, 9)
	source := jetstream.Ordered(s.JS, s.Name)
	_, position, err := next(t, source, nil, 3)
	check.OK(t, err)
	check.OK(t, s.Purge(t.Context(), natsjs.WithPurgeSequence(7)))
	_, _, err = next(t, source, position, 1)
	check.Error(t, err, "no longer has the messages 4 to 6")

	check.OK(t, s.JS.DeleteStream(t.Context(), s.Name))
	s.Create()
	s.Publish("a", bodies(0, 9)...)
	_, _, err = next(t, source, position, 1)
	check.Error(t, err, "is not the one that the job's checkpoint was made from")
}

func TestAPositionOfVersion1(t *testing.T) {
	s := streamOf(t, 5)
	saved, err := os.ReadFile("testdata/position-1")
	check.OK(t, err)
	if got, _, err := next(t, jetstream.Ordered(s.JS, s.Name), saved, 1); got != "3" {
		t.Errorf("got %q, %v", got, err)
	}
	saved[0]++
	_, _, err = next(t, jetstream.Ordered(s.JS, s.Name), saved, 1)
	check.Error(t, err, "upgrade")
}

func TestAMessageThatCannotBeDecoded(t *testing.T) {
	s := streamOf(t, 1)
	s.Publish("a", "{oops", "2")
	source := jetstream.Ordered(s.JS, s.Name, jetstream.StopAtEnd())
	_, err := jetstream.JSON[int](source).Collect(t.Context())
	check.Error(t, err, "message 2, on the subject")
	if got, err := jetstream.JSON[int](source, stream.SkipErrors()).Collect(t.Context()); !slices.Equal(got, []int{0, 2}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestTheStreamDropsOnlyTrueRepeats(t *testing.T) {
	s := streamOf(t, 0)
	for _, attempt := range [][]string{{"a", "a", "b"}, {"a", "a", "c", "b"}} {
		writer, err := jetstream.Sink(s.JS, s.Name+".a", asText).Open(t.Context(), stream.Resume{Job: "same"})
		check.OK(t, err)
		for _, body := range attempt {
			check.OK(t, writer.Write(t.Context(), body))
		}
		_, err = writer.Prepare(t.Context(), false)
		check.OK(t, errors.Join(err, writer.Close()))
	}
	wantBodies(t, readAll(t, s), []string{"a", "a", "b", "c", "b"})
}

func TestMistakesAreExplained(t *testing.T) {
	s := streamOf(t, 0)
	createConsumer(t, s, natsjs.ConsumerConfig{AckPolicy: natsjs.AckAllPolicy})
	_, err := s.CreateConsumer(t.Context(), natsjs.ConsumerConfig{Durable: "all"})
	check.OK(t, err)
	for want, source := range map[string]stream.Source[jetstream.Message]{
		`has no stream "typo"`:   jetstream.Ordered(s.JS, "typo"),
		`has no stream "slip"`:   jetstream.Shared(s.JS, "slip", "c"),
		"policy is explicit":     jetstream.Shared(s.JS, s.Name, "c"),
		"is not for the subject": jetstream.Shared(s.JS, s.Name, "all", jetstream.Subject(s.Name+".a")),
		"invalid consumer name":  jetstream.Shared(s.JS, s.Name, "a.b"),
		"client is nil":          jetstream.Ordered(nil, s.Name),
	} {
		_, err := stream.From(source).Count(t.Context())
		check.Error(t, err, want)
	}
	for want, subject := range map[string]string{"stores the subject": "typo.a", "no wildcard": s.Name + ".*", "maximum payload": s.Name + ".a"} {
		_, err := stream.FromSlice([]string{strings.Repeat("x", 2<<20)}).To(jetstream.Sink(s.JS, subject, asText)).Run(t.Context())
		check.Error(t, err, want)
	}
}

func TestAStreamThatDeletesWhatIsReadNeedsASharedConsumer(t *testing.T) {
	for _, retention := range []natsjs.RetentionPolicy{natsjs.WorkQueuePolicy, natsjs.InterestPolicy} {
		s := streamOf(t, 0)
		s.Remake(natsjs.StreamConfig{Retention: retention})
		createConsumer(t, s, natsjs.ConsumerConfig{})
		s.Publish("a", "job")
		_, err := texts(jetstream.Ordered(s.JS, s.Name, jetstream.StopAtEnd())).Count(t.Context())
		check.Error(t, err, "through a shared consumer")
		got, err := texts(jetstream.Shared(s.JS, s.Name, "c", jetstream.StopAtEnd())).Collect(t.Context())
		check.OK(t, err)
		wantBodies(t, got, []string{"job"})
	}
}

func TestAMessageThatIsTooLargeIsRejected(t *testing.T) {
	s := streamOf(t, 0)
	s.Remake(natsjs.StreamConfig{MaxMsgSize: 1000})
	forStream, forServer := strings.Repeat("x", 1001), strings.Repeat("x", 2<<20)
	items := stream.FromSlice([]string{"0", forStream, "1", forServer, "2", forStream})
	report, err := items.To(jetstream.Sink(s.JS, s.Name+".a", asText), stream.SkipErrors()).Run(t.Context())
	check.OK(t, err)
	if report.Rejected != 3 {
		t.Errorf("%d are rejected", report.Rejected)
	}
	wantBodies(t, readAll(t, s), bodies(0, 3))
	_, err = items.To(jetstream.Sink(s.JS, s.Name+".a", asText)).Run(t.Context())
	check.Error(t, err, "raise the stream's max_msg_size")
}

func TestADeletedStreamFailsItsReaders(t *testing.T) {
	t.Parallel()
	s := streamOf(t, 0)
	var handles []*stream.Handle
	for _, source := range []stream.Source[jetstream.Message]{jetstream.Ordered(s.JS, s.Name), jetstream.Shared(s.JS, s.Name, "c")} {
		handle, err := texts(source).ForEach(func(context.Context, string) error { return nil }).Start(t.Context())
		check.OK(t, err)
		handles = append(handles, handle)
	}
	check.OK(t, s.JS.DeleteStream(t.Context(), s.Name))
	for _, handle := range handles {
		_, err := handle.Wait()
		check.Error(t, err, "stream not found")
	}
}

func TestAStreamThatIsMadeAnewFailsAnOrderedReader(t *testing.T) {
	t.Parallel()
	s := streamOf(t, 1)
	reader, err := jetstream.Ordered(s.JS, s.Name).Open(t.Context(), stream.Resume{})
	check.OK(t, err)
	defer reader.Close()
	buf := make([]jetstream.Message, 1)
	for n := 0; n == 0; check.OK(t, err) {
		n, _, err = reader.Read(t.Context(), buf)
	}
	check.OK(t, s.JS.DeleteStream(t.Context(), s.Name))
	s.Create()
	s.Publish("a", "would be passed over")
	_, _, err = reader.Read(t.Context(), buf)
	check.Error(t, err, "made anew")
}

func TestAServerRestartIsRiddenOut(t *testing.T) {
	t.Parallel()
	const count = 5000
	server := testserver.Private(t, "nats")
	s := testserver.NewStream(t, server.Address)
	createConsumer(t, s, natsjs.ConsumerConfig{AckWait: 2 * time.Second})
	var (
		running sync.WaitGroup
		ordered []string
		errs    [3]error
	)
	halfway, stopped := make(chan struct{}), make(chan struct{})
	running.Go(func() {
		_, errs[0] = stream.FromSlice(bodies(0, count)).Filter(func(body string) bool {
			if body == "2500" {
				close(halfway)
				<-stopped
			}
			return true
		}).To(jetstream.Sink(s.JS, s.Name+".a", asText)).Run(t.Context())
	})
	running.Go(func() { ordered, errs[1] = texts(jetstream.Ordered(s.JS, s.Name)).Take(count).Collect(t.Context()) })
	running.Go(func() {
		shared := stream.Dedupe(texts(jetstream.Shared(s.JS, s.Name, "c")), func(body string) string { return body })
		_, errs[2] = shared.Take(count).Count(t.Context())
	})
	<-halfway
	testserver.Await(t, "both readers", func() bool {
		info, err := s.Info(t.Context())
		return err == nil && info.State.Consumers == 2 && consumerInfo(t, s).Delivered.Stream > 0
	})
	server.Stop()
	close(stopped)
	server.Start()
	running.Wait()
	check.OK(t, errors.Join(errs[:]...))
	wantBodies(t, slices.Sorted(slices.Values(ordered)), slices.Sorted(slices.Values(bodies(0, count))))
}
