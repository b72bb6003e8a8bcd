package notify

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/mail"
	"net/url"
	"strings"

	"github.com/millrace/millrace/internal/base/httpx"
	"github.com/millrace/millrace/internal/spec/mailer"
	"github.com/millrace/millrace/internal/spec/secret"
	"github.com/millrace/millrace/internal/spec/settings"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/workflow"
)

type sendFunc func(context.Context, *http.Client, report) error

// describe names a webhook by its place in the settings, since its address is its password.
func describe(r settings.Receiver) string {
	if r.IsMail {
		return r.Written
	}
	return fmt.Sprintf("the webhook at %s:%d", r.Pos.File, r.Pos.Line)
}

// prepare reads the secrets that a receiver needs.
func prepare(ctx context.Context, s *settings.Settings, r settings.Receiver) (sendFunc, error) {
	if !r.IsMail {
		hook, err := s.Webhook(ctx, r)
		return func(ctx context.Context, web *http.Client, news report) error { return call(ctx, web, hook, news) }, err
	}
	to, err := s.Address(ctx, r)
	if err != nil {
		return nil, err
	}
	server, err := s.SMTP(ctx)
	return func(ctx context.Context, _ *http.Client, news report) error {
		return server.Send(ctx, mailer.Message{
			Key: news.ID, To: []*mail.Address{to}, Subject: news.headline(), Body: news.Text + "\n",
		})
	}, err
}

// Check finds the receivers of a workflow's news that cannot be sent to, such as for want of a secret.
func Check(ctx context.Context, s *settings.Settings, name string) (problems []yamlnode.Problem) {
	for _, state := range []workflow.State{workflow.Failed, workflow.Suspended, workflow.Completed, workflow.Cancelled} {
		for _, r := range receiversOf(s, state, name) {
			if _, err := prepare(ctx, s, r); err != nil {
				problems = append(problems, yamlnode.Problem{Pos: r.Pos, Message: "this receiver would not be notified: " + err.Error()})
			}
		}
	}
	return problems
}

func call(ctx context.Context, web *http.Client, hook *url.URL, news report) error {
	// Slack reads <!channel> as a call to everyone, and <url|words> as a link.
	news.Text = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(news.Text)
	body, err := yamlnode.EncodeJSON(news)
	if err != nil {
		return err
	}
	client := httpx.Client{HTTP: *web, Home: hook}
	header := http.Header{"Content-Type": {"application/json"}, "Idempotency-Key": {news.ID}}
	answer, err := client.Do(ctx, httpx.Request{Method: http.MethodPost, URL: hook, Header: header, Body: body})
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok { // the usual advice is for steps
		return fmt.Errorf("%w; trust its issuer through SSL_CERT_FILE", untrusted)
	} else if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode >= http.StatusMultipleChoices {
		return withoutPath(answer.Refusal(), hook)
	}
	return nil
}

// withoutPath keeps a hook's password out of the log, where a refusal repeats what was asked for.
func withoutPath(refusal error, hook *url.URL) error {
	var masker secret.Masker
	masker.Add("path", strings.TrimSuffix(hook.Path, "/"))
	masker.Add("query", hook.RawQuery)
	return masker.Error(refusal)
}
