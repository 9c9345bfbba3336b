// Package contract has what the test kits of sources, adapters, resolvers and
// sinks share.
package contract

import (
	"fmt"
	"runtime/debug"
	"slices"
	"testing"
	"time"
)

// A Rule is one clause of a plugin's contract.
type Rule struct {
	// Name is that of the subtest, and Text says what the plugin must do.
	Name, Text string
	// Check returns how the plugin has broken the rule.
	Check func(*testing.T) error
}

// Verify returns an error that names the rule, if it is broken.
func (r Rule) Verify(t *testing.T) error {
	if err := Guard(func() error { return r.Check(t) }); err != nil {
		return fmt.Errorf("broken rule %q: %s.\n%w", r.Name, r.Text, err)
	}
	return nil
}

// Run checks each rule in a subtest.
func Run(t *testing.T, rules []Rule) {
	t.Helper()
	for _, r := range rules {
		t.Run(r.Name, func(t *testing.T) {
			if err := r.Verify(t); err != nil {
				t.Error(err)
			}
		})
	}
}

// Named returns the rule with that name, which must exist.
func Named(rules []Rule, name string) Rule {
	return rules[slices.IndexFunc(rules, func(r Rule) bool { return r.Name == name })]
}

// Guard calls a plugin's code, and turns a panic into an error.
func Guard(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return f()
}

// A Call is a plugin's code that runs in a goroutine, since it may never return.
type Call struct {
	done chan struct{}
	err  error
}

// Go starts f under [Guard].
func Go(f func() error) *Call {
	c := &Call{done: make(chan struct{})}
	go func() {
		defer close(c.done)
		c.err = Guard(f)
	}()
	return c
}

// Result reports whether the call has returned, and with which error.
func (c *Call) Result() (returned bool, err error) {
	select {
	case <-c.done:
		return true, c.err
	default:
		return false, nil
	}
}

// Wait is [Call.Result], once the call has returned or the time is up.
func (c *Call) Wait(patience time.Duration) (returned bool, err error) {
	select {
	case <-c.done:
	case <-time.After(patience):
	}
	return c.Result()
}

// Poll reports whether done returns true before the time is up.
func Poll(patience time.Duration, done func() bool) bool {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
