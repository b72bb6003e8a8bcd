package testserver

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
)

// A SecureKafka is a second way into the broker of [Kafka]. It wants TLS, and
// SASL with PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512.
type SecureKafka struct {
	Broker, User, Password string
	Certificate            string // the path of the one to trust
}

// KafkaWithSASL returns that way in.
func KafkaWithSASL(t testing.TB) SecureKafka {
	t.Helper()
	dir := setting(t, "kafka", "_DIR")
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(dir, name))
		check.OK(t, err)
		return strings.TrimSpace(string(data))
	}
	return SecureKafka{
		Broker: "127.0.0.1:" + read("secure-port"), User: "millrace", Password: read("password"),
		Certificate: filepath.Join(dir, "cert.pem"),
	}
}

// A SecureNATS is a server with JetStream that wants TLS and a .creds file. All but URL are paths.
type SecureNATS struct {
	URL, Certificate string
	Credentials      string
	Stranger         string // credentials that it refuses
}

// NATSWithCredentials returns that server.
func NATSWithCredentials(t testing.TB) SecureNATS {
	t.Helper()
	dir := setting(t, "natsjwt", "_DIR")
	return SecureNATS{
		URL: address(t, "natsjwt"), Certificate: filepath.Join(dir, "cert.pem"),
		Credentials: filepath.Join(dir, "user.creds"), Stranger: filepath.Join(dir, "stranger.creds"),
	}
}
