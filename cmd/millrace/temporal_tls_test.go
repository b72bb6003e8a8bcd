//go:build unix

package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
)

func TestTemporalOverTLSWithACertificateAndAKey(t *testing.T) {
	t.Parallel()
	q, dir := newTaskQueue(t), workspace(t, `steps: [{id: id, action: crypto.uuid}]`)
	plain := &http.Transport{Protocols: new(http.Protocols)}
	plain.Protocols.SetUnencryptedHTTP2(true)
	t.Cleanup(plain.CloseIdleConnections)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: q.address})
	proxy.Transport, proxy.ErrorLog = plain, log.New(io.Discard, "", 0)
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer s3same" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	front.EnableHTTP2, front.TLS, front.Config.ErrorLog = true, &tls.Config{ClientAuth: tls.RequireAnyClientCert}, proxy.ErrorLog
	front.StartTLS()
	t.Cleanup(front.Close)
	q.address = front.Listener.Addr().String()

	key, err := x509.MarshalPKCS8PrivateKey(front.TLS.Certificates[0].PrivateKey)
	check.OK(t, err)
	certFile, keyFile := filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	check.OK(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600))
	check.OK(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	with := func(apiKey string, args ...string) []string {
		return append(args, "--tls-ca", certFile, "--tls-cert", certFile, "--tls-key", keyFile, "--api-key", apiKey)
	}
	q.worker(nil, with("s3same")...)
	q.exits(0, "completed", dir, with("s3same", "run", "flow.yaml")...)
	q.exits(2, "Unauthorized", dir, with("wrong", "runs")...)
	q.exits(2, "unknown authority", dir, "runs", "--api-key", "s3same")
}
