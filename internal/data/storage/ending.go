package storage

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// formatsOf has the formats that an ending stands for, the usual one first. Any other ending says nothing.
var formatsOf = map[string][]string{
	".csv": {"csv"}, ".tsv": {"csv"}, ".psv": {"csv"},
	".json":  {"json", "jsonl"}, // many programs give JSON Lines this ending
	".jsonl": {"jsonl"}, ".ndjson": {"jsonl"},
	".parquet": {"parquet"}, ".pq": {"parquet"},
	".xlsx": {"xlsx"}, ".xlsm": {"xlsx"},
}

// endingOf looks through that of a compressed file.
func endingOf(name string) string {
	name = strings.ToLower(name)
	if isCompressed(name) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return path.Ext(name)
}

func endingFits(name, format string) bool { return slices.Contains(formatsOf[endingOf(name)], format) }

// contradiction returns the format that a name's ending stands for, if it is not the given one.
func contradiction(name, format string) (other string) {
	formats := formatsOf[endingOf(name)]
	isText := !slices.Contains(formats, "parquet") && !slices.Contains(formats, "xlsx")
	if formats == nil || slices.Contains(formats, format) || format == "lines" && isText {
		return ""
	}
	return formats[0]
}

// InputDoubt returns the warning for an input whose ending is that of another format, or "".
func InputDoubt(name, format string) string {
	name = Show(name)
	other := contradiction(name, format)
	if other == "" {
		return ""
	}
	return fmt.Sprintf("%s is read as %s, though its name has the ending %s; if that is what it holds, read it as %s",
		name, format, endingOf(name), other)
}

// OutputDoubt is [InputDoubt] for an output.
func OutputDoubt(name, format string) string {
	other := contradiction(name, format)
	if other == "" {
		return ""
	}
	return fmt.Sprintf("%s is written as %s, though its name has the ending %s; change the ending, or write it as %s",
		name, format, endingOf(name), other)
}
