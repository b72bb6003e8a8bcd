package mail

import (
	"encoding/base64"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/internal/base/confine"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/settings"
	"github.com/millrace/millrace/internal/testutil/actiontest"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/mailtest"
	"github.com/millrace/millrace/policy"
)

func withServer(t *testing.T) (*actiontest.Runner, *mailtest.Server) {
	server, path := mailtest.Start(t, mailtest.Plain), filepath.Join(t.TempDir(), "settings.yaml")
	text := fmt.Sprintf("smtp: { host: 127.0.0.1, port: %d, from: jobs@example.com }", server.Port)
	check.OK(t, os.WriteFile(path, []byte(text), 0o600))
	return actiontest.New(t, []action.Action{Action(check.Must(settings.Load(path, nil)))}), server
}

func TestSendWithAnAttachment(t *testing.T) {
	r, server := withServer(t)
	const name, content = "März, 1.csv", "a,b\n\xff\x00"
	check.OK(t, os.WriteFile(filepath.Join(r.Dir, name), []byte(content), 0o600))
	output := r.Want(Name, `{to: [a@example.com, B <b@example.com>], subject: rows, body: "é\n.\nend", attachments: "`+name+`"}`,
		`{to: [a@example.com, b@example.com]}`)

	got := <-server.Inbox
	if got.Header.Get("Message-ID") != "<"+output.Get("message_id").Text+">" || len(got.Recipients) != 2 {
		t.Errorf("got %v for %v", got.Header, got.Recipients)
	}
	_, kind, err := mime.ParseMediaType(got.Header.Get("Content-Type"))
	check.OK(t, err)
	parts := multipart.NewReader(got.Body, kind["boundary"])
	if body := check.Must(io.ReadAll(check.Must(parts.NextPart()))); string(body) != "é\r\n.\r\nend" {
		t.Errorf("the body is %q", body)
	}
	file := check.Must(parts.NextPart())
	called := check.Must(new(mime.WordDecoder).DecodeHeader(file.FileName()))
	if data := check.Must(io.ReadAll(base64.NewDecoder(base64.StdEncoding, file))); string(data) != content || called != name {
		t.Errorf("the attachment %q holds %q", called, data)
	}
}

func TestRefusals(t *testing.T) {
	r, server := withServer(t)
	r.Refused(Name, `{to: "a@example.com, b@example.com", subject: s}`, "several as a list")
	r.Refused(Name, `{to: [], subject: s}`, "to is empty")
	r.Inputs["to"] = "a@example.com\r\nBcc: b@example.com"
	r.FailsForGood(Name, `{to: "${{ inputs.to }}", subject: s}`, "line break")
	r.FailsForGood(Name, `{to: [a@example.com, nobody@example.com], subject: s}`, "nobody@example.com")
	r.Fails(Name, `{to: a@example.com, subject: s, attachments: [absent.csv]}`, "no file absent.csv")
	r.FailsForGood(Name, `{to: a@example.com, subject: s, attachments: [.]}`, "not a file")
	if len(server.Inbox) > 0 {
		t.Error("a mail was sent")
	}
	unset := actiontest.New(t, []action.Action{Action(check.Must(settings.Load("", nil)))})
	unset.FailsForGood(Name, `{to: a@example.com, subject: s}`, "no mail server is set")
}

func TestAttachmentsKeepToTheAllowedFolders(t *testing.T) {
	allowed, outside := t.TempDir(), filepath.Join(t.TempDir(), "other.csv")
	check.OK(t, os.WriteFile(outside, nil, 0o600))
	call := &action.Call{Dir: allowed, Fence: check.Must(confine.New([]string{allowed}, nil))}
	if _, err := openAttachment(call, outside); !policy.IsPermanent(err) {
		t.Errorf("got %v", err)
	}
}
