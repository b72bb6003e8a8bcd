package format

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/storage"
)

// usualSettle is how long after its last change a file that looks incomplete is taken to be still growing.
const usualSettle = time.Minute

// isYoung reports whether a file that changed at some time may still be being written.
func (in *Input) isYoung(modified time.Time) bool {
	settle := usualSettle
	if given := in.opts.Incremental.Settle; given != nil {
		settle = *given
	}
	return !modified.IsZero() && time.Since(modified).Abs() < settle
}

// mustWait reports whether all of a file is left for a later run, and says why.
func (in *Input) mustWait(ctx context.Context, entry storage.Entry) bool {
	switch {
	case !in.isYoung(entry.Modified):
		return false
	case in.opts.Incremental.Settle != nil:
		in.say(entry.Name, remark{entry.Name, "the file has changed lately, and is left for a later run"}, false)
		return true
	}
	err := in.checkWhole(ctx, entry)
	if err != nil {
		text := in.opts.Wording.Sprintf("the file has changed within the last minute and may still be being written, "+
			"so it is left for a later run (%s takes it at once): %v", fault.Set("settle", "0s"), err)
		in.say(entry.Name, remark{entry.Name, text}, true)
	}
	return err != nil
}

// checkWhole returns the sign that a file lacks its end. Plain lines need only the first, since each can be taken by itself.
func (in *Input) checkWhole(ctx context.Context, entry storage.Entry) error {
	if entry.Size == 0 {
		return errors.New("it is empty")
	}
	if in.format.OpenGrid != nil {
		grid, _, err := in.openGrid(ctx, entry)
		if err == nil {
			grid.close()
		}
		return err
	}
	text, err := in.openText(ctx, entry)
	if err != nil {
		return err
	}
	defer text.close()
	switch head, _ := text.reader.Peek(peekSize); {
	case text.unpacked != nil:
		return nil
	case text.isPacked || in.format.IgnoresBreaks:
		return in.checkEnd(text)
	case len(head) < peekSize && in.endOfWholeLines(head) == 0:
		return errors.New("it has no whole line")
	}
	return nil
}

func (in *Input) checkEnd(text *textFile) error {
	var last lastMark
	if _, err := io.Copy(&last, text.reader); err != nil {
		return explainRead(err)
	}
	if in.format.IgnoresBreaks && last.last != ']' && (last.first == '[' || last.last != '}') {
		return errors.New("its last bracket is missing")
	}
	return nil
}

// A lastMark is a writer that keeps the first and the last byte that are not blank.
type lastMark struct{ first, last byte }

func (m *lastMark) Write(data []byte) (int, error) {
	if text := bytes.TrimSpace(data); len(text) > 0 {
		if m.first == 0 {
			m.first = text[0]
		}
		m.last = text[len(text)-1]
	}
	return len(data), nil
}

// endOfWholeLines takes a JSON object for whole even without its line break.
func (in *Input) endOfWholeLines(data []byte) int {
	end := bytes.LastIndexAny(data, "\r\n") + 1
	if last := data[end:]; !in.format.Table && in.format.Columns == nil && bytes.HasSuffix(last, []byte("}")) && json.Valid(last) {
		return len(data)
	}
	return end
}

// mayBeGrowing reports whether the end of the open file may lie within a row.
func (c *Chunker) mayBeGrowing() bool {
	if c.in.ledger == nil || c.text.isPacked || c.text.unpacked != nil || c.in.format.IgnoresBreaks {
		return false
	}
	return !c.unread[0].Modified.IsZero() && c.in.isYoung(c.text.file.Version().Modified)
}

// holdBack ends the file after so many of the pending bytes.
func (c *Chunker) holdBack(end int) {
	if len(bytes.TrimSpace(c.pending[end:])) > 0 {
		c.read.isCut = true
		c.file.warnOfEachf(0, "the last row has no end yet, and the file has changed lately, so that row is left for a later run "+
			"(%s takes it at once)", fault.Set("settle", "0s"))
	}
	c.pending = c.pending[:end]
}
