package fault

import (
	"fmt"
	"slices"
)

// An Option is a setting that a message names. A workflow file and a Go program
// spell it differently, so it stays a value until a [Wording] makes text of it.
type Option struct {
	// Key and Value are as a workflow file has them. With no Value the option is only named.
	Key, Value string
	// Phrase, if set, is what a workflow file's user is told instead of "key: value".
	Phrase string
}

// Key names an option.
func Key(key string) Option { return Option{Key: key} }

// Set names an option with the value to give it.
func Set(key string, value any) Option { return Option{Key: key, Value: fmt.Sprint(value)} }

// String words the option for a workflow file.
func (o Option) String() string {
	switch {
	case o.Phrase != "":
		return o.Phrase
	case o.Value == "":
		return o.Key
	}
	return o.Key + ": " + o.Value
}

// A Message is text whose options are not worded yet.
type Message struct {
	format string
	args   []any
}

// Messagef keeps the arguments of [fmt.Sprintf] for later. Among them may be
// options, other messages, and values with a method Message.
func Messagef(format string, args ...any) Message { return Message{format, args} }

// IsZero reports whether there is no message.
func (m Message) IsZero() bool { return m.format == "" }

// String words the message for a workflow file.
func (m Message) String() string { return Wording(nil).Sprintf(m.format, m.args...) }

// A Wording spells options for one kind of user. The nil Wording is that of workflow files.
type Wording func(Option) string

// Sprintf is [fmt.Sprintf] with the options among its arguments worded. It
// never looks into text, so what came from the user stays as it is.
func (w Wording) Sprintf(format string, args ...any) string {
	text, _ := w.word(Message{format, args})
	return text
}

// Errorf returns an error whose cure names options.
func (w Wording) Errorf(kind Kind, cause, cureFormat string, args ...any) *Error {
	cure, options := w.word(Message{cureFormat, args})
	return &Error{Kind: kind, Cause: cause, Cure: cure, Options: options}
}

func (w Wording) word(m Message) (string, []Option) {
	var options []Option
	args := slices.Clone(m.args)
	for i, arg := range args {
		if source, ok := arg.(interface{ Message() Message }); ok {
			arg = source.Message()
		}
		switch arg := arg.(type) {
		case Option:
			options = append(options, arg)
			if w != nil {
				args[i] = w(arg)
			}
		case Message:
			text, named := w.word(arg)
			args[i], options = text, append(options, named...)
		}
	}
	return fmt.Sprintf(m.format, args...), options
}
