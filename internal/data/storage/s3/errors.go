package s3

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/policy"
)

// A refusal is an answer of the store that is no success.
type refusal struct {
	code   string
	status int
}

func (r refusal) Error() string { return r.code }

func (r refusal) Is(target error) bool {
	return target == fs.ErrNotExist && r.status == http.StatusNotFound
}

func hasCode(err error, code string) bool {
	found, ok := errors.AsType[refusal](err)
	return ok && found.code == code
}

// isWithheld reports whether the user may not make a request, or the store does not know it.
func isWithheld(err error) bool {
	return hasCode(err, "AccessDenied") || hasCode(err, "NotImplemented")
}

// explain words the error of one request, and marks it if trying again will not help.
func (b *bucket) explain(err error) error {
	answer, answered := errors.AsType[minio.ErrorResponse](err)
	switch {
	case err == nil:
		return nil
	case !answered:
		return storage.Unanswered(err)
	}
	cause, cure := b.diagnose(answer)
	explained := b.config.Wording.Errorf(0, cause, "%s", cure)
	explained.Err = refusal{answer.Code, answer.StatusCode}
	if mayPass(answer) {
		return explained
	}
	return policy.Permanent(explained)
}

func mayPass(answer minio.ErrorResponse) bool {
	switch answer.Code {
	case "RequestTimeout", "InternalError", "SlowDown", "BadDigest", "IncompleteBody", "OperationAborted":
		return true
	}
	status := answer.StatusCode
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests ||
		status >= 500 && status != http.StatusNotImplemented
}

func isWrongRegion(answer minio.ErrorResponse) bool {
	switch answer.Code {
	case "AuthorizationHeaderMalformed", "InvalidRegion", "IllegalLocationConstraintException":
		return true
	}
	return answer.StatusCode == http.StatusMovedPermanently
}

func (b *bucket) diagnose(answer minio.ErrorResponse) (cause string, cure fault.Message) {
	if isWrongRegion(answer) {
		return fmt.Sprintf("the bucket %s is in another region", b.name),
			fault.Messagef("set %s to %s", regionKey, cmp.Or(answer.Region, "the bucket's"))
	}
	host := b.host
	switch answer.Code {
	case "NoSuchBucket":
		return fmt.Sprintf("there is no bucket %s at %s", b.name, host),
			fault.Messagef("create it, or check its name and %s", endpointKey)
	case "NoSuchKey":
		return "there is no such object in the bucket " + b.name, fault.Messagef("check the path")
	case "InvalidAccessKeyId":
		return host + " does not know the access key",
			fault.Messagef("check %s (or AWS_ACCESS_KEY_ID) and %s", accessKey, endpointKey)
	case "SignatureDoesNotMatch":
		return host + " says that the secret key is wrong", fault.Messagef("check %s (or AWS_SECRET_ACCESS_KEY)", secretKey)
	case "ExpiredToken", "InvalidToken":
		return "the session token has expired or is wrong", fault.Messagef("renew the credentials, and try again")
	case "RequestTimeTooSkewed":
		return "this machine's clock is far from that of " + host, fault.Messagef("set the clock")
	case "InvalidObjectState":
		return "the object is archived", fault.Messagef("restore it first")
	case "AccessDenied":
		if b.config.Credentials == Anonymous {
			return "access is denied to the public",
				fault.Messagef("give %s and %s in place of %s", accessKey, secretKey, credentialsKey)
		}
		return "access is denied", fault.Messagef("check the path, and what these credentials may do in the bucket %s", b.name)
	}
	cause = fmt.Sprintf("%s answered %s: %s", host, answer.Code, suggest.FirstOf([]byte(b.withoutKeys(answer.Message))))
	if mayPass(answer) {
		return cause, fault.Messagef("try again later")
	}
	return cause, fault.Messagef("check the path and %s", endpointKey)
}

// withoutKeys is for a server that repeats the request in its answer.
func (b *bucket) withoutKeys(text string) string {
	value, _ := b.client().GetCreds() // with none there is nothing to hide
	for _, key := range []string{value.SessionToken, value.SecretAccessKey, value.AccessKeyID} {
		if key != "" {
			text = strings.ReplaceAll(text, key, "***")
		}
	}
	return text
}
