package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

// runTrusting runs a step with one certificate as the system's, which only Linux lets a test do.
func runTrusting(t *testing.T, certificate, step string) (dir, output string, status int) {
	dir = streamSpace(t, "%s", step)
	check.OK(t, os.WriteFile(filepath.Join(dir, "in.jsonl"), []byte(strings.Join(numberedRows(0, 3), "\n")), 0o666))
	cmd := command(t, dir, "run", "flow.yaml")
	cmd.Env = append(cmd.Env, "SSL_CERT_FILE="+certificate)
	printed, _ := cmd.CombinedOutput() // the status tells
	return dir, string(printed), cmd.ProcessState.ExitCode()
}

// wantRoundTrip writes rows to a broker, and reads them back as one of several readers.
func wantRoundTrip(t *testing.T, certificate, connector, settings, sharing string) {
	t.Helper()
	var dir string
	for _, step := range []string{
		fmt.Sprintf(`from: {jsonl: in.jsonl}, to: {%s: {%s}}`, connector, settings),
		fmt.Sprintf(`from: {%s: {%s, %s: %s, stop_at_end: true}}, to: {jsonl: out.jsonl}`, connector, settings, sharing, testserver.Name()),
	} {
		ranIn, output, status := runTrusting(t, certificate, step)
		if status != 0 {
			t.Fatalf("status %d:\n%s", status, output)
		}
		dir = ranIn
	}
	wantNumberedRows(t, dir, 3)
}

func wantTurnedAway(t *testing.T, certificate, connector, settings, want string) {
	t.Helper()
	_, output, status := runTrusting(t, certificate, fmt.Sprintf(`from: {jsonl: in.jsonl}, to: {%s: {%s}}`, connector, settings))
	if status != 1 || !strings.Contains(output, want) || strings.Contains(output, "hunter2") {
		t.Errorf("want the status 1, %q and no password; got %d:\n%s", want, status, output)
	}
}

func TestKafkaOverTLSWithSASL(t *testing.T) {
	t.Parallel()
	server := testserver.KafkaWithSASL(t)
	settings := func(topic, kind, password string) string {
		return fmt.Sprintf(`brokers: %q, topic: %s, auth: {type: %s, username: %s, password: %q}`, server.Broker, topic, kind, server.User, password)
	}
	for _, kind := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		topic := testserver.NewTopic(t, testserver.Kafka(t), 1).Name
		wantRoundTrip(t, server.Certificate, "kafka", "tls: true, "+settings(topic, kind, server.Password), "group")
		wantTurnedAway(t, server.Certificate, "kafka", "tls: true, "+settings(topic, kind, "hunter2"), "refused the user name or password")
	}
	right := settings("t", "plain", server.Password)
	wantTurnedAway(t, os.DevNull, "kafka", "tls: true, "+right, "unknown authority")
	wantTurnedAway(t, server.Certificate, "kafka", right, "TLS")
	wantTurnedAway(t, server.Certificate, "kafka", fmt.Sprintf("tls: true, brokers: %q, topic: t", server.Broker), "SASL")
}

func TestNATSOverTLSWithCredentials(t *testing.T) {
	t.Parallel()
	server := testserver.NATSWithCredentials(t)
	s := testserver.NewStream(t, server.URL, nats.RootCAs(server.Certificate), nats.UserCredentials(server.Credentials))
	anonymous := fmt.Sprintf(`url: %q, stream: %s, subject: %[2]s.a`, server.URL, s.Name)
	with := func(path string) string { return fmt.Sprintf("%s, credentials: %q", anonymous, path) }
	wantRoundTrip(t, server.Certificate, "jetstream", with(server.Credentials), "consumer")
	wantTurnedAway(t, server.Certificate, "jetstream", with(server.Stranger), "refused the user, password or credentials")
	wantTurnedAway(t, server.Certificate, "jetstream", anonymous, "refused the user, password or credentials")
	wantTurnedAway(t, server.Certificate, "jetstream", with("typo.creds"), "typo.creds")
	wantTurnedAway(t, os.DevNull, "jetstream", with(server.Credentials), "unknown authority")
}
