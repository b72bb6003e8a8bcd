package web

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace/millrace/internal/base/fsx"
	"github.com/millrace/millrace/internal/base/httpx"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/action/internal/payload"
	"github.com/millrace/millrace/policy"
)

type response struct {
	StatusCode  int               `json:"status_code"`
	Status      string            `json:"status"`
	Headers     map[string]string `json:"headers"`
	Body        any               `json:"body"`
	Encoding    string            `json:"encoding"` // of Body: json, text, base64 or file
	ContentType string            `json:"content_type"`
	Size        int64             `json:"size"`
	DurationMS  int64             `json:"duration_ms"`
}

func receive(call *action.Call, resp *httpx.Response, limit int64) (*response, error) {
	// Such a redirect names no place to go on to, so the request was not delivered.
	stranded := resp.StatusCode == http.StatusMovedPermanently || resp.StatusCode == http.StatusTemporaryRedirect ||
		resp.StatusCode == http.StatusPermanentRedirect
	stranded = stranded && !httpx.OnlyReads(resp.Request.Method) && call.Bool("follow_redirects", true)
	if (resp.StatusCode >= 400 || stranded) && call.Bool("fail_on_error_status", true) {
		return nil, resp.Refusal()
	}
	out := &response{
		StatusCode: resp.StatusCode, Status: resp.Status, ContentType: resp.Header.Get("Content-Type"),
		Headers: make(map[string]string, len(resp.Header)),
	}
	for name, values := range resp.Header {
		out.Headers[name] = strings.Join(values, ", ")
	}
	if path, err := savePath(call); err != nil {
		return nil, err
	} else if path != "" && resp.StatusCode/100 == 2 {
		return out, out.save(path, call.Bool("create_dirs", false), resp.Body)
	}
	data, err := payload.Read(resp.Body, limit, "the response", "stream it to a file with save_to")
	out.setBody(data)
	return out, err
}

// savePath returns "" if the body is not to be saved.
func savePath(call *action.Call) (string, error) {
	if path := call.String("save_to", ""); path != "" {
		return call.Path(path)
	}
	return "", nil
}

func (out *response) save(path string, createDirs bool, body io.Reader) (err error) {
	out.Encoding = "file"
	if createDirs {
		err = os.MkdirAll(filepath.Dir(path), 0o777)
	}
	if err == nil {
		err = fsx.WriteAtomic(path, 0, func(w io.Writer) (err error) {
			out.Size, err = io.Copy(w, body)
			return err
		})
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w; create the folder, or set create_dirs: true", err)
	}
	if _, local := errors.AsType[*fs.PathError](err); local {
		return policy.Permanent(fmt.Errorf("save_to: %w", err))
	}
	return err
}

func (out *response) setBody(data []byte) {
	out.Size = int64(len(data))
	data = httpx.UTF8(out.ContentType, data)
	mediaType, _, _ := mime.ParseMediaType(out.ContentType) // a bad one says nothing
	// Many servers mislabel JSON, so an object or a list counts under any type.
	start := strings.TrimSpace(string(data[:min(len(data), 64)]))
	if strings.HasSuffix(mediaType, "json") || strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		if value, ok := payload.JSON(data); ok {
			out.Body, out.Encoding = value, "json"
			return
		}
	}
	out.Body, out.Encoding = payload.Text(data)
}

// blamesHost tells a circuit breaker which errors count. A host that asks for
// fewer requests, or for patience, is up.
func blamesHost(err error) bool {
	if status, ok := errors.AsType[*httpx.StatusError](err); ok {
		return status.Code >= 500 || status.Code == http.StatusRequestTimeout
	}
	return !policy.IsPermanent(err)
}
