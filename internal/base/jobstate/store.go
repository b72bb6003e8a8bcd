// Package jobstate keeps what an incremental job remembers from one run to the next.
//
// Such a job never ends. It works in rounds, each of which reads what is new, and a run
// finishes the round that it finds begun. A [State] is a log of the present round's
// checkpoints, laid over a log that also holds the [Record] of all rounds before.
package jobstate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
)

// Log is stream.Log.
type Log interface {
	Frames(context.Context) iter.Seq2[[]byte, error]
	Append(ctx context.Context, seq uint64, frame []byte, full bool) error
	Close() error
}

// A Store keeps the logs of states apart from those of runs, which are pruned.
type Store interface {
	// OpenState opens or creates the log of a [Key]. It fails with [ErrHeld] while another has it open, unless
	// that is the same holder and can be cut off. The log also has the method Forget of a stream.Log.
	OpenState(ctx context.Context, key, holder string) (Log, error)
	// ReadStates returns the frames of each log, whoever holds it.
	ReadStates(ctx context.Context) ([][][]byte, error)
}

// Logs keeps states as logs of a store that knows nothing of them. It is the OpenLog of that.
type Logs[L Log] func(ctx context.Context, name string) (L, error)

// OpenState implements [Store].
func (open Logs[L]) OpenState(ctx context.Context, key, holder string) (Log, error) {
	log, err := open(WithHolder(ctx, holder), key)
	if err != nil {
		return nil, err
	}
	if _, forgets := Log(log).(forgetter); !forgets {
		return nil, errors.Join(errors.New("to keep a state, the store's logs need the method Forget"), log.Close())
	}
	return log, nil
}

// ReadStates implements [Store].
func (Logs[L]) ReadStates(context.Context) ([][][]byte, error) { return nil, errors.ErrUnsupported }

// A Lender is a store of checkpoints that belongs to a workflow step.
type Lender interface {
	// States returns those of the step's back end, and a holder that is the same for all attempts of the step.
	States() (store Store, holder string)
}

type holderKey struct{}

// WithHolder tells a store that is reached only by its OpenLog, as through a wrapper, that the log is a state.
func WithHolder(ctx context.Context, holder string) context.Context {
	return context.WithValue(ctx, holderKey{}, holder)
}

// HolderOf returns what [WithHolder] was given.
func HolderOf(ctx context.Context) (holder string, isState bool) {
	holder, isState = ctx.Value(holderKey{}).(string)
	return holder, isState
}

// ErrHeld is why a state cannot be opened while another run has it.
var ErrHeld = errors.New("another run is using it")

// KeyPrefix begins each [Key].
const KeyPrefix = "state-"

// Key returns what a store knows a state by. It is short, and safe in a file's name.
func Key(name string) string { return fmt.Sprintf("%s%.16x", KeyPrefix, sha256.Sum256([]byte(name))) }

// List returns the states in a store, to be looked at.
func List(ctx context.Context, store Store) (states []*State, _ error) {
	logs, err := store.ReadStates(ctx)
	if err != nil {
		return nil, err
	}
	for _, frames := range logs {
		s := new(State)
		for _, frame := range frames {
			if err := s.read(frame); err != nil {
				return nil, err
			}
		}
		if s.Name != "" {
			states = append(states, s)
		}
	}
	return states, nil
}

// Reset makes a state forget all that it has loaded. The next run begins at a value of the cursor, if that is not empty.
func Reset(ctx context.Context, store Store, name, from string) error {
	log, err := openLog(ctx, store, name, "")
	if err != nil {
		return err
	}
	defer log.Close()
	s := &State{log: log}
	if err := s.load(ctx); from == "" { // this is also the cure for a state that cannot be read
		return log.(forgetter).Forget(ctx) //nolint:forcetypeassert // as a Store promises
	} else if err != nil {
		return err
	}
	if !s.HasCursor {
		return fault.Invalid.Mark(fmt.Errorf("the state %q is one of files, and has no cursor to set", name))
	}
	s.Record = Record{Name: name, HasCursor: true, From: from, Shown: from}
	return s.store(ctx, nil, true)
}

type forgetter interface{ Forget(context.Context) error }

func openLog(ctx context.Context, store Store, name, holder string) (Log, error) {
	log, err := store.OpenState(ctx, Key(name), holder)
	if errors.Is(err, ErrHeld) {
		return nil, fmt.Errorf("the state %q cannot be opened: %w; wait until that run has ended", name, ErrHeld)
	}
	return log, err
}

// ResetCommand returns the command that resets a state, for a shell.
func ResetCommand(name string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:"
	if strings.Trim(name, plain) != "" {
		name = "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
	}
	return "millrace state reset " + name
}
