package stream

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/millrace/millrace/policy"
)

// An Option configures one stage. Each operator says which it takes, and all
// take [Name]. A job with an option that does not fit its stage is refused
// before any item is read.
type Option struct {
	name  string
	kind  optionSet
	apply func(*settings) error
}

type optionSet uint32

const (
	optName    optionSet = 1 << iota
	optWorkers           // Workers, Unordered
	optAttempt           // Retry, Timeout, Breaker, RecoverPanics
	optReject            // SkipErrors, DeadLetter
	optFallback
	optRestart
	optEncoding
	optTTL
	optMaxKeys
	optBudget
	optBloom
	optBatch // MaxWait, MaxWeight
	optEventTime
	optOnlyIf
	optExpand // MaxDepth, VisitOnce

	optCall = optWorkers | optAttempt | optReject
)

// settings holds what options have set. An option cannot know its stage's
// types, so the fields of type any are checked when the stage is built.
type settings struct {
	name      string
	workers   int
	unordered bool

	retry      policy.Retry
	restart    policy.Retry
	timeout    time.Duration
	breaker    *policy.Breaker
	recovers   bool
	onlyIf     func(error) bool
	skip       bool
	deadLetter *deadLetter
	fallback   any // func(context.Context, A, error) (B, error)

	encodings []userEncoding
	ttl       time.Duration
	maxKeys   int
	budget    int
	bloom     bloomSize
	maxWait   time.Duration
	maxWeight int
	weigh     any // func(T) int
	eventTime any // func(T) time.Time
	lateness  time.Duration

	levels    uint64 // MaxDepth plus one, or zero
	visitKey  any    // func(T) K
	newVisits any    // func(*stage) visits[T]
}

// Name names a stage in errors, statistics and checkpoints. Without it a stage
// is named for its kind: "map", then "map-2" and so on.
func Name(name string) Option {
	return Option{"Name", optName, func(s *settings) error {
		s.name = name
		if name == "" {
			return errors.New("the option Name needs a name that is not empty")
		}
		return nil
	}}
}

// Workers runs a stage's function on n goroutines and keeps the order of the
// items. The stage reads at most max(8192, 4n) items ahead of what it has
// passed on, and only 4n while an item takes more than 0.4 ms. Workers(1)
// starts no goroutine.
func Workers(n int) Option {
	return Option{"Workers", optWorkers, func(s *settings) error {
		s.workers = n
		return positive("Workers", n)
	}}
}

// Unordered lets [Workers] pass on each result as soon as it is ready.
func Unordered() Option {
	return Option{"Unordered", optWorkers, func(s *settings) error {
		s.unordered = true
		return nil
	}}
}

// TTL makes [Dedupe], [MapCached], [MapKeyed] or [FlatMapKeyed] forget a key after d.
func TTL(d time.Duration) Option {
	return Option{"TTL", optTTL, func(s *settings) error {
		s.ttl = d
		return positive("TTL", d)
	}}
}

// MaxKeys makes [Dedupe] or [MapCached] remember at most n keys.
func MaxKeys(n int) Option {
	return Option{"MaxKeys", optMaxKeys, func(s *settings) error {
		s.maxKeys = n
		return positive("MaxKeys", n)
	}}
}

func positive[N int | time.Duration](what string, n N) error {
	if n <= 0 {
		return fmt.Errorf("%s needs a value above zero, not %v", what, n)
	}
	return nil
}

// typedOption returns an option's function as the type that the stage needs, or
// nil if the option was not given.
func typedOption[V any](s *stage, option string, value any) V {
	typed, _ := value.(V)
	s.checkOptionType(option, value, typed)
	return typed
}

// checkOptionType refuses s if an option was given a function of another type than that of needed.
func (s *stage) checkOptionType(option string, given, needed any) {
	if given != nil && reflect.TypeOf(given) != reflect.TypeOf(needed) {
		s.refuseOption(option, given, reflect.TypeOf(needed).String())
	}
}

func (s *stage) refuseOption(option string, given any, neededType string) {
	s.refuse(fmt.Errorf("the option %s was given a %T, but this stage needs a %s", option, given, neededType))
}
