package json

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/base/charset"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

type parser struct {
	layout *layout
	out    *format.Emitter
	json   objectReader
	row    batch.Row
	text   string // of the current object
}

func (p *parser) Text() string { return p.text }

func (p *parser) Parse(c *format.Chunk, out *format.Emitter) error {
	p.out = out
	if l := c.Layout.(*layout); l != p.layout {
		p.layout = l
		p.json.origin, p.json.converters, p.json.OneLine = l.file.Name, l.file.Converters, l.oneLine
		p.json.forgetKeys()
	}
	if p.layout.oneLine {
		return p.decodeLines(c, out.ValidUTF8, out.Emit)
	}
	return p.decodeArray(c, out.ValidUTF8, out.Emit)
}

// deliver passes on the object that was just read.
func (p *parser) deliver(path *keyPath, text string, line int64, emit func(*batch.Row) error) error {
	p.row.Line, p.text = line, text
	if path.repeated != nil {
		return p.out.Reject(line, text, fmt.Sprintf("the object has the key %q twice; keep one of them", *path.repeated))
	}
	if len(path.converters) > 0 {
		if reason := p.out.Convert(path.converters, &p.row); reason != "" {
			return p.out.Reject(line, text, reason)
		}
	}
	p.out.Records++
	return emit(&p.row)
}

func (p *parser) decodeLines(c *format.Chunk, valid bool, emit func(*batch.Row) error) error {
	data := batch.View(c.Data)
	for line := c.Line; data != ""; line++ {
		if valid {
			if path, end := p.json.read(data, 0, &p.row); end > 0 {
				if rest, next := format.NextLine(data[end:]); rest == "" {
					p.out.End = len(c.Data) - len(data) + end + next
					if err := p.deliver(path, data[:end], line, emit); err != nil {
						return err
					}
					data = data[end+next:]
					continue
				}
			}
		}
		text, next := format.NextLine(data)
		p.out.End = len(c.Data) - len(data) + next
		if err := p.decodeOne(text, line, emit); err != nil {
			return err
		}
		data = data[next:]
	}
	return nil
}

// decodeOne is the careful way, for text that should be one object or nothing.
func (p *parser) decodeOne(text string, line int64, emit func(*batch.Row) error) error {
	text, ok := p.layout.file.Repair(text, line)
	if !ok {
		return p.out.Reject(line, text, p.layout.file.NotUTF8("the row"))
	}
	start := p.json.Skip(text, len(text)-len(charset.TrimMark(text)))
	if start == len(text) {
		return nil
	}
	path, end := p.json.read(text, start, &p.row)
	if end >= 0 {
		if end = p.json.Skip(text, end); end == len(text) {
			return p.deliver(path, text[start:], line, emit)
		}
		end = ^end
	}
	at := ^end
	before := text[format.AfterLastBreak([]byte(text[:at])):at]
	where := fmt.Sprintf("column %d", utf8.RuneCountInString(before)+1)
	if breaks := format.CountLines([]byte(text[:at])); breaks > 0 {
		where = fmt.Sprintf("line %d, %s", line+breaks, where)
	}
	var reason string
	switch {
	case text[start] == '[' && p.layout.oneLine:
		reason = "the line starts a list, not an object; if the file is one JSON array, read it as json"
	case text[start] != '{':
		reason = fmt.Sprintf("a row must be a JSON object, not %s; correct or remove it", batch.Quote(text[start:]))
	case at == len(text) && p.layout.oneLine:
		reason = "the object does not end on its line; complete it, or read the file as json if its objects span lines"
	default:
		reason = fmt.Sprintf("invalid JSON at %s, before %s; correct it", where, batch.Quote(text[at:min(at+20, len(text))]))
	}
	return p.out.Reject(line, text, reason)
}

func (p *parser) decodeArray(c *format.Chunk, valid bool, emit func(*batch.Row) error) error {
	data := batch.View(c.Data)
	line, counted := c.Line, 0
	for i := 0; ; {
		for i = p.json.Skip(data, i); i < len(data) && data[i] == ','; {
			i = p.json.Skip(data, i+1)
		}
		if i == len(data) {
			return nil
		}
		line, counted = line+format.CountLines(c.Data[counted:i]), i
		var err error
		path, end := p.json.read(data, i, &p.row)
		if end >= 0 && valid {
			p.out.End = end
			err = p.deliver(path, data[i:end], line, emit)
		} else {
			if end = endOfElement(data, i); end == 0 {
				end = len(data)
			}
			p.out.End = end
			err = p.decodeOne(strings.TrimSuffix(data[i:end], ","), line, emit)
		}
		if err != nil {
			return err
		}
		i = end
	}
}
