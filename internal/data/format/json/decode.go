package json

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/base/charset"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

type parser struct {
	layout *layout
	out    *format.Parsed
	json   objectReader
}

func (p *parser) Parse(c *format.Chunk, out *format.Parsed) error {
	p.out = out
	if l := c.Layout.(*layout); l != p.layout {
		p.layout, p.json.origin, p.json.OneLine = l, l.file.Name, l.oneLine
		p.json.forgetKeys()
	}
	p.json.Reset()
	if p.layout.oneLine {
		p.parseLines(c)
	} else {
		p.parseArray(c)
	}
	return nil
}

// add adds the object that was just read.
func (p *parser) add(path *keyPath, line int64, record format.Record) {
	if path.repeated != nil {
		p.out.Reject(line, record, fmt.Sprintf("the object has the key %q twice; keep one of them", *path.repeated))
		return
	}
	columns, row := p.out.Add(path.shape, line, record)
	cells := p.json.cells[:len(columns)]
	for place, column := range columns {
		column.Texts[row], column.Kinds[row] = cells[place].text, cells[place].kind
	}
}

func (p *parser) parseLines(c *format.Chunk) {
	data := batch.View(c.Data)
	for line, start := c.Line, 0; start < len(data); line++ {
		path, end := p.json.read(data, start)
		if next := afterBreak(data, end); next > 0 && (p.out.ValidUTF8 || utf8.ValidString(data[start:end])) {
			p.add(path, line, format.Record{Text: data[start:end], End: next})
			start = next
			continue
		}
		text, size := format.NextLine(data[start:])
		start += size
		p.parseOne(line, format.Record{Text: text, End: start})
	}
}

// afterBreak returns the offset past a line break at i, or 0 if there is none.
func afterBreak(data string, i int) int {
	switch {
	case i < 0 || i == len(data) || data[i] != '\n' && data[i] != '\r':
		return 0
	case strings.HasPrefix(data[i:], "\r\n"):
		return i + 2
	}
	return i + 1
}

// parseOne is the careful way, for text that should be one object or nothing.
func (p *parser) parseOne(line int64, record format.Record) {
	text, ok := p.layout.file.Repair(record.Text, line)
	record.Text = text
	if !ok {
		p.out.Reject(line, record, p.layout.file.NotUTF8("the row"))
		return
	}
	start := p.json.Skip(text, len(text)-len(charset.TrimMark(text)))
	if start == len(text) {
		return
	}
	path, end := p.json.read(text, start)
	if end >= 0 {
		end = p.json.Skip(text, end)
	}
	if end != len(text) {
		p.out.Reject(line, record, p.explain(text, line, start, max(end, ^end)))
		return
	}
	record.Text = text[start:]
	p.add(path, line, record)
}

// explain words the fault at an offset of a record.
func (p *parser) explain(text string, line int64, start, at int) string {
	before := text[format.AfterLastBreak([]byte(text[:at])):at]
	where := fmt.Sprintf("column %d", utf8.RuneCountInString(before)+1)
	if breaks := format.CountLines([]byte(text[:at])); breaks > 0 {
		where = fmt.Sprintf("line %d, %s", line+breaks, where)
	}
	switch {
	case text[start] == '[' && p.layout.oneLine:
		return "the line starts a list, not an object; if the file is one JSON array, read it as json"
	case text[start] != '{':
		return fmt.Sprintf("a row must be a JSON object, not %s; correct or remove it", batch.Quote(text[start:]))
	case at == len(text) && p.layout.oneLine:
		return "the object does not end on its line; complete it, or read the file as json if its objects span lines"
	}
	return fmt.Sprintf("invalid JSON at %s, before %s; correct it", where, batch.Quote(text[at:min(at+20, len(text))]))
}

func (p *parser) parseArray(c *format.Chunk) {
	data := batch.View(c.Data)
	line, counted := c.Line, 0
	for start := p.skipCommas(data, 0); start < len(data); {
		line, counted = line+format.CountLines(c.Data[counted:start]), start
		path, end := p.json.read(data, start)
		if end >= 0 && (p.out.ValidUTF8 || utf8.ValidString(data[start:end])) {
			p.add(path, line, format.Record{Text: data[start:end], End: end})
		} else {
			end = cmp.Or(endOfElement(data, start), len(data))
			p.parseOne(line, format.Record{Text: strings.TrimSuffix(data[start:end], ","), End: end})
		}
		start = p.skipCommas(data, end)
	}
}

func (p *parser) skipCommas(data string, i int) int {
	for i = p.json.Skip(data, i); i < len(data) && data[i] == ','; {
		i = p.json.Skip(data, i+1)
	}
	return i
}
