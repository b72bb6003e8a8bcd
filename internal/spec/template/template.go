package template

import (
	"context"
	"errors"
	"net/url"
	"regexp"
	"strings"
)

// Template is text with ${{ … }} in it, compiled and safe for concurrent use.
type Template struct {
	parts []part
}

// part is literal text or, if expr is set, an expression.
type part struct {
	text string
	expr *Expr
}

// Compile compiles text. Its error joins those of all the expressions.
func Compile(text string, check Checker) (*Template, error) {
	t := &Template{}
	var errs []error
	for text != "" {
		before, after, found := strings.Cut(text, "${{")
		if before != "" {
			t.parts = append(t.parts, part{text: before})
		}
		if !found {
			break
		}
		end := closing(after)
		if end < 0 {
			errs = append(errs, errors.New("a template is not closed; end it with }}, and check its quotes"))
			break
		}
		expr, err := CompileExpr(after[:end], check)
		if err != nil {
			errs = append(errs, err)
		}
		t.parts = append(t.parts, part{expr: expr})
		text = after[end+2:]
	}
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	return t, nil
}

// closing finds the }} that ends a template, passing over CEL's strings and maps.
func closing(text string) int {
	var quote byte
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case strings.HasPrefix(text[i:], "}}"):
			return i
		}
	}
	return -1
}

// Reads lists the paths that the template reads.
func (t *Template) Reads() []Path {
	var paths []Path
	for _, p := range t.parts {
		if p.expr != nil {
			paths = append(paths, p.expr.Reads()...)
		}
	}
	return paths
}

// Whole returns the expression of a template that is nothing else, or nil.
func (t *Template) Whole() *Expr {
	if len(t.parts) == 1 {
		return t.parts[0].expr
	}
	return nil
}

// Fill returns the text, or the value of a template that is one whole expression.
func (t *Template) Fill(ctx context.Context, scope Scope) (any, error) {
	return t.fill(ctx, scope, Plain)
}

func (t *Template) fill(ctx context.Context, scope Scope, mode Mode) (any, error) {
	if whole := t.Whole(); whole != nil {
		return whole.Eval(ctx, scope)
	}
	var out strings.Builder
	for i, p := range t.parts {
		text := p.text
		if p.expr != nil {
			value, err := p.expr.Eval(ctx, scope)
			if err != nil {
				return nil, err
			}
			text = Text(value)
			switch {
			case mode == URL && i > 0:
				text = escape(out.String(), text)
			case mode == Code:
				text = escapeQuoted(openQuote(out.String()), text)
			}
		}
		out.WriteString(text)
	}
	return out.String(), nil
}

var hostAndPort = regexp.MustCompile(`^([\w.-]+|\[[\da-fA-F:.]+\])(:\d+)?$`)

// escape percent-encodes a value that follows before in a URL.
func escape(before, value string) string {
	switch {
	case (strings.HasSuffix(before, "://") || strings.HasSuffix(before, "@")) && hostAndPort.MatchString(value):
		return value
	case value == "." || value == "..":
		return strings.Repeat("%2E", len(value))
	}
	return strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
}

// openQuote returns the quote of the string literal in which code ends, or 0.
func openQuote(code string) (quote byte) {
	for i := 0; i < len(code); i++ {
		switch c := code[i]; {
		case quote == 0 && (c == '"' || c == '\'' || c == '`'):
			quote = c
		case c == quote:
			quote = 0
		case c == '\\' && quote != 0 && quote != '`':
			i++
		}
	}
	return quote
}

// escapeQuoted keeps a value inside the string literal that it is placed in.
func escapeQuoted(quote byte, value string) string {
	switch quote {
	case 0:
		return value
	case '`':
		return strings.ReplaceAll(value, "`", "``")
	}
	return strings.NewReplacer(`\`, `\\`, string(quote), `\`+string(quote), "\n", `\n`, "\r", `\r`).Replace(value)
}
