// Package web reads the pages of a JSON API, and sends items to one.
//
// A request is tried again after a network error, 408, 429 or 5xx, and not
// before the time that Retry-After names. Headers, which may be credentials, go
// only to the host that was named. Errors show neither a URL's password nor its query.
package web
