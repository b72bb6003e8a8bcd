package xlsx

import "strings"

// attribute returns a copy of a value of the tag, or "".
func (s *scanner) attribute(name string) string {
	for _, a := range s.attributes {
		if a.name == name {
			return string(decodeEscapes(appendUnescaped(nil, a.value), 0))
		}
	}
	return ""
}

func (s *scanner) flag(name string) bool { return isTrue(s.attribute(name)) }

func isTrue(text string) bool { return text == "1" || strings.EqualFold(text, "true") }

// appendContent appends the text of the element that has been started, which has no other in it.
func (s *scanner) appendContent(dst []byte) []byte {
	for start := len(dst); !s.closes; {
		if !s.next() || s.opens {
			s.fail(errMalformed)
			break
		}
		dst = append(appendUnescaped(dst, s.before), s.verbatim...)
		if len(dst)-start > mostToken {
			s.fail(errLongToken)
		}
	}
	return dst
}

// appendRichText appends the runs of a string, without the readings that go above Japanese text.
func (s *scanner) appendRichText(dst []byte, element string) []byte {
	for start := len(dst); s.nextWithin(element); {
		switch {
		case s.starts("t"):
			dst = decodeEscapes(s.appendContent(dst), len(dst))
		case s.starts("rPh"):
			s.skip("rPh")
		}
		if len(dst)-start > mostToken {
			s.fail(errLongToken)
		}
	}
	return dst
}

// skip goes to the end of the element that has been started.
func (s *scanner) skip(element string) {
	for more := true; more; {
		more = s.nextWithin(element)
	}
}
