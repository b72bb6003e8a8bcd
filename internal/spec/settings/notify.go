package settings

import (
	"context"
	"net/mail"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// A Rule is one entry of notify.
type Rule struct {
	on, workflows []string
	Receivers     []Receiver
}

// A Receiver is a webhook or one mail address.
type Receiver struct {
	IsMail bool
	// Written is as the file has it, which for a webhook may be a secret.
	Written string
	Pos     yamlnode.Pos

	tree *template.Tree
}

// IsOn reports whether the rule asks for news of any runs that come to a state.
func (r Rule) IsOn(state string) bool { return slices.Contains(r.on, state) }

// Matches reports whether the rule asks for news of a workflow's runs that come to a state.
func (r Rule) Matches(state, workflow string) bool {
	fits := func(pattern string) bool {
		matched, _ := path.Match(noSlashes(pattern), noSlashes(workflow)) // it was checked on loading
		return matched
	}
	return r.IsOn(state) && (r.workflows == nil || slices.ContainsFunc(r.workflows, fits))
}

// noSlashes lets * match a slash too, since a workflow's name is no path.
func noSlashes(text string) string { return strings.ReplaceAll(text, "/", "\x00") }

// Webhook returns a receiver's URL, with its secrets read.
func (s *Settings) Webhook(ctx context.Context, r Receiver) (*url.URL, error) {
	return filled(ctx, s, r.tree, decodeWebhook)
}

// Address returns a receiver's mail address.
func (s *Settings) Address(ctx context.Context, r Receiver) (*mail.Address, error) {
	return filled(ctx, s, r.tree, func(n *yamlnode.Node, problems *yamlnode.Problems) *mail.Address {
		if n.Absent() {
			problems.Add(r.Pos, "the mail address is empty; give one such as data@example.com")
		}
		return decodeAddress(n, problems)
	})
}

func (s *Settings) readRules(n *yamlnode.Node, problems *yamlnode.Problems) {
	const what = "an entry of notify"
	for _, entry := range problems.List(written(n, "notify", problems), "notify") {
		if !problems.Map(written(entry, what, problems), what, "on", "workflows", "webhook", "mail") {
			continue
		}
		rule := Rule{
			on:        readStates(entry.Get("on"), problems),
			workflows: readPatterns(entry.Get("workflows"), problems),
			Receivers: s.readReceivers(entry, problems),
		}
		if len(rule.Receivers) == 0 {
			problems.Add(entry.Pos, `%s needs "webhook" or "mail"`, what)
		}
		s.Notify = append(s.Notify, rule)
	}
}

// oneOrMore returns the items of a list. Any other value is a list of one.
func oneOrMore(n *yamlnode.Node, what string, problems *yamlnode.Problems) []*yamlnode.Node {
	switch {
	case n.Absent():
		return nil
	case !n.Is(yamlnode.List):
		return []*yamlnode.Node{n}
	case len(n.Items) == 0 || slices.ContainsFunc(n.Items, (*yamlnode.Node).Absent):
		problems.Add(n.Pos, "%s is empty, or has an empty item; fill it in, or leave it out", what)
		return nil
	}
	return n.Items
}

func readStates(n *yamlnode.Node, problems *yamlnode.Problems) (states []string) {
	if n.Absent() {
		return []string{"failed"}
	}
	for _, item := range oneOrMore(n, "on", problems) {
		state := problems.Choice(written(item, "on", problems), "state", "failed", "suspended", "completed", "cancelled")
		states = append(states, state)
	}
	return states
}

func readPatterns(n *yamlnode.Node, problems *yamlnode.Problems) (patterns []string) {
	for _, item := range oneOrMore(n, "workflows", problems) {
		pattern := problems.String(written(item, "workflows", problems), "each item of workflows")
		if _, err := path.Match(pattern, ""); err != nil {
			problems.Add(item.Pos, "%q is not a valid pattern; use *, ? and [a-z], as in nightly-*", pattern)
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}

func (s *Settings) readReceivers(entry *yamlnode.Node, problems *yamlnode.Problems) (receivers []Receiver) {
	add := func(n *yamlnode.Node, isMail bool) {
		receivers = append(receivers, Receiver{isMail, n.Text, n.Pos, s.compile(n, problems)})
	}
	for _, hook := range oneOrMore(entry.Get("webhook"), "webhook", problems) {
		decodeWebhook(hook, problems)
		add(hook, false)
	}
	for _, address := range oneOrMore(entry.Get("mail"), "mail", problems) {
		decodeAddress(address, problems)
		add(address, true)
		if !s.HasSMTP() {
			problems.Add(entry.Get("mail").Pos, "%v", ErrNoSMTP)
		}
	}
	return receivers
}

// decodeWebhook never repeats the text, since the address of a hook is its password.
func decodeWebhook(n *yamlnode.Node, problems *yamlnode.Problems) *url.URL {
	if n.IsTemplate() {
		return nil
	}
	u := webAddress(strings.TrimSpace(n.Text))
	if u == nil {
		problems.Add(n.Pos, "webhook must be a URL that begins with https:// or http://")
	}
	return u
}
