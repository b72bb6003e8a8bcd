// Package web reads the pages of a JSON API, and sends items to one.
//
// A request is tried again after a network error, 408, 429, 5xx, a 403 with
// Retry-After or a 409 to a repeated idempotency key, and not before the time
// that Retry-After names. Headers, which may be credentials, go only to the host
// that was named. Errors show neither a URL's password nor its query.
//
// A 301 within the host, a 307 or a 308 sends the items again to the new URL.
// After a 302 or 303 the server may have taken them, so the new URL gets a GET;
// a 302 is also a warning (see [OnWarning]).
package web
