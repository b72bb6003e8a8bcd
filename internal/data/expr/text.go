package expr

import (
	"fmt"
	"regexp"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/data/batch"
)

// A textPredicate is a test of one text by another, both with their accents composed.
type textPredicate func(s, part string) bool

func textTest(test textPredicate) *function { return &function{call: test.call, loop: test.loop} }

func (test textPredicate) call(v []batch.Value) (batch.Value, error) {
	if v[0].Kind == batch.Null || v[1].Kind == batch.Null {
		return batch.Value{}, nil
	}
	return batch.OfBool(test(batch.Compose(v[0].String()), batch.Compose(v[1].String()))), nil
}

func matching(pattern *regexp.Regexp) *function {
	return textTest(func(s, _ string) bool { return pattern.MatchString(s) })
}

func matches(v []batch.Value) (batch.Value, error) {
	pattern, err := compilePattern(v[1].String())
	if err != nil {
		return batch.Value{}, err
	}
	return matching(pattern).call(v)
}

func length(v batch.Value) (batch.Value, error) {
	switch v.Kind {
	case batch.Null:
		return v, nil
	case batch.Nested:
		return batch.OfInt(countMembers(v)), nil
	}
	return batch.OfInt(countCharacters(v.String())), nil
}

func countCharacters(s string) int64 {
	if batch.IsASCII(s) {
		return int64(len(s))
	}
	return int64(utf8.RuneCountInString(batch.Compose(s)))
}

// position counts characters, as len and slices do. Expr counts bytes.
func position(index func(s, part string) int) scalar {
	return func(v []batch.Value) (batch.Value, error) {
		if v[0].Kind == batch.Null || v[1].Kind == batch.Null {
			return batch.Value{}, nil
		}
		text := batch.Compose(v[0].String())
		i := index(text, batch.Compose(v[1].String()))
		if i > 0 {
			i = utf8.RuneCountInString(text[:i])
		}
		return batch.OfInt(int64(i)), nil
	}
}

// slicing is x[from:to]. Expr's own would cut a character of several bytes in two.
var slicing = &function{call: slice, loop: sliceLoop}

func slice(v []batch.Value) (batch.Value, error) {
	from, to, err := numbers(v[1], v[2])
	switch {
	case from.Kind == batch.Null || v[0].Kind == batch.Null:
		return batch.Value{}, err
	case from.Kind != batch.Int || to.Kind != batch.Int:
		return batch.Value{}, fmt.Errorf("a slice takes whole numbers, not %s and %s; use int()", from, to)
	case v[0].IsObject():
		return batch.Value{}, batch.Misfits(v[0], "text or a list")
	case v[0].IsList():
		return sliceList(v[0], from.Int(), to.Int()), nil
	}
	return batch.OfText(sliceText(v[0].String(), from.Int(), to.Int())), nil
}

func sliceText(s string, from, to int64) string {
	if batch.IsASCII(s) {
		from, to = bounds(int64(len(s)), from, to)
		return s[from:to]
	}
	s = batch.Compose(s)
	from, to = bounds(int64(utf8.RuneCountInString(s)), from, to)
	s = skipCharacters(s, from)
	return s[:len(s)-len(skipCharacters(s, to-from))]
}

func skipCharacters(s string, count int64) string {
	for range count {
		_, size := utf8.DecodeRuneInString(s)
		s = s[size:]
	}
	return s
}

// bounds counts a negative one from the end, and keeps both within the size and in order.
func bounds(size, from, to int64) (start, end int64) {
	clamp := func(i int64) int64 {
		if i < 0 {
			i += size
		}
		return min(max(i, 0), size)
	}
	return min(clamp(from), clamp(to)), clamp(to)
}
