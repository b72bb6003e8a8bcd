package httpx

import (
	"bufio"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace/millrace/internal/base/charset"
	"github.com/millrace/millrace/policy"
)

// UTF8 converts a body from the charset that its Content-Type names. With none,
// or one that is not known, the bytes stay as they are.
func UTF8(contentType string, body []byte) []byte {
	_, attributes, _ := mime.ParseMediaType(contentType) // a bad one says nothing
	return charset.Decode(attributes["charset"], body)
}

// decompress undoes the Content-Encoding, which net/http does only if the
// request had no Accept-Encoding of its own.
func decompress(answer *http.Response, asked http.Header) {
	if answer.StatusCode == http.StatusPartialContent { // a part cannot be unpacked alone
		return
	}
	accepted := codings(asked, "Accept-Encoding")
	for _, coding := range slices.Backward(codings(answer.Header, "Content-Encoding")) {
		// Some servers put what is no compression there, such as a charset.
		if coding == "identity" || unpackers[coding] == nil && !slices.Contains(accepted, coding) {
			continue
		}
		answer.Body = &unpackedBody{coding: coding, packed: answer.Body}
		answer.Header.Del("Content-Encoding")
		answer.Header.Del("Content-Length")
	}
}

// codings lists the names in a header such as "gzip, br;q=0.5".
func codings(header http.Header, name string) (names []string) {
	for _, line := range header.Values(name) {
		for entry := range strings.SplitSeq(line, ",") {
			coding, _, _ := strings.Cut(entry, ";")
			names = append(names, strings.ToLower(strings.TrimSpace(coding)))
		}
	}
	return names
}

var unpackers = map[string]func(io.Reader) (io.ReadCloser, error){
	"gzip":    gunzip,
	"x-gzip":  gunzip,
	"deflate": zlib.NewReader,
	"br":      func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(brotli.NewReader(r)), nil },
	"zstd": func(r io.Reader) (io.ReadCloser, error) {
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	},
}

func gunzip(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }

// An unpackedBody starts on its first Read, so that a bad body hides no status.
type unpackedBody struct {
	coding   string
	packed   io.ReadCloser
	unpacked io.ReadCloser
	startErr error
}

func (b *unpackedBody) Read(p []byte) (int, error) {
	if b.unpacked == nil && b.startErr == nil {
		b.unpacked, b.startErr = b.start()
	}
	if b.startErr != nil {
		return 0, b.startErr
	}
	return b.unpacked.Read(p)
}

func (b *unpackedBody) start() (io.ReadCloser, error) {
	packed := bufio.NewReader(b.packed)
	if _, err := packed.Peek(1); err != nil {
		return nil, err // io.EOF for an answer with no body, such as that to HEAD
	}
	unpack := unpackers[b.coding]
	if unpack == nil {
		return nil, policy.Permanent(fmt.Errorf("the answer is compressed as %q, which cannot be unpacked; "+
			"name only gzip, deflate, br or zstd in Accept-Encoding", b.coding))
	}
	unpacked, err := unpack(packed)
	if err != nil {
		return nil, fmt.Errorf("unpacking the answer as %s, which its Content-Encoding names: %w", b.coding, err)
	}
	return unpacked, nil
}

func (b *unpackedBody) Close() error {
	if b.unpacked != nil {
		_ = b.unpacked.Close() // it would only repeat the error of a Read
	}
	return b.packed.Close()
}
