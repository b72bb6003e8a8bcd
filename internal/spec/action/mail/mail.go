// Package mail holds the action mail.send.
package mail

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/mail"
	"os"
	"path/filepath"

	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/action/internal/params"
	"github.com/millrace/millrace/internal/spec/action/internal/payload"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/mailer"
	"github.com/millrace/millrace/internal/spec/settings"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

// Name is that of the action.
const Name = "mail.send"

// Action returns mail.send, which uses the mail server of the settings.
func Action(s *settings.Settings) action.Action {
	declared := action.Action{
		Name: Name, Description: "Sends a mail through the server that the settings name.",
		Params: []decl.Key{
			{Name: "to", Type: decl.Names, Required: true, Description: "An address, or a list of them."},
			{Name: "subject", Type: decl.String, Required: true, Description: "One line of text."},
			{Name: "body", Description: "Plain text, or any other value as JSON."},
			{Name: "attachments", Type: decl.Names, Description: "The path of a file, or a list of them."},
		},
		Output: []string{"message_id", "to"},
	}
	a := params.Decoded(declared, recipients, func(ctx context.Context, call *action.Call, to []*mail.Address) (any, error) {
		server, err := s.SMTP(ctx)
		if err != nil {
			return nil, policy.Permanent(err)
		}
		return send(ctx, server, call, to)
	})
	prepare := a.Prepare
	a.Prepare = func(n *yamlnode.Node, problems *yamlnode.Problems) action.Func {
		if !s.HasSMTP() { // only a warning, since the step may run on another machine
			problems.Warn(n.Pos, "%v", settings.ErrNoSMTP)
		}
		return prepare(n, problems)
	}
	return a
}

func recipients(n *yamlnode.Node, problems *yamlnode.Problems) (to []*mail.Address) {
	given := n.Get("to")
	items := []*yamlnode.Node{given}
	if given.Is(yamlnode.List) {
		items = given.Items
	}
	if len(items) == 0 {
		problems.Add(given.Pos, "to is empty; name at least one address")
	}
	for _, item := range items {
		if !params.Known(item) {
			continue
		}
		address, err := mailer.ParseAddress(item.Text)
		if err != nil {
			problems.Add(item.Pos, "%v", err)
		}
		to = append(to, address)
	}
	return to
}

func send(ctx context.Context, server *mailer.Server, call *action.Call, to []*mail.Address) (any, error) {
	message := mailer.Message{
		Key: fmt.Sprintf("%.16x", sha256.Sum256([]byte(call.IdempotencyKey))), To: to, Subject: call.String("subject", ""),
	}
	if body := call.Params.Get("body"); !body.Absent() {
		message.Body = string(payload.Bytes(body))
	}
	var checked yamlnode.Problems // by the declaration
	for _, path := range checked.Strings(call.Params.Get("attachments"), "attachments") {
		file, err := openAttachment(call, path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		message.Attachments = append(message.Attachments, mailer.Attachment{Name: filepath.Base(path), Content: file})
	}
	if err := server.Send(ctx, message); err != nil {
		return nil, err
	}
	addresses := make([]any, len(to))
	for i, address := range to {
		addresses[i] = address.Address
	}
	return map[string]any{"message_id": server.MessageID(message.Key), "to": addresses}, nil
}

func openAttachment(call *action.Call, path string) (*os.File, error) {
	resolved, err := call.Path(path)
	if err != nil {
		return nil, err
	}
	switch info, err := os.Stat(resolved); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no file %s to attach; check the path, which starts at %s", path, call.Dir)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, policy.Permanent(fmt.Errorf("the attachment %q is not a file; name each file that is to go", path))
	}
	return os.Open(resolved)
}
