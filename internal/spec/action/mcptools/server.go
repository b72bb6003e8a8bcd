package mcptools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/millrace/millrace/internal/base/confine"
	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/action/internal/payload"
	"github.com/millrace/millrace/internal/spec/action/internal/proc"
	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

const (
	startLimit = time.Minute
	exitGrace  = time.Second // to leave by itself once its input has closed
)

// server is one entry of the settings, and the process that serves it now.
type server struct {
	name, dir string
	settings  *template.Tree
	secret    func(name string) (string, error)

	turn    chan struct{} // a lock whose waiters can be cancelled
	current *process
	closed  bool
}

func decodeCommand(n *yamlnode.Node, dir string, problems *yamlnode.Problems) proc.Command {
	problems.Map(n, "a server", "command", "args", "env", "cwd")
	return proc.Command{
		Name: problems.String(problems.Require(n, "a server", "command"), "command"),
		Args: proc.Args(n.Get("args"), problems),
		Env:  proc.Env(n.Get("env"), problems),
		Dir:  confine.Join(dir, problems.String(n.Get("cwd"), "cwd")),
	}
}

// running returns the server's process, which it starts if none is alive.
func (s *server) running(ctx context.Context) (*process, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if s.closed {
		return nil, policy.Permanent(fmt.Errorf("the MCP server %s has been shut down", s.name))
	}
	if s.current != nil {
		if s.current.alive() {
			return s.current, nil
		}
		s.current.stop()
	}
	var err error
	s.current, err = s.start(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot start the MCP server %s: %w", s.name, err)
	}
	return s.current, nil
}

func (s *server) start(ctx context.Context) (*process, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startLimit, fmt.Errorf("it did not answer within %v", startLimit))
	defer cancel()
	filled, err := s.settings.Fill(ctx, func(_, name string) (any, error) {
		if s.secret == nil || name == "" {
			return nil, errors.New("no secrets are available here")
		}
		return s.secret(name)
	})
	if err != nil {
		return nil, err
	}
	var problems yamlnode.Problems
	command := decodeCommand(filled, s.dir, &problems)
	if err := problems.Err(); err != nil {
		return nil, err
	}
	group, err := proc.Start(command)
	if err != nil {
		return nil, err
	}
	p := newProcess(group)
	if err := p.connect(ctx); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, fmt.Errorf("%w; it %s", err, p.stop())
	}
	return p, nil
}

func (s *server) close() {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	s.closed = true
	if s.current != nil {
		s.current.stop()
	}
}

// process is one life of a server.
type process struct {
	group   *proc.Group
	session *mcp.ClientSession
	tools   map[string]*mcp.Tool
	hungUp  chan struct{}
	// stop ends the process, and says how it ended and what it last wrote.
	stop func() string
}

func newProcess(group *proc.Group) *process {
	p := &process{group: group, hungUp: make(chan struct{}), tools: map[string]*mcp.Tool{}}
	var stderr tailBuffer
	drained := make(chan struct{})
	go func() {
		_, _ = io.Copy(&stderr, group.Stderr) // until it is closed
		close(drained)
	}()
	p.stop = sync.OnceValue(func() string {
		_ = group.Stdin.Close()
		patience, cancel := context.WithTimeout(context.Background(), exitGrace)
		defer cancel()
		for _, ended := range []<-chan struct{}{group.Exited(), drained} {
			select {
			case <-ended:
			case <-patience.Done():
			}
		}
		reason := group.Close().Reason
		<-drained
		if len(stderr) > 0 {
			reason += ": " + suggest.LastOf(stderr)
		}
		return reason
	})
	return p
}

func (p *process) connect(ctx context.Context) (err error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "millrace", Version: "1"}, nil)
	transport := &mcp.IOTransport{Reader: p.group.Stdout, Writer: p.group.Stdin, MaxLineLength: payload.DefaultLimit}
	p.session, err = client.Connect(ctx, &tap{Transport: transport}, nil)
	if err != nil {
		return err
	}
	go func() {
		_ = p.session.Wait() // a call reports the reason
		close(p.hungUp)
	}()
	for tool, err := range p.session.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		p.tools[tool.Name] = tool
	}
	return nil
}

func (p *process) alive() bool {
	select {
	case <-p.hungUp:
		return false
	case <-p.group.Exited():
		return false
	default:
		return true
	}
}

// tailBuffer keeps the end of what is written to it.
type tailBuffer []byte

func (w *tailBuffer) Write(p []byte) (int, error) {
	const keep = 4096
	*w = append(*w, p...)
	*w = (*w)[max(len(*w)-keep, 0):]
	return len(p), nil
}
