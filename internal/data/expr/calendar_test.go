package expr

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/data/batch"
)

// These have half hours, a shift of half an hour, changes at midnight, and a day that was left out.
var awkwardZones = []string{
	"Europe/Berlin", "America/St_Johns", "Asia/Kathmandu", "Australia/Lord_Howe", "America/Sao_Paulo", "America/Havana",
	"America/Asuncion", "Asia/Beirut", "Pacific/Apia", "UTC",
}

// instantsIn returns some around each change of the clocks, and some at random.
func instantsIn(zone *time.Location) (instants []time.Time) {
	random := rand.New(rand.NewPCG(9, 10))
	for year := 2009; year < 2028; year++ {
		for _, month := range []time.Month{time.January, time.July} {
			at := time.Date(year, month, 1, 0, 0, 0, 0, zone)
			if _, change := at.ZoneBounds(); !change.IsZero() {
				at = change
			}
			for _, seconds := range []int{-86400, -3600, -1, 0, 1799, 3600, 86399, random.IntN(1e7)} {
				instants = append(instants, at.Add(time.Duration(seconds)*time.Second))
			}
		}
	}
	return instants
}

func TestCalendarAgreesWithPackageTime(t *testing.T) {
	day := func(year int, month time.Month, day int) any {
		return strconv.Quote(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly))
	}
	layout := func(layout string) func(time.Time) any {
		return func(t time.Time) any { return strconv.Quote(t.Format(layout)) }
	}
	firstInstant := func(t time.Time) any {
		first := t.Truncate(15 * time.Minute).Add(-27 * time.Hour)
		for first.Day() != t.Day() {
			first = first.Add(15 * time.Minute)
		}
		return layout(time.RFC3339)(first)
	}
	oracles := map[string]func(time.Time) any{
		`%s`:          layout(time.RFC3339),
		`year(%s)`:    func(t time.Time) any { return t.Year() },
		`month(%s)`:   func(t time.Time) any { return int(t.Month()) },
		`day(%s)`:     func(t time.Time) any { return t.Day() },
		`hour(%s)`:    func(t time.Time) any { return t.Hour() },
		`weekday(%s)`: func(t time.Time) any { return []int{7, 1, 2, 3, 4, 5, 6}[t.Weekday()] },

		`trunc_date(%s, "year")`:    func(t time.Time) any { return day(t.Year(), 1, 1) },
		`trunc_date(%s, "quarter")`: func(t time.Time) any { return day(t.Year(), (t.Month()+2)/3*3-2, 1) },
		`trunc_date(%s, "month")`:   func(t time.Time) any { return day(t.Year(), t.Month(), 1) },
		`trunc_date(%s, "week")`:    func(t time.Time) any { return day(t.Year(), t.Month(), t.Day()-int(t.Weekday()+6)%7) },
		`trunc_date(%s, "day")`:     layout(time.DateOnly),
		`trunc_date(%s, "hour")`:    layout("2006-01-02T15:00:00Z07:00"),
		`trunc_date(%s, "minute")`:  layout("2006-01-02T15:04:00Z07:00"),

		`in_zone(trunc_date(%s, "day"), zone)`:              firstInstant,
		`format_date(%s, "%%a %%-d %%B %%y %%I%%p %%z")`:    layout("Mon 2 January 06 03PM -0700"),
		`date(format_date(%s, "%%T%%z %%D"), "%%T%%z %%D")`: layout(time.RFC3339),
	}
	for _, name := range awkwardZones {
		zone, _ := time.LoadLocation(name)
		instants := instantsIn(zone)
		var rows [][]batch.Value
		for _, at := range instants {
			utc, stored := batch.OfText(at.UTC().Format(time.DateTime)), batch.Spelt(batch.Time, at.Format(time.RFC3339))
			rows = append(rows, []batch.Value{utc, stored, batch.OfText(name)})
		}
		table := tableOf(header("utc,stored,zone"), rows...)
		for form, oracle := range oracles {
			for _, local := range []string{`in_zone(utc, "` + name + `")`, `in_zone(utc, zone)`, `stored`} {
				source := fmt.Sprintf(form, local)
				for i, got := range outcomes(bind(t, source), table, table.Rows) {
					if want := fmt.Sprint(oracle(instants[i])); got != want {
						t.Errorf("%s at %s in %s is %s, want %s", source, instants[i], name, got, want)
						break
					}
				}
			}
		}
	}
}

func TestDateFunctions(t *testing.T) {
	checkRules(t, map[string]string{
		`year(none)`:                    "null",
		`in_zone(none, "UTC")`:          "null",
		`in_zone(date, none)`:           "null",
		`trunc_date(none, "day")`:       "null",
		`format_date(none, "%Y")`:       "null",
		`date(none, "%Y")`:              "null",
		`month(20260304)`:               "3",
		`weekday("4 Mar 2026")`:         "3",
		`year(type)`:                    "error: not a date",
		`hour(date(date) - date(date))`: "error: not a date",
		`day(none ?? "03/04/2026")`:     "error: either order",
		`in_zone(date, type)`:           `error: the time zone "paid" is not known`,
		`in_zone(date, "-03:30")`:       `"2026-03-04T00:00:00-03:30"`,
		`trunc_date(date, "hour")`:      `"2026-03-04"`,

		`trunc_date("0001-01-03T00:00:00+05:00", "week")`:       `"0001-01-01"`,
		`trunc_date("1969-12-31T23:59:59.5", "second")`:         `"1969-12-31T23:59:59"`,
		`trunc_date("1969-12-31T23:59:59.5", "day")`:            `"1969-12-31"`,
		`in_zone(none ?? "9999-12-31T23:00:00Z", "Asia/Tokyo")`: "error: years 1 to 9999",
		`in_zone("1890-01-01T23:30:00Z", "Asia/Tokyo")`:         `"1890-01-02T08:30:00+09:00"`,
		`in_zone("1880-01-01T23:30:00Z", "Asia/Tokyo")`:         `"1880-01-02T08:49:00+09:19"`,
		`in_zone("2100-07-01T00:00:00Z", "Europe/Paris")`:       `"2100-07-01T02:00:00+02:00"`,

		`date(none ?? "30.02.2026", "%d.%m.%Y")`:             "error: not a date of the format",
		`date("4.3.2026 7:05 PM", "%-d.%-m.%Y %-I:%M %p")`:   `"2026-03-04T19:05:00"`,
		`date("4.3.2026", "%d.%m.%Y")`:                       `"2026-03-04"`,
		`date("2026-03-04 01:02:03.250000", "%F %T.%f")`:     `"2026-03-04T01:02:03.25"`,
		`date("2026-03-04 01:02:03.25+01:00", "%F %T.%f%z")`: `"2026-03-04T01:02:03.25+01:00"`,
		`date("2026 MAR", "%Y %^b")`:                         `"2026-03-01"`,
		`date("2026 063", "%Y %j")`:                          `"2026-03-04"`,
		`date("2026-03-29 02:30", "%F %R", "Europe/Berlin")`: `"2026-03-29T03:30:00+02:00"`,
		`date("2026-03-04 02:30+01:00", "%F %R%:z", "UTC")`:  `"2026-03-04T01:30:00Z"`,
		`date("04%03%2026", "02%01%2006")`:                   `"2026-03-04T00:00:00Z"`,
		`date("04.03.2026", "02.01.2006", "Europe/Berlin")`:  `"2026-03-04T00:00:00+01:00"`,

		`date(date("2026-07-01T09:00:00"), "%d.%m.%Y")`:                    `"2026-07-01T09:00:00"`,
		`date(date("2026-07-01T09:00:00"), "%d.%m.%Y", "Europe/Berlin")`:   `"2026-07-01T09:00:00+02:00"`,
		`date(date("2026-07-01T09:00:00Z"), "%d.%m.%Y", "Europe/Berlin")`:  `"2026-07-01T11:00:00+02:00"`,
		`date(date("2026-07-01"), "%F", "Europe/Berlin")`:                  `"2026-07-01T00:00:00+02:00"`,
		`date(date("2026-07-01T09:00:00"), "02.01.2006", "Europe/Berlin")`: `"2026-07-01T09:00:00+02:00"`,
		`date(none ?? "01.07.2026", "dd.MM.yyyy")`:                         `error: write the format as in "%d.%m.%Y`,

		`map([date, "2027-01-01"], format_date(#, "%y"))`: `["26","27"]`,
	})
}

func TestColumnsMayBeNamedAsFunctions(t *testing.T) {
	table := tableOf(header("year,month,day,decimal"),
		[]batch.Value{numeral("2000"), numeral("5"), batch.OfText("2026-03-04"), numeral("1.5")})
	source := `decimal(year(day) - year + month * month(day) + day(day) + decimal, 2)`
	if got := outcomes(bind(t, source), table, table.Rows)[0]; got != "46.50" {
		t.Errorf("%s is %s", source, got)
	}
}
