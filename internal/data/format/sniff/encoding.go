package sniff

import "unicode/utf8"

// Encoding guesses that of a file with no byte-order mark. Unless it is sure, it has seen only ASCII.
func Encoding(head []byte) (label string, sure bool) {
	var zeros [2]int
	for i, c := range head[:min(len(head), 1024)] {
		if c == 0 {
			zeros[i%2]++
		}
	}
	switch enough := min(len(head), 1024) / 8; {
	case zeros[1] > max(enough, 1) && zeros[1] > 4*zeros[0]:
		return "UTF-16LE", true
	case zeros[0] > max(enough, 1) && zeros[0] > 4*zeros[1]:
		return "UTF-16BE", true
	}
	valid, invalid := 0, 0
	for len(head) > 0 && utf8.FullRune(head) {
		r, size := utf8.DecodeRune(head)
		if size > 1 {
			valid++
		} else if r == utf8.RuneError {
			invalid++
		}
		head = head[size:]
	}
	if invalid > valid {
		return "Windows-1252", true
	}
	return "UTF-8", valid > 0
}
