package mailer

import (
	"context"
	"errors"
	"mime"
	"net"
	"net/mail"
	"slices"
	"strings"
	"testing"

	"github.com/wneessen/go-mail/smtp"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/mailtest"
	"github.com/millrace/millrace/policy"
)

func reach(at *mailtest.Server, mode string) *Server {
	return &Server{
		Host: "127.0.0.1", Port: at.Port, From: &mail.Address{Address: "jobs@example.com"},
		Username: "jobs", Password: mailtest.Password, TLS: mode, roots: at.Roots,
	}
}

func to(address string) Message {
	return Message{Key: "key", To: []*mail.Address{check.Must(ParseAddress(address))}, Subject: "hello"}
}

func TestEncryption(t *testing.T) {
	for _, c := range []struct {
		security  mailtest.Security
		mode      string
		encrypted bool
	}{
		{mailtest.Plain, "", false}, {mailtest.StartTLS, "", true}, {mailtest.StartTLS, StartTLS, true},
		{mailtest.StartTLS, NoTLS, false}, {mailtest.Implicit, Implicit, true},
	} {
		server := mailtest.Start(t, c.security)
		check.OK(t, reach(server, c.mode).Send(t.Context(), to("a@example.com")))
		if got := <-server.Inbox; got.Encrypted != c.encrypted || got.User != "jobs" {
			t.Errorf("%+v gave %+v", c, got)
		}
	}
	if !(&Server{Port: 465}).isImplicit() || (&Server{Port: 587}).isImplicit() {
		t.Error("only port 465 begins with TLS")
	}
}

func TestAServerElsewhereGetsNothingInTheClear(t *testing.T) {
	local := reach(mailtest.Start(t, mailtest.Plain), "")
	elsewhere := &Server{Host: "mail.example.com", Username: "jobs", Password: mailtest.Password}
	session := check.Must(smtp.NewClient(check.Must(local.dial(t.Context())), elsewhere.Host))
	defer session.Close()
	check.Error(t, elsewhere.startTLS(session), "does not offer STARTTLS")
	check.Error(t, elsewhere.signIn(session), "unencrypted")
}

func TestOnlyRefusalsThatMayPassAreRetried(t *testing.T) {
	plain, secure := mailtest.Start(t, mailtest.Plain), mailtest.Start(t, mailtest.StartTLS)
	stranger, wrongPassword := reach(secure, StartTLS), reach(plain, "")
	stranger.roots, wrongPassword.Password = plain.Roots, "guess"
	for _, c := range []struct {
		server    *Server
		to, want  string
		permanent bool
	}{
		{reach(plain, ""), "nobody@example.com", "no such user", true},
		{reach(plain, ""), "busy@example.com", "try later", false},
		{wrongPassword, "a@example.com", "check smtp.username", true},
		{stranger, "a@example.com", "SSL_CERT_FILE", true},
		{reach(plain, StartTLS), "a@example.com", "STARTTLS", true},
		{reach(plain, Implicit), "a@example.com", "check smtp.port", true},
	} {
		err := c.server.Send(t.Context(), to(c.to))
		check.Error(t, err, c.want)
		if policy.IsPermanent(err) != c.permanent {
			t.Errorf("%v: permanent should be %t", err, c.permanent)
		}
	}
}

func TestASilentServerCanBeLeft(t *testing.T) {
	listener := check.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	accepted := make(chan net.Conn, 1)
	go func() {
		accepted <- check.Must(listener.Accept())
		cancel()
	}()
	err := reach(&mailtest.Server{Port: listener.Addr().(*net.TCPAddr).Port}, "").Send(ctx, to("a@example.com"))
	if (<-accepted).Close(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestHeadersStayText(t *testing.T) {
	server := mailtest.Start(t, mailtest.Plain)
	for subject, want := range map[string]string{
		"a\r\nBcc: b@example.com":        "a Bcc: b@example.com",
		"Größe, 日本":                      "",
		"=?utf-8?q?other?= words":        "",
		strings.Repeat("x", 3000):        "",
		strings.Repeat("ä b ", 99) + "c": "",
	} {
		message := to("Müller, Data <a@example.com>")
		message.Subject = subject
		check.OK(t, reach(server, "").Send(t.Context(), message))
		got := <-server.Inbox
		if want == "" {
			want = subject
		}
		if read := check.Must(new(mime.WordDecoder).DecodeHeader(got.Header.Get("Subject"))); read != want {
			t.Errorf("the subject is %q, want %q", read, want)
		}
		named := check.Must(got.Header.AddressList("To"))
		if got.Header.Get("Bcc") != "" || named[0].Name != "Müller, Data" || !slices.Equal(got.Recipients, []string{"a@example.com"}) {
			t.Errorf("got %v for %v", got.Header, got.Recipients)
		}
	}
	for _, text := range []string{"", "a", "a@example.com, b@example.com", "A <a@example.com>, B <b@example.com>", "a@example.com\nBcc: b@example.com"} {
		if address, err := ParseAddress(text); err == nil {
			t.Errorf("%q was read as %v", text, address)
		}
	}
}
