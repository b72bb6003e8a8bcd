// Credentials writes what a test server needs for TLS and signing in into a
// directory: cert.pem and key.pem for 127.0.0.1, and for NATS accounts.conf,
// user.creds, and stranger.creds of an account that the server does not know.
package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"log"
	"net"
	"os"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: credentials DIRECTORY")
	}
	check(os.Chdir(os.Args[1]))
	writeAccounts()
	writeCertificate() // last, since cert.pem says that all is there
}

func writeCertificate() {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Millrace tests"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(10, 0, 0),
	}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	write("key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}))
	write("cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
}

func writeAccounts() {
	operator, account := must(nkeys.CreateOperator()), must(nkeys.CreateAccount())
	system := jwt.NewAccountClaims(must(must(nkeys.CreateAccount()).PublicKey()))
	tests := jwt.NewAccountClaims(must(account.PublicKey()))
	tests.Limits.JetStreamLimits = jwt.JetStreamLimits{MemoryStorage: -1, DiskStorage: -1, Streams: -1, Consumer: -1}
	const config = "operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload { %[2]s: %q, %s: %q }\n"
	write("accounts.conf", fmt.Appendf(nil, config,
		must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator)),
		system.Subject, must(system.Encode(operator)),
		tests.Subject, must(tests.Encode(operator))))
	write("user.creds", newUser(account))
	write("stranger.creds", newUser(must(nkeys.CreateAccount())))
}

func newUser(account nkeys.KeyPair) []byte {
	user := must(nkeys.CreateUser())
	token := must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account))
	return must(jwt.FormatUserConfig(token, must(user.Seed())))
}

func write(name string, data []byte) { check(os.WriteFile(name, data, 0o600)) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
