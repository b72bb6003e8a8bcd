package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"
	"github.com/ncruces/go-strftime"

	"github.com/millrace/millrace/internal/data/batch"
)

// The letters of directives. %Z is not among them, since a Time has no name for its zone.
const (
	writtenLetters = "YyCGgmBbhdejAauwVUWHkIlMSfpPsFTRDrcxXznt%"
	readLetters    = "YymBbhdejAaHIMSfpFTRDz%"
	clockLetters   = "HIMSTR"
)

var directive = regexp.MustCompile(`(?s)%(?::z|[-_0^]?.?)`)

// lettersOf returns the letter of each directive, or an error for one that is not allowed.
func lettersOf(format, allowed string) (letters string, _ error) {
	for _, found := range directive.FindAllString(format, -1) {
		letter := found[len(found)-1:]
		switch {
		case letter == "Z":
			return "", fmt.Errorf("%s cannot be used, as a date has an offset but no name of a zone; use %%z or %%:z", found)
		case found == "%" || !strings.Contains(allowed, letter):
			return "", fmt.Errorf("%s in the format %s is not a directive; use one of %%%s, the last for a percent sign",
				found, batch.Quote(format), strings.Join(strings.Split(allowed, ""), " %"))
		}
		letters += letter
	}
	if letters == "" {
		return "", fmt.Errorf(`the format %s has no directive; write it as in "%%Y-%%m-%%d %%H:%%M:%%S"`, batch.Quote(format))
	}
	return letters, nil
}

func formatDate(format string, _ int) (*function, error) {
	_, err := lettersOf(format, writtenLetters)
	if err != nil {
		return nil, err
	}
	zones := map[int64]*time.Location{} // by offset, since making one allocates
	return writer(func(space *batch.Space, v, _ batch.Value) (batch.Value, error) {
		when, err := asDate(v)
		if isNull(when) {
			return when, err
		}
		zone := zones[when.Offset()]
		if zone == nil {
			zone = time.FixedZone("", int(when.Offset()))
			zones[when.Offset()] = zone
		}
		start := len(*space)
		*space = timefmt.AppendFormat(*space, time.Unix(when.Seconds()).In(zone), format)
		return batch.OfText(space.From(start)), nil
	}).function(), nil
}

// readDate is date(text, format) and date(text, format, zone). A format may also be a layout of package time.
// A value that is a date already needs no format, so a column may be declared one without a change to the call.
func readDate(format string, arguments int) (*function, error) {
	if !strings.Contains(format, "%") || strings.Contains(format, "2006") {
		return readByLayout(format)
	}
	read, err := dateReader(format)
	if err != nil {
		return nil, err
	}
	if arguments == 2 {
		return read.toTimes(), nil
	}
	return &function{call: read.inThirdZone()}, nil
}

// inThirdZone takes the first of three arguments to a date, which is meant in the zone of the third unless it has an offset.
func (f conversion) inThirdZone() scalar {
	var zones memo[*time.Location]
	return func(v []batch.Value) (batch.Value, error) {
		if isNull(v[2]) {
			return v[2], nil
		}
		zone, err := zones.get(v[2], loadZone)
		if err != nil {
			return batch.Value{}, err
		}
		when, err := f(v[0])
		switch {
		case isNull(when):
			return when, err
		case when.Clock() > batch.LocalClock:
			return when.InZone(zone)
		}
		return when.OnClocksOf(zone)
	}
}

func readByLayout(layout string) (*function, error) {
	if _, err := loadZone(layout); err == nil {
		return nil, fmt.Errorf(`%s is a zone, which comes after the format, as in date(x, "%%Y-%%m-%%d %%H:%%M", %[1]s); `+
			`if x is a date already, any format will do`, batch.Quote(layout))
	}
	parse, inZone := textBuiltin("date"), conversion(asDate).inThirdZone()
	return &function{call: func(v []batch.Value) (batch.Value, error) {
		when, err := parse(v)
		if _, isMisfit := errors.AsType[*time.ParseError](err); !isMisfit {
			return when, err
		}
		switch {
		case v[0].Kind != batch.Time:
			return when, &batch.Misfit{
				Value: v[0], Want: "a date of the format " + batch.Quote(layout),
				Cure: `correct the cell, or write the format as in "%d.%m.%Y %H:%M"`,
			}
		case len(v) == 2:
			return asDate(v[0])
		}
		return inZone(v)
	}}, nil
}

// forReading spells the offset in one way and drops flags that only matter in writing. It drops a
// fraction too, which would need six digits: the library reads one of any length after the seconds.
func forReading(format, offset string) string {
	format = strings.NewReplacer("%%", "%%", "%S.%f", "%S", "%T.%f", "%T").Replace(format)
	return directive.ReplaceAllStringFunc(format, func(found string) string {
		if strings.HasSuffix(found, "z") {
			return offset
		}
		return "%" + strings.TrimLeft(found[1:], "_0^")
	})
}

// dateReader parses with the library that refuses the 30th of February, which the other takes for a day in March.
func dateReader(format string) (conversion, error) {
	letters, err := lettersOf(format, readLetters)
	if err != nil {
		return nil, err
	}
	plainOffset, colonOffset := forReading(format, "%z"), forReading(format, "%:z")
	if _, err := strftime.Layout(strings.ReplaceAll(plainOffset, "%-", "%")); err != nil {
		return nil, fmt.Errorf("the format %s cannot be read (%w); take that part out of the text with replace() first",
			batch.Quote(format), err)
	}
	if !strings.ContainsAny(letters, "YyFD") {
		return nil, fmt.Errorf(`the format %s has no year; add one to both, as in date("2026 " + text, "%%Y %%d.%%m.")`,
			batch.Quote(format))
	}
	clock := batch.NoClock
	if strings.ContainsAny(letters, clockLetters) {
		clock = batch.LocalClock
	}
	hasOffset := strings.Contains(letters, "z")
	return func(v batch.Value) (batch.Value, error) {
		if isNull(v) || v.Kind == batch.Time {
			return asDate(v)
		}
		t, err := strftime.Parse(plainOffset, v.String())
		if err != nil && hasOffset {
			t, err = strftime.Parse(colonOffset, v.String())
		}
		when, inRange := batch.OfEpoch(t.Unix(), uint32(t.Nanosecond()), clock)
		switch {
		case err != nil || !inRange:
			return batch.Value{}, &batch.Misfit{
				Value: v, Want: "a date of the format " + batch.Quote(format), Cure: "correct the cell or the format",
			}
		case hasOffset:
			return batch.OfTime(t), nil
		}
		return when, nil
	}, nil
}
