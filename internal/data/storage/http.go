package storage

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/policy"
)

const mostRedirects = 10

// Transport is the pool of connections for remote files. It leaves an answer as the server sent it.
var Transport http.RoundTripper = &http.Transport{
	Proxy:                 http.ProxyFromEnvironment,
	DialContext:           (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
	DisableCompression:    true,
	MaxIdleConnsPerHost:   32,
	IdleConnTimeout:       30 * time.Second,
	TLSHandshakeTimeout:   longestSilence,
	ResponseHeaderTimeout: longestSilence,
}

var webClient = http.Client{Transport: Transport, CheckRedirect: func(next *http.Request, before []*http.Request) error {
	next.Header.Del("Referer") // it would hand the query to another server
	if len(before) > mostRedirects {
		return policy.Permanent(invalid(fmt.Sprintf("it is redirected more than %d times", mostRedirects), "check the URL"))
	}
	return nil
}}

// get makes one request, and follows its redirects. The answer may have any status.
func get(ctx context.Context, address string, header http.Header) (answer *http.Response, _ error) {
	header.Set("Accept-Encoding", "identity")
	header.Set("User-Agent", "millrace")
	body, err := impatiently(ctx, func(ctx context.Context) (io.ReadCloser, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return nil, err
		}
		request.Header = header
		request.URL.RawQuery = strings.ReplaceAll(request.URL.RawQuery, " ", "%20")
		if answer, err = webClient.Do(request); err != nil { //nolint:bodyclose // the caller does
			return nil, err
		}
		return answer.Body, nil
	})
	if err != nil {
		return nil, Unanswered(err)
	}
	answer.Body = body
	return answer, nil
}

// Unanswered words the error of a request that got no answer, and marks it if trying again will not help.
func Unanswered(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case policy.IsPermanent(err):
		return err
	case untrusted:
		return policy.Permanent(invalid(err.Error(), "check the address, or trust the issuer through SSL_CERT_FILE"))
	case errors.Is(err, http.ErrSchemeMismatch):
		return policy.Permanent(invalid("the server does not speak TLS", "begin its address with http://"))
	}
	return Dropped(err)
}

// refusal words a status that is no success. It leaves out the body, which may repeat the URL.
func refusal(answer *http.Response) error {
	status := answer.StatusCode
	err := &fault.Error{Cause: fmt.Sprintf("the server answered %d %s", status, http.StatusText(status)), Cure: "check the URL"}
	switch {
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= 500:
		err.Cure = "try again later"
		seconds, _ := strconv.ParseUint(answer.Header.Get("Retry-After"), 10, 16) // without it, the usual delay applies
		return policy.After(err, time.Duration(seconds)*time.Second)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		err.Cure = "give a signed URL that has not expired, or a user and a password as in https://user:password@host/file"
	case status == http.StatusNotFound, status == http.StatusGone:
		err.Err = fs.ErrNotExist
	}
	return policy.Permanent(err)
}

// tagOf returns what tells the version in an answer from others, or "".
func tagOf(answer *http.Response) string {
	tag := answer.Header.Get("ETag")
	if strings.HasPrefix(tag, "W/") { // it does not promise the same bytes
		return ""
	}
	return cmp.Or(tag, answer.Header.Get("Last-Modified"))
}

// hasLastingTag reports whether later answers can be told to be of the same version. A time
// that is not before that of the answer may be of a file that is made anew for each request.
func hasLastingTag(answer *http.Response) bool {
	modified, err := http.ParseTime(tagOf(answer))
	if err != nil {
		return tagOf(answer) != ""
	}
	now, err := http.ParseTime(answer.Header.Get("Date"))
	return err != nil || modified.Before(now)
}

// contentRange returns where a part begins, and the size of the whole.
func contentRange(answer *http.Response) (first, size int64, known bool) {
	var last int64
	_, err := fmt.Sscanf(answer.Header.Get("Content-Range"), "bytes %d-%d/%d", &first, &last, &size)
	return first, size, err == nil && first >= 0 && last < size
}

// codingOf returns how an answer is compressed, or "". Some servers put other things there, such as a charset.
func codingOf(answer *http.Response) string {
	switch coding := strings.ToLower(answer.Header.Get("Content-Encoding")); coding {
	case "gzip", "x-gzip", "deflate", "zstd", "br", "compress":
		return coding
	}
	return ""
}

// decodeBody undoes a Content-Encoding that the server applied unasked.
func decodeBody(answer *http.Response) (decoded io.ReadCloser, err error) {
	switch coding := codingOf(answer); coding {
	case "":
		return io.NopCloser(answer.Body), nil
	case "gzip", "x-gzip":
		decoded, err = gzip.NewReader(answer.Body)
	case "deflate":
		decoded, err = zlib.NewReader(answer.Body)
	case "zstd":
		decoder, _ := zstd.NewReader(answer.Body, zstd.WithDecoderConcurrency(1)) // the option is valid
		return decoder.IOReadCloser(), nil
	default:
		return nil, policy.Permanent(invalid(fmt.Sprintf("the server compresses it as %q, though it was asked not to", coding),
			"download it with another program"))
	}
	if err != nil {
		return nil, Dropped(err)
	}
	return decoded, nil
}
