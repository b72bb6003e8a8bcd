package policy_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/millrace/millrace/policy"
)

func ExampleRetry_Next() {
	retry := policy.Retry{Attempts: 5, Delay: time.Second}
	for i, err := range []error{
		errors.New("timed out"),
		policy.After(errors.New("too many requests"), time.Minute),
		policy.Permanent(errors.New("no such account")),
	} {
		delay, again := retry.Next(i+1, err, 0)
		fmt.Println(err, again, delay)
	}
	// Output:
	// timed out true 1s
	// too many requests true 1m0s
	// no such account false 0s
}

func ExampleBreaker() {
	breaker := policy.NewBreaker(2, time.Hour)
	for range 3 {
		fmt.Println(breaker.Do(func() error { return errors.New("connection refused") }))
	}
	// Output:
	// connection refused
	// connection refused
	// the circuit breaker is open after repeated failures
}

func ExampleLimiter() {
	limiter := policy.NewLimiter(10, time.Hour, policy.Burst(2))
	fmt.Println(limiter.Allow(), limiter.Allow(), limiter.Allow())
	// Output: true true false
}
