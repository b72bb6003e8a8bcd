package step_test

import (
	"strings"
	"testing"
	"time"
)

// everyHour has a row for each hour of 2026 in Berlin.
func everyHour() files {
	var csv strings.Builder
	csv.WriteString("at\n")
	for hour := range 365 * 24 {
		csv.WriteString(time.Date(2025, 12, 31, 23+hour, 0, 0, 0, time.UTC).Format(time.RFC3339) + "\n")
	}
	return files{"in.csv": csv.String()}
}

func TestAMonthAndADayAreOneGroupAcrossAChangeOfTheClocks(t *testing.T) {
	for name, between := range map[string]string{
		"next stage": `{select: local}`,
		"sort":       `{sort: local}`,
		"aggregate":  `{aggregate: {by: at, values: {local: max(local)}}}`,
		"key":        `{aggregate: {by: local, values: {n: count()}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, everyHour())
			b.mustRun(`from: {csv: in.csv}, memory: 256KB, stages: [
				{set: {local: 'in_zone(at, "Europe/Berlin")'}}, ` + between + `,
				{set: {month: 'trunc_date(local, "month")', day: 'trunc_date(local, "day")', weekday: weekday(local)}}],
				to: [{csv: months, stages: [{aggregate: {by: month, values: {hours: count()}}}, {filter: 'hours % 24 != 0'}]},
					{csv: days, stages: [{aggregate: {by: [day, weekday], values: {hours: count()}}}, {filter: hours != 24}]}]`)
			wantText(t, b.read("months"), lines("month,hours|2026-03-01,743|2026-10-01,745"))
			wantText(t, b.read("days"), lines("day,weekday,hours|2026-03-29,7,23|2026-10-25,7,25"))
		})
	}
}
