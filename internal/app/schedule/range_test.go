package schedule

import (
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
)

func TestRange(t *testing.T) {
	for _, c := range []struct{ zone, from, to, every, want string }{
		{"UTC", "2026-03-01", "2026-03-01", "1d", "03-01T00:00Z"},
		{"UTC", "2026-03-01T06:00", "2026-03-02", "1d", "03-01T06:00Z 03-02T06:00Z"},
		{"UTC", "2026-03-01", "2026-03-02", "12h", "03-01T00:00Z 03-01T12:00Z 03-02T00:00Z"},
		{"UTC", "2026-01-31", "2026-04-29", "1mo", "01-31T00:00Z 02-28T00:00Z 03-31T00:00Z"},
		{"UTC", "2026-03-01T23:00-05:00", "2026-03-02", "1d", "03-01T23:00-05 03-02T23:00-05"},
		{"Europe/Berlin", "2026-03-28T02:30", "2026-03-30", "1d", "03-28T02:30+01 03-29T03:00+02 03-30T02:30+02"},
		{"Europe/Berlin", "2026-10-19", "2026-10-26", "1w", "10-19T00:00+02 10-26T00:00+01"},
		{"Europe/Berlin", "2026-10-25T01:00", "2026-10-25T03:00", "1h", "10-25T01:00+02 10-25T02:00+02 10-25T02:00+01 10-25T03:00+01"},
		{"America/Santiago", "2026-09-06", "2026-09-07", "1d", "09-06T01:00-03 09-07T00:00-03"},
	} {
		var got []string
		for _, slot := range check.Must(Range(c.from, c.to, c.every, check.Must(loadZone(c.zone)))) {
			got = append(got, slot.Format("01-02T15:04Z07"))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v gave %v", c, got)
		}
	}
	for want, flags := range map[string][3]string{
		"--from takes": {"march", "2026-03-01", "1d"}, "--to takes": {"2026-03-01", "2026-02-30", "1d"},
		"--every takes": {"2026-03-01", "2026-03-02", "0d"}, "is before": {"2026-03-02", "2026-03-01", "1d"},
		"1mo a month": {"2025-01-01", "2026-01-01", "1m"},
	} {
		_, err := Range(flags[0], flags[1], flags[2], time.UTC)
		check.Error(t, err, want)
	}
}
