package oauth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"golang.org/x/oauth2"

	"github.com/millrace/millrace/internal/base/httpx"
	"github.com/millrace/millrace/internal/base/killpoint"
	"github.com/millrace/millrace/internal/spec/secret"
	"github.com/millrace/millrace/policy"
)

// A rotation is a server's replacing one refresh token with another.
type rotation struct{ from, to string }

// vaultName is that of the newest successor of the user's refresh token. As it is made from that
// token, it does not matter where that came from, and a new one has no successor yet.
func (e *endpoint) vaultName() string {
	identity := fmt.Sprintf("%q %q %q", httpx.Host(e.url()), e.ClientID, e.RefreshToken)
	return fmt.Sprintf("OAUTH2_REFRESH_%.8X", sha256.Sum256([]byte(identity)))
}

// refresh asks with the newest refresh token, and has stored the next one by the time it returns.
func (k *Keeper) refresh(ctx context.Context, server *endpoint) (*oauth2.Token, error) {
	name := server.vaultName()
	// A server that sees one token twice may take it for stolen, and revoke its successors.
	release, err := k.vault.Reserve(ctx, name)
	if err == nil { // or the vault cannot be written to, which matters only if the server rotates
		defer release()
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	newest, err := k.newest(ctx, name, server.RefreshToken)
	if err != nil {
		return nil, err
	}
	ctx, stop := withGrace(ctx)
	defer stop()
	answer, err := server.ask(ctx, newest)
	if err != nil || answer.RefreshToken == newest {
		return answer, err
	}
	return answer, k.keep(context.WithoutCancel(ctx), name, rotation{newest, answer.RefreshToken})
}

func (k *Keeper) newest(ctx context.Context, name, given string) (string, error) {
	stored, err := k.vault.Stored(name)
	if err != nil {
		return "", policy.Permanent(fmt.Errorf("the vault may hold a newer refresh token than the one given, "+
			"and cannot be read: %w", err))
	}
	newest := cmp.Or(stored, given)
	k.mu.Lock()
	unsaved := k.unsaved[name]
	k.mu.Unlock()
	if unsaved.from == newest {
		return unsaved.to, k.keep(ctx, name, unsaved)
	}
	return newest, nil
}

// keep stores a new refresh token. If it cannot, the next renewal of this process tries that again.
func (k *Keeper) keep(ctx context.Context, name string, r rotation) error {
	err := k.vault.Set(ctx, name, r.to)
	k.mu.Lock()
	defer k.mu.Unlock()
	if err == nil {
		delete(k.unsaved, name)
		killpoint.Reach(killpoint.Rotated)
		return nil
	}
	k.unsaved[name] = r
	if errors.Is(err, secret.ErrNoFile) {
		err = fmt.Errorf("%w; give the program one with spec.Vault", err)
	}
	return policy.Permanent(fmt.Errorf("the server has replaced the refresh token, and the new one cannot be kept in the vault: %w. "+
		"Then retry; if the server no longer takes the old refresh_token, get a new one", err))
}

// grace is how long a step that is stopped still waits for a refresh token, as the old one may be spent already.
const grace = 10 * time.Second

// withGrace returns a context that ends some time after parent.
func withGrace(parent context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	forget := context.AfterFunc(parent, func() {
		select {
		case <-time.After(grace):
			cancel(context.Cause(parent))
		case <-ctx.Done():
		}
	})
	return ctx, func() {
		forget()
		cancel(nil)
	}
}
