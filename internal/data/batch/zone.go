package batch

import "time"

// IsDate reports whether a Time is a day and no more, and so is written without a time of day.
func (v Value) IsDate() bool {
	seconds, nanos := v.Seconds()
	return v.Clock() == NoClock && seconds%secondsPerDay == 0 && nanos == 0
}

// Offset returns the seconds by which the clock of a Time is ahead of UTC.
func (v Value) Offset() int64 {
	if v.Clock() <= LocalClock {
		return 0
	}
	return 60 * int64(v.Clock())
}

// InZone returns the instant of a Time with the offset that a zone has then.
func (v Value) InZone(zone *time.Location) (Value, error) {
	seconds, nanos := v.Seconds()
	offset := offsetAt(seconds, zone)
	if wall := seconds + offset; wall < firstSecond || wall >= endSecond {
		return Value{}, errYear
	}
	return ofSeconds(Time, seconds, nanos, int16(offset/60)), nil
}

// OnClocksOf returns the instant at which the clocks of a zone show what a Time shows. A time that
// they show twice, or skip, is read by the offset before the change.
func (v Value) OnClocksOf(zone *time.Location) (Value, error) {
	seconds, nanos := v.Seconds()
	wall := seconds + v.Offset()
	offset := offsetAt(wall-secondsPerDay, zone)
	if later := offsetAt(wall-offset, zone); later != offset && offsetAt(wall-later, zone) == later {
		offset = later
	}
	return ofSeconds(Time, wall-offset, nanos, 0).InZone(zone)
}

// offsetAt is in seconds. The mean times of old are rounded to a minute, as ISO 8601 can say no more.
func offsetAt(seconds int64, zone *time.Location) int64 {
	_, offset := time.Unix(seconds, 0).In(zone).Zone()
	return int64((time.Duration(offset) * time.Second).Round(time.Minute) / time.Second)
}
