package yamlnode

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Text that is copied from a web page often holds these.
const (
	noBreakSpace = "\u00a0"
	noBreakHint  = "a no-break space (U+00A0) stands where YAML needs a plain one; type the spaces again"
)

// A yamlParser turns the library's tree into Nodes and expands its aliases. It counts the nodes and bytes that
// result, since a small file can expand without bound.
type yamlParser struct {
	file     string
	lines    []string
	problems *Problems
	nodes    int
	bytes    int
	// bangs holds the places of every "!", since the library forgets a lone one.
	bangs map[[2]int]bool
}

func parseYAML(file string, data []byte, problems *Problems) *Node {
	p := yamlParser{file: file, lines: strings.Split(string(data), "\n"), problems: problems, bangs: map[[2]int]bool{}}
	for i, line := range p.lines {
		column := 0
		for _, r := range line {
			column++
			if r == '!' {
				p.bangs[[2]int{i + 1, column}] = true
			}
		}
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	root := &Node{Pos: Pos{File: file, Line: 1, Column: 1}}
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root
		} else if err != nil {
			p.syntaxError(err)
			return nil
		}
		n := p.value(document.Content[0], 1)
		switch {
		case n == nil:
			return nil
		case n.Kind == Null:
		case root.Kind != Null:
			problems.Add(n.Pos, "a second document starts here; keep one to a file")
			return nil
		default:
			root = n
		}
	}
}

func (p *yamlParser) pos(y *yaml.Node) Pos { return Pos{File: p.file, Line: y.Line, Column: y.Column} }

// value converts y, or returns nil once a limit is passed.
func (p *yamlParser) value(y *yaml.Node, depth int) *Node {
	n := &Node{Pos: p.pos(y)}
	p.nodes++
	if !withinLimits(n.Pos, depth, p.nodes, p.problems) {
		return nil
	}
	if y.Kind == yaml.AliasNode {
		return p.value(y.Alias, depth+1)
	}
	p.bytes += len(y.Value)
	if p.bytes > MaxSize {
		p.problems.Add(n.Pos, "aliases expand the file beyond the limit of %d MiB", MaxSize>>20)
		return nil
	}
	tagged := y.Style&yaml.TaggedStyle != 0 || p.bangs[[2]int{y.Line, y.Column}]
	if tagged {
		p.problems.Add(n.Pos,
			`YAML reads a leading "!" as a tag, and tags are not supported; put the whole value in quotes`)
	}
	switch y.Kind {
	case yaml.SequenceNode:
		n.Kind = List
		for _, child := range p.rejoin(y, 1) {
			item := p.value(child, depth+1)
			if item == nil {
				return nil
			}
			n.Items = append(n.Items, item)
		}
	case yaml.MappingNode:
		n.Kind = Map
		if !p.fields(n, y, depth) {
			return nil
		}
	default:
		n.Kind, n.Text = String, y.Value
		if y.Style == 0 {
			n.Kind, n.Text = resolve(y.Value)
		} else if tagged && y.Value == "" {
			n.Text = "true" // spares the reader a second complaint about the same value
		}
	}
	return n
}

func (p *yamlParser) fields(n *Node, y *yaml.Node, depth int) bool {
	keys, content := fieldSet{}, p.rejoin(y, 2)
	var merged []*Node
	for i := 0; i+1 < len(content); i += 2 {
		key, value := content[i], p.value(content[i+1], depth+1)
		if value == nil {
			return false
		}
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		p.bytes += len(key.Value)
		switch {
		case key.Kind != yaml.ScalarNode:
			p.problems.Add(p.pos(key), `a key must be text; a template is written "${{ … }}", with the dollar sign`)
		case key.Style == 0 && (strings.HasPrefix(key.Value, noBreakSpace) ||
			strings.Contains(key.Value, ":"+noBreakSpace)):
			p.problems.Add(p.pos(key), "%s", noBreakHint)
		case key.Value == "<<" && key.Style == 0 && value.Kind == List:
			merged = append(merged, value.Items...)
		case key.Value == "<<" && key.Style == 0:
			merged = append(merged, value)
		default:
			keys.add(n, Field{Key: key.Value, Pos: p.pos(key), Value: value}, p.problems)
		}
	}
	for _, source := range merged {
		if source.Kind != Map {
			p.problems.expected(source, `what "<<" merges`, "a map")
		}
		for _, f := range source.Fields {
			if _, overridden := keys[f.Key]; !overridden {
				keys.add(n, f, p.problems)
			}
		}
	}
	return true
}

// rejoin returns the content of a list (width 1) or a map (width 2). Where an
// unquoted comma has cut a call such as round(x, 2) in pieces, it reports that
// and joins them, so that the pieces cause no further complaints.
func (p *yamlParser) rejoin(y *yaml.Node, width int) []*yaml.Node {
	if y.Style&yaml.FlowStyle == 0 {
		return y.Content
	}
	plain := func(y *yaml.Node) bool { return y.Kind == yaml.ScalarNode && y.Style == 0 }
	open := func(text string) int { return strings.Count(text, "(") - strings.Count(text, ")") }
	content := make([]*yaml.Node, 0, len(y.Content))
	for i := 0; i+width <= len(y.Content); i += width {
		content = append(content, y.Content[i:i+width]...)
		whole := *content[len(content)-1]
		if !plain(&whole) {
			continue
		}
		const mostPieces = 20
		for j := i + width; open(whole.Value) > 0 && j+width <= len(y.Content) && j <= i+mostPieces*width; j += width {
			piece := y.Content[j]
			if piece.Kind != yaml.ScalarNode || width == 2 && y.Content[j+1].Value != "" {
				break
			}
			whole.Value += ", " + piece.Value
			if open(whole.Value) <= 0 {
				p.problems.Add(p.pos(&whole),
					"inside { } or [ ] a comma ends the value; put it in quotes: '%s'", whole.Value)
				content[len(content)-1], i = &whole, j
			}
		}
	}
	return content
}

// resolve types an unquoted scalar. Only what JSON would call a number is one
// (and ".5"), so codes such as 00501, +4930 and 0x1F keep their spelling.
func resolve(text string) (Kind, string) {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return Null, ""
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return Bool, strings.ToLower(text)
	}
	digits := text
	if strings.HasPrefix(strings.TrimPrefix(text, "-"), ".") {
		digits = strings.Replace(text, ".", "0.", 1)
	}
	if IsNumber(digits) {
		return Number, digits
	}
	return String, text
}

// IsNumber reports whether text is a number in JSON's grammar.
func IsNumber(text string) bool {
	digit := func(b byte) bool { return '0' <= b && b <= '9' }
	return text != "" && (text[0] == '-' || digit(text[0])) && digit(text[len(text)-1]) && json.Valid([]byte(text))
}

func hasNoBreakSpace(line string) bool { return strings.Contains(line, noBreakSpace) }

// syntaxError reports the library's error, with a hint for the usual causes.
// The library's errors have neither types nor fields, so their words are all that there is to go by.
func (p *yamlParser) syntaxError(err error) {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasPrefix(message, "line ") {
		_, message, _ = strings.Cut(message, ": ")
	}
	// The library names the line on which the enclosing value starts. The mistake
	// is on the last line of the shortest beginning that fails in the same way.
	at := Pos{File: p.file, Line: 1 + sort.Search(len(p.lines)-1, func(i int) bool {
		again := yaml.Unmarshal([]byte(strings.Join(p.lines[:i+1], "\n")), new(yaml.Node))
		return again != nil && again.Error() == err.Error()
	})}
	line := p.lines[at.Line-1]
	indent := len(line) - len(strings.TrimLeft(line, " \t"))
	at.Column = indent + 1
	hint := "check the indentation, and put quotes round the whole of a value that starts with one"
	switch {
	case strings.Contains(message, "max depth"):
		withinLimits(at, MaxDepth+1, 0, p.problems)
		return
	case slices.ContainsFunc(p.lines[max(at.Line-2, 0):at.Line], hasNoBreakSpace):
		hint = "on this line or the one before, " + noBreakHint
	case strings.Contains(line[:indent], "\t") || strings.Contains(message, "tab character"):
		hint = "indent with spaces, not tabs"
	case strings.Contains(message, "',' or") && strings.Contains(line, "${{"):
		hint = `inside { } or [ ] a template needs quotes: "${{ … }}"`
	case strings.Contains(message, "',' or"):
		hint = "close the bracket, and put quotes round a value that holds any of , ? [ ] { }"
	case strings.Contains(message, "mapping values"):
		hint = `check the indentation, and put quotes round a value that holds ": "`
	case strings.Contains(message, "escape") || strings.Contains(message, "hexdecimal"):
		hint = "put text with backslashes in single quotes"
	case strings.Contains(message, "anchor") || strings.Contains(message, "alphabetic") ||
		strings.Contains(message, "cannot start any token"):
		hint = "put quotes round a value that starts with any of * & @ % `"
	}
	p.problems.Add(at, "not valid YAML: %s; %s", message, hint)
}
