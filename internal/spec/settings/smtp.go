package settings

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net"
	"net/mail"
	"strings"

	"github.com/millrace/millrace/internal/spec/mailer"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

const submissionPort = 587

// ErrNoSMTP means that the settings name no mail server.
var ErrNoSMTP = errors.New("no mail server is set; " +
	"add smtp: { host: mail.example.com, from: jobs@example.com } to the settings file")

// HasSMTP reports whether the settings name a mail server.
func (s *Settings) HasSMTP() bool { return s.smtp != nil }

// SMTP returns the mail server, with its secrets read.
func (s *Settings) SMTP(ctx context.Context) (*mailer.Server, error) {
	if !s.HasSMTP() {
		return nil, ErrNoSMTP
	}
	return filled(ctx, s, s.smtp, decodeSMTP)
}

func (s *Settings) readSMTP(n *yamlnode.Node, problems *yamlnode.Problems) {
	if problems.Map(written(n, "smtp", problems), "smtp", "host", "port", "from", "username", "password", "tls") {
		decodeSMTP(n, problems)
		s.smtp = s.compile(n, problems)
	}
}

func decodeSMTP(n *yamlnode.Node, problems *yamlnode.Problems) *mailer.Server {
	host, port := problems.Require(n, "smtp", "host"), n.Get("port")
	server := &mailer.Server{
		Host:     problems.String(host, "host"),
		Port:     cmp.Or(problems.Count(port, "port", 1), submissionPort),
		From:     decodeAddress(problems.Require(n, "smtp", "from"), problems),
		Username: problems.String(n.Get("username"), "username"),
		Password: problems.String(n.Get("password"), "password"),
		TLS:      problems.Choice(n.Get("tls"), "tls", mailer.StartTLS, mailer.Implicit, mailer.NoTLS),
	}
	if server.Port > math.MaxUint16 {
		problems.Add(port.Pos, "port must be at most %d; mail servers usually listen on 587 or 465", math.MaxUint16)
	}
	if (server.Username == "") != (server.Password == "") {
		problems.Add(n.Pos, `smtp needs both "username" and "password", or neither`)
	}
	if host.Absent() || host.IsTemplate() {
		return server
	}
	if server.Host == "" || strings.ContainsAny(server.Host, ":/ ") && net.ParseIP(server.Host) == nil {
		problems.Add(host.Pos, `host must be a name such as mail.example.com, with the port under "port"`)
	}
	if server.TLS == mailer.NoTLS && server.Password != "" && !mailer.IsLoopback(server.Host) {
		problems.Add(n.Get("tls").Pos, "with tls: none the password would cross the network unencrypted; "+
			"leave tls out, or the username and the password")
	}
	return server
}

func decodeAddress(n *yamlnode.Node, problems *yamlnode.Problems) *mail.Address {
	if n.Absent() || n.IsTemplate() {
		return nil
	}
	address, err := mailer.ParseAddress(problems.String(n, "a mail address"))
	if err != nil {
		problems.Add(n.Pos, "%v", err)
	}
	return address
}
