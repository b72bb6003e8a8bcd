package temporal

import "github.com/millrace/millrace/internal/run/backend"

var _ backend.ResultLimiter = (*env)(nil)

func (*env) CheckResultSize(what string, size int) error { return checkSize(what, size) }
