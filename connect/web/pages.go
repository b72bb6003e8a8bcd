package web

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/base/httpx"
	"github.com/millrace/millrace/internal/data/incremental"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// Pages reads the items of a JSON API, page by page. By default a page is a
// JSON array, and its Link header names the next; see [ItemsAt], [Cursor],
// [Numbered] and [Next]. A nil client is http.DefaultClient, and one with no
// Timeout gets two minutes.
//
// A resume asks again for the page that was being read, so it is exact if that
// page has not changed. Pages that lead in a circle fail the job. So does an
// item that is no T; to skip those, read json.RawMessage and decode in a stage.
func Pages[T any](client *http.Client, url string, opts ...Option) stream.Source[T] {
	return pageSource[T]{client, url, opts}
}

type pageSource[T any] struct {
	client *http.Client
	url    string
	opts   []Option
}

func (s pageSource[T]) Open(ctx context.Context, resume stream.Resume) (stream.Reader[T], error) {
	e, err := newEndpoint("Pages", s.client, s.url, s.opts)
	if err != nil {
		return nil, err
	}
	e.defaultHeader("Accept", "application/json")
	if e.cursor != (incremental.Options{}) {
		return openNewItems[T](ctx, e, resume)
	}
	return openPages[T](e, resume)
}

func openPages[T any](e *endpoint, resume stream.Resume) (_ stream.Reader[T], err error) {
	r := &pageReader[T]{endpoint: e, current: withQuery(e.url, e.first), visited: map[digest]bool{}}
	if resume.Saved != nil {
		r.current, r.read, err = pageAt(resume.Saved, e.url)
		if err != nil {
			return nil, policy.Permanent(err)
		}
	}
	return r, nil
}

type digest = [sha256.Size]byte

// A pageReader gives the items of one page after another. It holds one page at a time, and remembers the
// digests of their URLs so that it notices pages that lead in a circle.
type pageReader[T any] struct {
	*endpoint
	current, following *url.URL // nil past the last page
	loaded             bool
	list               []json.RawMessage
	read               int // of list

	visited  map[digest]bool
	lastList digest
}

func (r *pageReader[T]) Read(ctx context.Context, buf []T) (n int, _ []byte, err error) {
	if r.current == nil {
		return 0, nil, io.EOF
	}
	if !r.loaded {
		if err := r.load(ctx); err != nil {
			return 0, nil, err
		}
	}
	for n < len(buf) && r.read < len(r.list) && err == nil {
		var item T
		err = decodeItem(r.list[r.read], &item)
		if err != nil {
			err = r.fault(fmt.Errorf("item %d: %w", r.read+1, err))
			break
		}
		buf[n], n, r.read = item, n+1, r.read+1
	}
	if r.read >= len(r.list) {
		r.current, r.read, r.loaded = r.following, 0, false
	}
	return n, positionOf(r.current, r.url, r.read), err
}

// decodeItem refuses text that is not UTF-8, which encoding/json would change without a word.
func decodeItem[T any](data json.RawMessage, item *T) error {
	if _, raw := any(item).(*json.RawMessage); !raw && !utf8.Valid(data) {
		return errors.New("it is not UTF-8, and the Content-Type names no other known charset; " +
			"read json.RawMessage and convert it in a stage")
	}
	return json.Unmarshal(data, item)
}

func (r *pageReader[T]) fault(err error) error {
	return policy.Permanent(fmt.Errorf("page %d of %s: %w", len(r.visited), httpx.Show(r.url), err))
}

func (r *pageReader[T]) load(ctx context.Context) error {
	page, err := r.exchange(ctx, http.MethodGet, r.current, nil)
	if err != nil {
		return err
	}
	r.visited[sha256.Sum256([]byte(r.current.String()))] = true
	err = r.findItems(page)
	if err == nil {
		r.following, err = r.findNext(page)
	}
	r.loaded = err == nil
	if err != nil {
		return r.fault(err)
	}
	if r.next == nil && r.following == nil && r.current.String() == withQuery(r.url, nil).String() {
		r.warnOfUnreadPages(page)
	}
	return nil
}

func (r *pageReader[T]) warnOfUnreadPages(first *Page) {
	if sign := first.signOfNext(); sign != "" {
		r.warn(fmt.Sprintf(`only the first page of %s is read, though %s tells of more; `+
			`say how to ask for them with next, `+
			`or set next: "null" if one page is enough (in Go, web.Next, web.Cursor or web.Numbered)`,
			httpx.Show(r.url), sign))
	}
}

func (r *pageReader[T]) findItems(page *Page) (err error) {
	list := bytes.TrimSpace(page.Body)
	r.list = nil
	if page.StatusCode == http.StatusNoContent {
		return nil
	}
	if r.items != nil {
		list, err = r.items(page)
		if err != nil {
			return err
		}
	}
	if json.Unmarshal(list, &r.list) != nil {
		return fmt.Errorf("the items are not a JSON array; set items (as in items: response.body.data, "+
			"or ItemsAt in Go) to say where they are in the answer, which is %s", page.excerpt())
	}
	sum := sha256.Sum256(list)
	if len(r.list) > 0 && sum == r.lastList {
		return errors.New("it has the items of the page before, " +
			"so the server ignores how the next page is asked for; check the name of the parameter")
	}
	page.Items = len(r.list)
	r.lastList = sum
	return nil
}

func (r *pageReader[T]) findNext(page *Page) (_ *url.URL, err error) {
	link := page.Link("next")
	if page.StatusCode == http.StatusNoContent {
		return nil, nil
	} else if r.next != nil {
		link, err = r.next(page)
	}
	if link == "" || err != nil {
		return nil, err
	}
	next, err := page.URL.Parse(link)
	if err != nil || next.Scheme != "http" && next.Scheme != "https" {
		return nil, fmt.Errorf("the next page must be an http or https URL, not %q", httpx.ShowText(link))
	}
	next.Fragment = ""
	switch {
	case page.Items == 0 && next.String() == r.current.String():
		return nil, nil // many APIs end by repeating their last cursor
	case r.visited[sha256.Sum256([]byte(next.String()))]:
		return nil, errors.New("its next page has been read already, so the pages lead in a circle; " +
			"check how the next one is found")
	}
	return next, nil
}

func (r *pageReader[T]) Ack(context.Context, []byte) error { return nil }
func (r *pageReader[T]) Close() error                      { return nil }
