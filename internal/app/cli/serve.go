package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/net/netutil"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/server"
	"github.com/millrace/millrace/telemetry"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/spec"
)

const (
	defaultAddress = "127.0.0.1:7470"
	maxConnections = 1024
	// shutdownGrace is how long the requests under way get to finish.
	shutdownGrace = 5 * time.Second
)

// A serveCall is one use of the serve command.
type serveCall struct {
	*app
	address, toolPrefix string
	hosts               []string
}

func (a *app) serveCommand() *cobra.Command {
	s := &serveCall{app: a}
	cmd := &cobra.Command{
		Use: "serve", Short: "Serve the web pages, the HTTP API and MCP, and fire the schedules", Args: takes(0, 0),
		Long: `Serve the web pages, the HTTP API and MCP, fire the schedules, and go on with
the runs that no process owns. It prints a link that signs you in. The token in
that link is kept in the file "token" beside the database, and lets its holder
run commands as you.`,
		Example: "  millrace serve\n  millrace serve --no-shell --allow-dir data",
		RunE:    func(cmd *cobra.Command, _ []string) error { return s.serve(cmd.Context()) },
	}
	flags := cmd.Flags()
	flags.StringVar(&s.address, "listen", defaultAddress, "the `address` to listen on; port 0 takes a free one")
	flags.StringArrayVar(&s.hosts, "host", nil, "a `name` under which the server is reached; may be repeated")
	toolPrefixFlag(cmd, &s.toolPrefix)
	a.limitFlags(cmd)
	return cmd
}

func (s *serveCall) serve(ctx context.Context) error {
	if s.address == "" { // as from an unset variable, which would open every interface
		return errors.New("--listen is empty; give an address such as " + defaultAddress)
	}
	listener, err := net.Listen("tcp", s.address) // first, so that a second server takes over no runs
	if err != nil {
		return fmt.Errorf("%w\nChoose another address with --listen, such as 127.0.0.1:0 for any free port", err)
	}
	defer listener.Close()
	token, err := loadToken(s.beside("token"))
	if err != nil {
		return err
	}
	s.serverURL = s.addressForOthers(listener.Addr().(*net.TCPAddr))
	handler, err := s.open(ctx, token)
	if err != nil {
		return err
	}
	defer handler.Close()
	if err := s.announce(listener.Addr().(*net.TCPAddr), token); err != nil {
		return err
	}
	web := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.console, slog.LevelWarn),
	}
	defer web.Close()
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(netutil.LimitListener(listener, maxConnections)) }()
	select {
	case err := <-failed:
		return exit{exitFailed, err}
	case <-ctx.Done():
	}
	s.console.note("stopping; unfinished runs go on at the next start")
	handler.Close()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	_ = web.Shutdown(grace) // those that are left are cut off
	return nil
}

func (s *serveCall) open(ctx context.Context, token string) (*server.Server, error) {
	opts, err := s.tracing(ctx)
	if err != nil {
		return nil, err
	}
	metrics := telemetry.NewMetrics()
	s.streamHook = metrics
	opened, err := s.openService(ctx, append(opts, metrics.EngineOption(), s.logFailures(), workflow.Observe(s.console.logIgnored))...)
	if err != nil {
		return nil, err
	}
	metrics.Watch(opened.Engine)
	if host, _, _ := net.SplitHostPort(s.address); host != "" && net.ParseIP(host) == nil {
		s.hosts = append(s.hosts, host)
	}
	return server.New(opened.Engine, (*spec.Loader)(opened.Loader), token,
		server.Hosts(s.hosts...), server.ToolPrefix(s.toolPrefix), server.Metrics(metrics))
}

// logFailures names each run that fails, since nobody is watching it. A child's failure is its parent's.
func (s *serveCall) logFailures() workflow.EngineOption {
	console := s.openConsole()
	return service.OnFailure(func(failure *workflow.RunError, name string) {
		console.display.Printf("%s error: workflow %s: %v", clock(time.Now()), name, failure)
	})
}

func baseURL(at *net.TCPAddr) string {
	if at.IP.IsUnspecified() {
		at = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: at.Port}
	}
	return "http://" + at.String() + "/"
}

// addressForOthers is the address to which notifications link, unless the settings give one.
func (s *serveCall) addressForOthers(at *net.TCPAddr) string {
	if at.IP.IsLoopback() || len(s.hosts) == 0 {
		return baseURL(at)
	}
	return "http://" + net.JoinHostPort(s.hosts[0], strconv.Itoa(at.Port))
}

func (s *serveCall) announce(at *net.TCPAddr, token string) error {
	if !at.IP.IsLoopback() {
		s.console.display.Printf("warning: %s can be reached from other machines, "+
			"and the token would travel unencrypted; put a TLS proxy before it", at)
	}
	base := baseURL(at)
	link := base + "?token=" + url.QueryEscape(token)
	return s.answer(map[string]string{"url": base, "sign_in": link, "token_file": s.beside("token")},
		fmt.Sprintf("Serving %s. Sign in at %s\n", s.database(), link))
}
