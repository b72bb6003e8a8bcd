// Package testserver gives tests the servers that .ci/servers runs:
//
//	.ci/servers start && eval "$(.ci/servers env)"
//
// A test whose server is absent is skipped, or fails if
// MILLRACE_REQUIRE_SERVERS is set. The servers are shared by all packages, so
// name topics, streams and queues with [Name], and restart only a [Private] one.
package testserver

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"
)

// NATS returns the URL, with user and password, of a server that has JetStream.
func NATS(t testing.TB) string {
	t.Helper()
	return address(t, "nats")
}

// Kafka returns the host and port of a broker that creates no topic unasked.
func Kafka(t testing.TB) string {
	t.Helper()
	return address(t, "kafka")
}

// Temporal returns the host and port of a server with the namespace "default".
func Temporal(t testing.TB) string {
	t.Helper()
	return address(t, "temporal")
}

// Name returns a new name that every one of the servers accepts.
func Name() string { return "test_" + strings.ToLower(rand.Text()[:12]) }

func address(t testing.TB, server string) string {
	t.Helper()
	return setting(t, server, "")
}

func setting(t testing.TB, server, suffix string) string {
	t.Helper()
	variable := "MILLRACE_TEST_" + strings.ToUpper(server) + suffix
	found := os.Getenv(variable)
	if found == "" {
		stop := t.Skipf
		if os.Getenv("MILLRACE_REQUIRE_SERVERS") != "" {
			stop = t.Fatalf
		}
		stop(`%s is not set: run .ci/servers start %s && eval "$(.ci/servers env)"`, variable, server)
	}
	return found
}
