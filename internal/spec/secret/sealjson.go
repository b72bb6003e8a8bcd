package secret

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/sealed"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// SealJSON returns a valid JSON text as it may be stored: as it is if it holds
// no secret, and otherwise in an envelope of package sealed.
func (s *Sealer) SealJSON(data []byte) []byte {
	data = sealed.Disarm(data)
	if len(s.masker.current()) == 0 {
		return data
	}
	shown, cuts := s.cut(data)
	if len(cuts.pieces) == 0 {
		return data
	}
	var hidden []byte
	for piece := range cuts.pieces {
		hidden = append(append(hidden, piece...), 0)
	}
	return sealed.Wrap(s.box(s.masker.namesIn(hidden), cuts.list.Bytes()), shown)
}

// OpenJSON undoes SealJSON for every envelope in a JSON text.
func (s *Sealer) OpenJSON(data []byte) ([]byte, error) {
	return sealed.Replace(data, func(box, shown []byte) ([]byte, error) {
		list, err := s.Open(box)
		if err != nil {
			return nil, err
		}
		return paste(shown, list)
	})
}

// SealName is SealJSON for a name, such as a key of a run's context.
func (s *Sealer) SealName(name string) string {
	quoted, _ := yamlnode.EncodeJSON(name) // a string always encodes
	stored := s.SealJSON(quoted)
	switch {
	case sealed.In(stored):
		return string(stored)
	case sealed.IsName(name): // it only looks like an envelope, so it gets one of its own
		return string(sealed.Wrap(s.box(nil, nil), quoted))
	}
	return name
}

// OpenName undoes SealName.
func (s *Sealer) OpenName(stored string) (string, error) {
	if !sealed.IsName(stored) {
		return stored, nil
	}
	quoted, err := s.OpenJSON([]byte(stored))
	if err != nil {
		return "", err
	}
	var name string
	err = json.Unmarshal(quoted, &name)
	return name, err
}

// cuts lists what masking has taken out of a JSON text. Only that goes into the
// box, so that a large value with a secret in it is not stored twice.
//
// For each string or number that was masked, the list has how many were passed
// over before it, whether it was a number, and its masks. A mask has its distance
// from the one before and the number of its piece, followed by the piece if it is new.
type cuts struct {
	list   *codec.Encoder
	pieces map[string]int
}

// cut masks a JSON text as [Masker.JSON] does.
func (s *Sealer) cut(data []byte) ([]byte, cuts) {
	c := cuts{list: codec.NewEncoder(codec.Bin, nil), pieces: map[string]int{}}
	shown, passed := make([]byte, 0, len(data)), 0
	for len(data) > 0 {
		token, text := nextToken(data)
		data = data[len(token):]
		if text == "" {
			shown = append(shown, token...)
			continue
		}
		r := redact(text, s.masker.current())
		if r.hidden == nil {
			shown = append(shown, token...)
			passed++
			continue
		}
		if !utf8.ValidString(r.String()) { // a secret that is no text has cut a character in two
			r.hide(0, len(text))
		}
		c.list.WriteUvarint(uint64(passed))
		c.list.WriteBool(token[0] != '"')
		c.addMasks(&r)
		masked, _ := yamlnode.EncodeJSON(r.String()) // a string always encodes
		shown = append(shown, masked...)
		passed = 0
	}
	return shown, c
}

func (c cuts) addMasks(r *redaction) {
	spans := r.spans()
	c.list.WriteLen(len(spans))
	end := 0
	for _, span := range spans {
		c.list.WriteUvarint(uint64(span.from - end))
		end = span.to
		piece := r.text[span.from:span.to]
		number, known := c.pieces[piece]
		if known {
			c.list.WriteUvarint(uint64(number))
			continue
		}
		c.list.WriteUvarint(uint64(len(c.pieces)))
		c.list.WriteBytes([]byte(piece))
		c.pieces[piece] = len(c.pieces)
	}
}

// paste puts a list of [cuts] back into a masked JSON text.
func paste(shown, list []byte) ([]byte, error) {
	d := codec.NewDecoder(codec.Bin, list)
	out := make([]byte, 0, len(shown))
	var pieces []string
	for d.Remaining() > 0 {
		start, end, masked := findToken(shown, d.ReadUvarint())
		isNumber := d.ReadBool()
		var text strings.Builder
		for range d.ReadLen(1) {
			gap, number := d.ReadUvarint(), d.ReadUvarint()
			if number == uint64(len(pieces)) {
				pieces = append(pieces, string(d.BorrowBytes()))
			}
			if number >= uint64(len(pieces)) || gap > uint64(len(masked)) || !strings.HasPrefix(masked[gap:], Mask) {
				return nil, errDamagedBox
			}
			text.WriteString(masked[:gap])
			text.WriteString(pieces[number])
			masked = masked[int(gap)+len(Mask):]
		}
		if d.Err() != nil {
			return nil, errDamagedBox
		}
		text.WriteString(masked)
		token := []byte(text.String())
		if !isNumber {
			token, _ = yamlnode.EncodeJSON(text.String()) // a string always encodes
		}
		out = append(append(out, shown[:start]...), token...)
		shown = shown[end:]
	}
	return slices.Concat(out, shown), nil
}

// findToken passes over some strings and numbers, and returns the place and text
// of the next. The text is empty if there is none.
func findToken(data []byte, pass uint64) (start, end int, text string) {
	for end < len(data) {
		token, text := nextToken(data[end:])
		start, end = end, end+len(token)
		if text == "" {
			continue
		}
		if pass == 0 {
			return start, end, text
		}
		pass--
	}
	return end, end, ""
}
