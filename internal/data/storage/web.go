package storage

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"runtime"
	"strings"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// sniffSize is how much of a file the first request asks for. It tells a page from data.
const sniffSize = 512

// web is the storage of one URL. It asks only with GET, for which alone a URL may be signed.
//
// A file is read by ranges if its server gives those, and says which version they are of. Any
// other is downloaded whole before its first row is read, so that no two answers are ever joined.
type web struct {
	access     Access
	address    string
	cache      Cache
	downloaded *localCopy
}

func (w *web) List(ctx context.Context, s Search) ([]Entry, error) {
	w.address = cmp.Or(w.access.address, s.Pattern)
	entry := Entry{Name: Show(s.Pattern), Path: Show(s.Pattern)}
	if parsed, err := url.Parse(w.address); err != nil || parsed.Host == "" {
		return nil, invalid(entry.Name+" is not a valid URL", "check its host, and percent-encode any odd characters")
	}
	byRanges := true
	err := Retry(ctx, func() error {
		err := w.survey(ctx, &entry, s.Extension, byRanges)
		if errors.Is(err, errNoRanges) {
			byRanges = false
			err = w.survey(ctx, &entry, s.Extension, byRanges)
		}
		return err
	})
	if err != nil {
		return nil, entry.Explain(err)
	}
	return []Entry{entry}, nil
}

var errNoRanges = policy.Permanent(errors.New("the server gives only a part of the file; download it with another program"))

// survey learns the size and the version of the file, or downloads it.
func (w *web) survey(ctx context.Context, entry *Entry, format string, byRanges bool) error {
	header := http.Header{}
	if byRanges {
		header.Set("Range", fmt.Sprintf("bytes=0-%d", sniffSize-1))
	}
	answer, err := get(ctx, w.address, header)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	switch answer.StatusCode {
	case http.StatusOK:
		return w.download(answer, entry, format)
	case http.StatusRequestedRangeNotSatisfiable: // as for an empty file
		return errNoRanges
	case http.StatusPartialContent:
		_, size, known := contentRange(answer)
		if !known || !hasLastingTag(answer) || codingOf(answer) != "" {
			return errNoRanges
		}
		entry.Size, entry.Tag = size, tagOf(answer)
		return refusePage(answer, bufio.NewReader(answer.Body), format)
	}
	return refusal(answer)
}

func (w *web) download(answer *http.Response, entry *Entry, format string) error {
	decoded, err := decodeBody(answer)
	if err != nil {
		return err
	}
	defer decoded.Close()
	body := bufio.NewReader(decoded)
	if err := refusePage(answer, body, format); err != nil {
		return err
	}
	w.downloaded, err = w.access.copyOf(body)
	switch {
	case policy.IsPermanent(err):
		return err
	case err != nil:
		return Dropped(err)
	}
	entry.Size = w.downloaded.size
	runtime.AddCleanup(w, (*localCopy).close, w.downloaded) // any number of files may be opened on it
	return nil
}

// refusePage notices a link to a page about the file, or to one that asks the user to sign in.
func refusePage(answer *http.Response, body *bufio.Reader, format string) error {
	if format == "lines" || !strings.HasPrefix(answer.Header.Get("Content-Type"), "text/html") {
		return nil
	}
	start, err := body.Peek(sniffSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return Dropped(err)
	}
	if strings.HasPrefix(http.DetectContentType(start), "text/html") {
		return policy.Permanent(invalid("the server answered with a web page",
			"give the link that downloads the file itself, with no need to sign in"))
	}
	return nil
}

func (w *web) Open(ctx context.Context, entry Entry) (File, error) {
	if w.downloaded != nil {
		return downloadedFile{io.NewSectionReader(w.downloaded.file, 0, entry.Size), w}, nil
	}
	return w.cache.Open(ctx, entry, func(ctx context.Context, offset, size int64) (io.ReadCloser, error) {
		return w.fetch(ctx, entry, offset, size)
	}), nil
}

func (w *web) fetch(ctx context.Context, entry Entry, offset, size int64) (io.ReadCloser, error) {
	header := http.Header{"Range": {fmt.Sprintf("bytes=%d-%d", offset, offset+size-1)}}
	if strings.HasPrefix(entry.Tag, `"`) { // only a strong ETag may stand there
		header.Set("If-Range", entry.Tag)
	}
	answer, err := get(ctx, w.address, header)
	if err != nil {
		return nil, err
	}
	if err := seekIn(answer, entry, offset); err != nil {
		answer.Body.Close()
		return nil, err
	}
	return answer.Body, nil
}

// seekIn checks that an answer is of the listed version, and passes over what it has before the offset.
func seekIn(answer *http.Response, entry Entry, offset int64) error {
	var first int64
	size := answer.ContentLength
	switch answer.StatusCode {
	case http.StatusOK: // a cache on the way may ignore a range
	case http.StatusPartialContent:
		var known bool
		first, size, known = contentRange(answer)
		if !known || first > offset {
			return errNoRanges
		}
	case http.StatusPreconditionFailed, http.StatusRequestedRangeNotSatisfiable:
		return Replaced(entry.Name)
	default:
		return refusal(answer)
	}
	if tagOf(answer) != entry.Tag || size >= 0 && size != entry.Size || codingOf(answer) != "" {
		return Replaced(entry.Name)
	}
	if _, err := io.CopyN(io.Discard, answer.Body, offset-first); err != nil {
		return Dropped(err)
	}
	return nil
}

func (*web) Create(_ context.Context, target Target, _ stream.Resume) (Output, error) {
	return nil, CheckOutput(target.Path)
}

type downloadedFile struct {
	*io.SectionReader
	owner *web // keeps the copy open
}

func (f downloadedFile) Version() Version { return Version{Size: f.Size()} }
func (downloadedFile) Close() error       { return nil }
