package mailer

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/mail"
	"regexp"
	"strings"
	"unicode"

	gomail "github.com/wneessen/go-mail"
)

// A Message is one mail in plain text.
type Message struct {
	// Key makes the Message-ID, by which a receiver can tell a repeat. It holds only letters and digits.
	Key           string
	To            []*mail.Address
	Subject, Body string
	Attachments   []Attachment
}

// An Attachment is a file that goes with a message.
type Attachment struct {
	Name    string
	Content io.ReadSeeker
}

// ParseAddress reads exactly one address. The name before it is text, even if it has a comma and no quotes.
func ParseAddress(text string) (*mail.Address, error) {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return nil, fmt.Errorf("the address %.80q holds a line break or another control character; take that out", text)
	}
	if address, err := mail.ParseAddress(text); err == nil {
		return address, nil
	}
	if name, rest, named := strings.Cut(text, "<"); named && !strings.Contains(name, "@") {
		if address, err := mail.ParseAddress("<" + rest); err == nil {
			address.Name = strings.TrimSpace(name)
			return address, nil
		}
	}
	return nil, fmt.Errorf("%.80q is not one mail address; "+
		"write data@example.com or Data Team <data@example.com>, and several as a list", text)
}

// MessageID returns that of the message with a key, without its brackets.
func (s *Server) MessageID(key string) string {
	return key + s.From.Address[strings.LastIndexByte(s.From.Address, '@'):]
}

func (s *Server) compose(m Message) *gomail.Msg {
	composed := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	composed.FromMailAddress(s.From)
	composed.ToMailAddress(m.To...)
	composed.Subject(literal(oneLine(m.Subject)))
	composed.SetMessageIDWithValue(s.MessageID(m.Key))
	composed.SetGenHeader("Auto-Submitted", "auto-generated") // so that nobody's absence notice answers it
	composed.SetBodyString(gomail.TypeTextPlain, m.Body)
	for _, attachment := range m.Attachments {
		composed.AttachReadSeeker(oneLine(attachment.Name), attachment.Content)
	}
	return composed
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}

// literal encodes the text that the library would leave as it is, though a reader would
// decode it or a server refuse its length.
func literal(text string) string {
	if !regexp.MustCompile(`=\?|\S{200}`).MatchString(text) {
		return text
	}
	const most = 39 // bytes, so that a line keeps within 76 characters
	var words []string
	var word []byte
	flush := func() {
		words = append(words, "=?UTF-8?b?"+base64.StdEncoding.EncodeToString(word)+"?=")
		word = nil
	}
	for _, r := range text {
		if len(word)+len(string(r)) > most {
			flush()
		}
		word = append(word, string(r)...)
	}
	flush()
	return strings.Join(words, " ")
}
