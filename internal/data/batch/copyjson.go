package batch

import "encoding/binary"

// CopyJSON is the quick way of [AppendJSON], for a cell that is written as it is spelt. Dst must have room for
// the text and two quotes. It returns how many bytes it has filled in, or 0 if the cell is not of that sort.
func CopyJSON(dst []byte, kind Kind, text string) int {
	n, isQuoted := len(text), kind.IsQuoted()
	if isQuoted {
		dst[n+1], dst[0] = '"', '"'
		dst = dst[1:]
	}
	// Head has the first eight bytes, filled up with digits, and tail the last eight of a longer text.
	var head, tail uint64
	switch {
	case n > 16:
		return copyLongJSON(dst, kind, text)
	case n >= 8:
		head, tail = load64(text), load64(text[n-8:])
		binary.LittleEndian.PutUint64(dst[n-8:], tail)
		binary.LittleEndian.PutUint64(dst, head)
	case n >= 4:
		first, last := load32(text), load32(text[n-4:])
		binary.LittleEndian.PutUint32(dst[n-4:], last)
		binary.LittleEndian.PutUint32(dst, first)
		head = uint64(first) | uint64(last)<<(uint(n-4)*8&63) | '0'*ones<<(uint(n)*8&63)
	case n > 0:
		dst[n-1], dst[n/2], dst[0] = text[n-1], text[n/2], text[0]
		head = uint64(text[0]) | uint64(text[n/2])<<(uint(n/2)*8&63) | uint64(text[n-1])<<(uint(n-1)*8&63)
		head |= '0' * ones << (uint(n) * 8 & 63)
	default:
		return 0
	}
	// Digits also stand in for the bytes that tail shares with head.
	fresh := ^(^uint64(0) >> (uint(max(n-8, 0)) * 8))
	tail = tail&fresh | '0'*ones&^fresh
	switch {
	case isQuoted && !anyNeedsCare(head) && !anyNeedsCare(tail):
		return n + len(`""`)
	case isQuoted || kind == Document:
		return 0
	case kind != Numeral || nonDigits(head)|nonDigits(tail) == 0 && text[0] != '0' || isPlainNumber(text, head, tail):
		return n
	}
	return 0
}

func copyLongJSON(dst []byte, kind Kind, text string) int {
	if !kind.IsQuoted() || !IsASCII(text) {
		return 0
	}
	isPlain := TestFor('\\').Copy(dst, text)
	if !isPlain {
		return 0
	}
	return len(text) + len(`""`)
}

// isPlainNumber reports whether text is digits with no leading zero, and at most
// one point between them. The words have each of its bytes once, and otherwise digits.
func isPlainNumber(text string, head, tail uint64) bool {
	inHead, inTail := nonDigits(head), nonDigits(tail)
	points := inHead | inTail>>1
	// Each byte that is no digit is compared with a point.
	strays := (head^'.'*ones)&(inHead>>7*0xFF) | (tail^'.'*ones)&(inTail>>7*0xFF)
	hasLeadingZero := text[0] == '0' && len(text) > 1 && text[1] != '.'
	return strays|points&(points-1) == 0 && text[0] != '.' && text[len(text)-1] != '.' && !hasLeadingZero
}
