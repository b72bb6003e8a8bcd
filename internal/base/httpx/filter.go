package httpx

import (
	"context"
	"io"
	"net/http"
)

// A Filter changes the body of an answer.
type Filter func(io.Reader) io.Reader

type filterKey struct{}

// SetFilter lets a transport, which may see a body only in compressed form, have it filtered once it is unpacked.
func SetFilter(answer *http.Response, filter Filter) {
	answer.Request = answer.Request.WithContext(context.WithValue(answer.Request.Context(), filterKey{}, filter))
}

func applyFilter(answer *http.Response) {
	if answer.Request == nil {
		return
	}
	if filter, ok := answer.Request.Context().Value(filterKey{}).(Filter); ok {
		answer.Body = filteredBody{filter(answer.Body), answer.Body}
	}
}

type filteredBody struct {
	io.Reader
	io.Closer
}
