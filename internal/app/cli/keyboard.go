package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/millrace/millrace/internal/app/cli/live"
)

// keyboard reads one line for one question at a time. A read cannot be called
// off, so that of an abandoned question serves the next.
type keyboard struct {
	mu      sync.Mutex
	reader  *bufio.Reader
	pending chan typed
}

type typed struct {
	line string
	err  error
}

var errQuestionsChanged = errors.New("the question may have been settled elsewhere")

// next waits for a line. The caller holds mu.
func (k *keyboard) next(ctx context.Context, read func() (string, error), changed <-chan struct{}) (string, error) {
	if k.pending == nil {
		pending := make(chan typed, 1)
		k.pending = pending
		go func() {
			line, err := read()
			pending <- typed{line, err}
		}()
	}
	select {
	case t := <-k.pending:
		k.pending = nil
		return t.line, t.err
	case <-changed:
		return "", errQuestionsChanged
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (k *keyboard) line() (string, error) {
	if k.reader == nil {
		k.reader = bufio.NewReader(os.Stdin)
	}
	return k.reader.ReadString('\n')
}

// ask shows a question and returns the line typed, unless the open questions change first.
func (c *console) ask(ctx context.Context, question string) (string, error) {
	c.keyboard.mu.Lock()
	defer c.keyboard.mu.Unlock()
	resume := c.display.Pause()
	defer resume()
	fmt.Fprint(os.Stderr, live.Printable(question))
	line, err := c.keyboard.next(ctx, c.keyboard.line, c.changed)
	if err != nil {
		fmt.Fprintln(os.Stderr)
	}
	return strings.TrimSpace(line), err
}

func (c *console) askHidden(ctx context.Context, question string) (string, error) {
	c.keyboard.mu.Lock()
	defer c.keyboard.mu.Unlock()
	resume := c.display.Pause()
	defer resume()
	if c.keyboard.pending != nil { // that read shows what is typed
		fmt.Fprint(os.Stderr, "Press Enter to go on. ")
		if _, err := c.keyboard.next(ctx, nil, nil); err != nil {
			return "", err
		}
	}
	fd := int(os.Stdin.Fd())
	if state, err := term.GetState(fd); err == nil {
		defer term.Restore(fd, state) //nolint:errcheck // brings the echo back after Ctrl-C, if it can
	}
	fmt.Fprint(os.Stderr, question)
	defer fmt.Fprintln(os.Stderr)
	return c.keyboard.next(ctx, func() (string, error) {
		line, err := term.ReadPassword(fd)
		return string(line), err
	}, nil)
}
