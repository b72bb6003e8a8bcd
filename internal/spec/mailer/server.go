// Package mailer sends mail through an SMTP server, for the action mail.send and for notifications.
package mailer

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/mail"
	"net/textproto"
	"slices"
	"strconv"
	"strings"
	"time"

	gomail "github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/millrace/millrace/policy"
)

// The ways to encrypt a connection.
const (
	StartTLS = "starttls"
	Implicit = "implicit"
	NoTLS    = "none"
)

const (
	implicitPort = 465
	dialLimit    = 30 * time.Second
	// sendLimit is for all of a message, which may be large.
	sendLimit = 5 * time.Minute
)

// A Server says how to reach an SMTP server.
type Server struct {
	Host               string
	Port               int
	From               *mail.Address
	Username, Password string
	// TLS is StartTLS, Implicit or NoTLS. If it is empty, the port and the host decide.
	TLS string

	roots *x509.CertPool // nil for the system's
}

// IsLoopback reports whether a host is this machine, so that nothing sent to it crosses a network.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// Send hands a message to the server. A refusal that will not pass is marked as permanent.
func (s *Server) Send(ctx context.Context, m Message) error {
	err := s.send(ctx, s.compose(m))
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return fmt.Errorf("the mail server at %s: %w", s.address(), classify(err))
}

func (s *Server) address() string { return net.JoinHostPort(s.Host, strconv.Itoa(s.Port)) }

func (s *Server) send(ctx context.Context, message *gomail.Msg) error {
	conn, err := s.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { conn.Close() }) // the library heeds a context only while it dials
	defer stop()

	client, err := gomail.NewClient(s.Host, gomail.WithTLSPolicy(gomail.NoTLS), gomail.WithTimeout(sendLimit),
		gomail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return conn, nil }))
	if err != nil {
		return err
	}
	session, err := client.DialToSMTPClientWithContext(ctx)
	if err != nil {
		return err
	}
	if err := s.startTLS(session); err != nil {
		return err
	}
	if err := s.signIn(session); err != nil {
		return err
	}
	if err := client.SendWithSMTPClient(session, message); !message.IsDelivered() {
		return err
	}
	_ = session.Quit() // the server has the message, which an error would only send again
	return nil
}

func (s *Server) isImplicit() bool { return s.TLS == Implicit || s.TLS == "" && s.Port == implicitPort }

func (s *Server) tlsConfig() *tls.Config { return &tls.Config{ServerName: s.Host, RootCAs: s.roots} }

func (s *Server) dial(ctx context.Context) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: dialLimit}
	if s.isImplicit() {
		return (&tls.Dialer{NetDialer: dialer, Config: s.tlsConfig()}).DialContext(ctx, "tcp", s.address())
	}
	return dialer.DialContext(ctx, "tcp", s.address())
}

func (s *Server) startTLS(session *smtp.Client) error {
	if s.isImplicit() || s.TLS == NoTLS {
		return nil
	}
	optional := s.TLS == "" && IsLoopback(s.Host)
	offered, _ := session.Extension("STARTTLS")
	switch {
	case offered:
		config := s.tlsConfig()
		config.InsecureSkipVerify = optional // a local relay seldom has a certificate for "localhost"
		return session.StartTLS(config)
	case optional:
		return nil
	}
	return policy.Permanent(errors.New("it does not offer STARTTLS, so nothing was sent; " +
		"check smtp.port, or set smtp.tls to none for a relay that needs no password"))
}

func (s *Server) signIn(session *smtp.Client) error {
	if s.Username == "" {
		return nil
	}
	_, offered := session.Extension("AUTH")
	methods := strings.Fields(strings.ToUpper(offered))
	var auth smtp.Auth
	switch inClear := IsLoopback(s.Host); {
	case slices.Contains(methods, "PLAIN"):
		auth = smtp.PlainAuth("", s.Username, s.Password, s.Host, inClear)
	case slices.Contains(methods, "LOGIN"):
		auth = smtp.LoginAuth(s.Username, s.Password, s.Host, inClear)
	case slices.Contains(methods, "CRAM-MD5"):
		auth = smtp.CRAMMD5Auth(s.Username, s.Password)
	default:
		return policy.Permanent(errors.New("it takes no password by PLAIN, LOGIN or CRAM-MD5; " +
			"check smtp.port, or leave smtp.username and smtp.password out"))
	}
	if err := session.Auth(auth); err != nil {
		return fmt.Errorf("signing in: %w; check smtp.username and smtp.password", err)
	}
	return nil
}

// classify marks the failures that trying again will not cure.
func classify(err error) error {
	const firstPermanentCode = 500
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return policy.Permanent(fmt.Errorf("%w; check smtp.host, or trust the issuer through SSL_CERT_FILE", err))
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return policy.Permanent(fmt.Errorf("%w; check smtp.port, or set smtp.tls to starttls", err))
	}
	if reply, ok := errors.AsType[*textproto.Error](err); ok && reply.Code >= firstPermanentCode {
		return policy.Permanent(err)
	}
	if refusal, ok := errors.AsType[*gomail.SendError](err); ok && refusal.ErrorCode() >= firstPermanentCode {
		return policy.Permanent(err)
	}
	return err
}
