package core

import (
	"encoding/json"
	"errors"

	"github.com/millrace/millrace/policy"
)

// A CodedError is an error that is still known after the journal has kept it as text.
type CodedError struct{ Code, Text string }

func (e *CodedError) Error() string { return e.Text }

// Is makes all errors of one code equal.
func (e *CodedError) Is(target error) bool {
	other, ok := target.(*CodedError)
	return ok && other.Code == e.Code
}

// CodeOf returns the code of the first [CodedError] in err, or "".
func CodeOf(err error) string {
	if coded, ok := errors.AsType[*CodedError](err); ok {
		return coded.Code
	}
	return ""
}

// RebuildError returns an error from what the journal keeps of one.
func RebuildError(text, code string, permanent bool) error {
	err := errors.New(text)
	if code != "" {
		err = &CodedError{code, text}
	}
	if permanent {
		return policy.Permanent(err)
	}
	return err
}

// Failure returns the error of a step that has failed.
func (s *Step) Failure() error { return RebuildError(s.Err(), s.recall().code, s.recall().permanent) }

// FailureCode returns the code of the error that has failed the run, or "".
func (r *Run) FailureCode() string {
	if r.verdict != Broken || r.main.cause == nil {
		return ""
	}
	return r.main.cause.origin().recall().code
}

func encodeCode(err error) []byte {
	if code := CodeOf(err); code != "" {
		return encode(code)
	}
	return nil
}

func decodeCode(data []byte) (code string) {
	if data != nil {
		_ = json.Unmarshal(data, &code) // encodeCode has made it
	}
	return code
}
