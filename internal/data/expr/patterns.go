package expr

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

// compilePattern composes accents, as is done to the text that it is to match.
func compilePattern(text string) (*regexp.Regexp, error) {
	pattern, err := regexp.Compile(batch.Compose(text))
	mistake, ok := errors.AsType[*syntax.Error](err)
	if !ok {
		return pattern, err
	}
	cure := "to match a sign such as ( or * itself, put it in brackets, as in [(]"
	if mistake.Code == syntax.ErrInvalidPerlOp || mistake.Code == syntax.ErrInvalidNamedCapture ||
		mistake.Code == syntax.ErrInvalidEscape {
		cure = "a pattern cannot look ahead or behind, or refer to a group; match the surroundings too, " +
			"and put the part that you want in ( )"
	}
	return nil, fmt.Errorf("the pattern %s is not valid (%s: %s); %s", batch.Quote(text), mistake.Code, mistake.Expr, cure)
}

// groupOf takes the number or the name of a group.
func groupOf(pattern *regexp.Regexp, name string) (int, error) {
	group, err := strconv.Atoi(name)
	if err != nil {
		group = pattern.SubexpIndex(name)
	}
	if group < 0 || group > pattern.NumSubexp() {
		return 0, fmt.Errorf("the pattern %s has no group %s; 0 is the whole match, and each ( ) is a group, from 1",
			batch.Quote(pattern.String()), batch.Quote(name))
	}
	return group, nil
}

// extractMatch allocates once for each match, as package regexp takes no room from its caller.
func extractMatch(text string, arguments int) (*function, error) {
	pattern, err := compilePattern(text)
	if err != nil {
		return nil, err
	}
	return writer(func(space *batch.Space, v, name batch.Value) (_ batch.Value, err error) {
		group := 0
		if arguments == 3 && !isNull(name) {
			group, err = groupOf(pattern, textOf(space, name))
		}
		if err != nil || isNull(v) || isNull(name) {
			return batch.Value{}, err
		}
		s := batch.Compose(textOf(space, v))
		match := pattern.FindStringSubmatchIndex(s)
		if match == nil || match[2*group] < 0 {
			return batch.Value{}, nil
		}
		return batch.OfText(s[match[2*group]:match[2*group+1]]), nil
	}).function(), nil
}

const longestReplaced = 64 << 20

var errReplacedTooLong = errors.New("the result of regex_replace is longer than 64MB; use a pattern that matches less often")

func replaceMatches(text string, _ int) (*function, error) {
	pattern, err := compilePattern(text)
	if err != nil {
		return nil, err
	}
	var templates memo[string]
	return writer(func(space *batch.Space, v, with batch.Value) (batch.Value, error) {
		template, err := templates.get(with, func(with string) (string, error) { return templateOf(pattern, with) })
		if err != nil || isNull(v) || isNull(with) {
			return batch.Value{}, err
		}
		original := textOf(space, v)
		s := batch.Compose(original)
		matches := pattern.FindAllStringSubmatchIndex(s, -1)
		if matches == nil {
			return batch.OfText(original), nil
		}
		grown, start, done := *space, len(*space), 0
		for _, match := range matches {
			grown = append(grown, s[done:match[0]]...)
			grown, done = pattern.ExpandString(grown, template, s, match), match[1]
			if len(grown)-start > longestReplaced {
				return batch.Value{}, errReplacedTooLong
			}
		}
		*space = append(grown, s[done:]...)
		return batch.OfText(space.From(start)), nil
	}).function(), nil
}

var reference = regexp.MustCompile(`\\[\d\\]|\$(?:\d+|\{\w+\}|\$)?`)

// templateOf rewrites a replacement for package regexp, which would put nothing for $1st or for a missing group.
func templateOf(pattern *regexp.Regexp, with string) (template string, err error) {
	template = reference.ReplaceAllStringFunc(with, func(found string) string {
		switch found {
		case "$", "$$":
			return "$$"
		case `\\`:
			return `\`
		}
		group, missing := groupOf(pattern, strings.Trim(found, `\${}`))
		if missing != nil {
			err = fmt.Errorf(`%w; write $$ for a dollar sign and \\ for a backslash`, missing)
		}
		return fmt.Sprintf("${%d}", group)
	})
	return template, err
}
