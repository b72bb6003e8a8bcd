package steplog

import "slices"

// bounds are the stored bytes that are kept at the start and again at the end.
type bounds struct{ attempt, run int64 }

var usualBounds = bounds{attempt: 1 << 20, run: 8 << 20}

// trim replaces a log, whose lock is held, by one within the bounds.
func (b bounds) trim(log Log) error {
	records, nextBase, err := readAll(log)
	if err != nil {
		return err
	}
	attempts := map[Source][]*record{}
	for _, r := range records {
		attempts[r.Source] = append(attempts[r.Source], r)
	}
	delete(attempts, Source{})
	for source, own := range attempts {
		cutMiddle(own, source, b.attempt)
	}
	records = slices.DeleteFunc(records, func(r *record) bool { return r.stored == nil })
	cutMiddle(records, Source{}, b.run)
	data := header(nextBase)
	for _, r := range records {
		data = append(data, r.stored...)
	}
	return log.replace(data)
}

// readAll also returns a base that lies above all positions.
func readAll(log Log) (records []*record, nextBase int64, _ error) {
	content, done, err := log.open()
	if err != nil {
		return nil, 0, err
	}
	defer done()
	base, err := baseOf(content)
	if err != nil {
		return nil, 0, err
	}
	err = scan(content, headerSize, func(r *record, _ int64) bool {
		records = append(records, r)
		return true
	})
	return records, base + content.Size(), err
}

// cutMiddle empties the records between the two ends, and makes the last of them the owner's mark. In that
// place, it is seen by each reader that has missed a line and by no other. An earlier mark is absorbed.
func cutMiddle(records []*record, owner Source, keep int64) {
	isMark := func(r *record) bool { return r.Stream == Cut && r.Source == owner }
	from, to := 0, len(records)
	for size := int64(0); from < to && size < keep && !isMark(records[from]); from++ {
		size += int64(len(records[from].stored))
	}
	for size := int64(0); from < to && size < keep && !isMark(records[to-1]); to-- {
		size += int64(len(records[to-1].stored))
	}
	if from == to {
		return
	}
	last := records[to-1]
	mark := record{Position: last.Position, Time: last.Time, Source: owner, Stream: Cut}
	for _, r := range records[from:to] {
		mark.LeftOut += r.lineCount()
		r.stored = nil
	}
	mark.stored = mark.encode()
	*last = mark
}
