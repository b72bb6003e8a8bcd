// Package mailtest is an SMTP server on loopback that keeps what it is sent.
package mailtest

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"net/mail"
	"strings"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/millrace/millrace/internal/testutil/check"
)

// Password is the only one that a server takes.
const Password = "open sesame"

// Security says how a server encrypts.
type Security int

// The kinds of server.
const (
	Plain Security = iota
	StartTLS
	Implicit
)

// A Server refuses the recipient "nobody" for good, and "busy" for now.
type Server struct {
	Port int
	// Roots trusts its certificate.
	Roots *x509.CertPool
	Inbox chan Mail
}

// A Mail is what one transaction has brought.
type Mail struct {
	*mail.Message
	Recipients []string
	User       string
	Encrypted  bool
}

// Start returns a server at 127.0.0.1 that ends with the test.
func Start(t testing.TB, security Security) *Server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check.OK(t, err)
	s := &Server{Port: listener.Addr().(*net.TCPAddr).Port, Roots: x509.NewCertPool(), Inbox: make(chan Mail, 100)}
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) {
		return &session{inbox: s.Inbox, conn: c}, nil
	}))
	server.AllowInsecureAuth, server.ErrorLog = true, log.New(io.Discard, "", 0)
	if security != Plain {
		lender := httptest.NewTLSServer(nil) // for its certificate
		lender.Close()
		s.Roots.AddCert(lender.Certificate())
		server.TLSConfig = &tls.Config{Certificates: lender.TLS.Certificates}
	}
	if security == Implicit {
		listener = tls.NewListener(listener, server.TLSConfig)
	}
	go func() { _ = server.Serve(listener) }() // until it is closed
	t.Cleanup(func() {
		server.Close()
		listener.Close()
	})
	return s
}

type session struct {
	inbox chan<- Mail
	conn  *smtp.Conn
	mail  Mail
}

func (*session) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if password != Password {
			return smtp.ErrAuthFailed
		}
		s.mail.User = user
		return nil
	}), nil
}

func (*session) Mail(string, *smtp.MailOptions) error { return nil }

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	switch name, _, _ := strings.Cut(to, "@"); name {
	case "nobody":
		return &smtp.SMTPError{Code: 550, Message: "no such user"}
	case "busy":
		return &smtp.SMTPError{Code: 451, Message: "try later"}
	}
	s.mail.Recipients = append(s.mail.Recipients, to)
	return nil
}

func (s *session) Data(r io.Reader) error {
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	s.mail.Message, err = mail.ReadMessage(bytes.NewReader(data))
	if err != nil {
		return err
	}
	_, s.mail.Encrypted = s.conn.TLSConnectionState()
	s.inbox <- s.mail
	return nil
}

func (s *session) Reset()      { s.mail.Recipients = nil }
func (*session) Logout() error { return nil }
