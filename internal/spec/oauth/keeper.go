// Package oauth gets, shares and renews the access tokens of auth with the type oauth2.
//
// An access token lives only in memory. It is added to a request last of all, and is taken
// out of the answer first of all, so nothing that a run stores or shows can hold one.
package oauth

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"time"

	"golang.org/x/oauth2"

	"github.com/millrace/millrace/internal/spec/secret"
)

// A Grant says where and with what to ask for a token. Equal grants share one.
type Grant struct {
	TokenURL, ClientID, ClientSecret string
	Scopes                           string // parted by spaces
	// RefreshToken is the one that the user gave. Without one, the client asks in its own name.
	RefreshToken string
}

// A Keeper holds the tokens of a process. It is safe for concurrent use.
type Keeper struct {
	vault *secret.Vault

	mu       sync.Mutex
	sessions map[Grant]*session
	// unsaved has the refresh tokens that the vault has refused, by their names there.
	unsaved map[string]rotation
}

// NewKeeper returns one that keeps rotated refresh tokens in a vault, and tells its masker of every token.
func NewKeeper(vault *secret.Vault) *Keeper {
	return &Keeper{vault: vault, sessions: map[Grant]*session{}, unsaved: map[string]rotation{}}
}

// A session is the state of one grant.
type session struct {
	token   *token   // or nil
	renewal *renewal // the one under way, or nil
}

// A token is an access token, and what is known with it. It never changes.
type token struct {
	value   string
	renewAt time.Time // zero if the server names no lifetime
	style   oauth2.AuthStyle
	// masker hides it, the one before it and its refresh token.
	masker *secret.Masker
}

func (t *token) isDue() bool { return !t.renewAt.IsZero() && !time.Now().Before(t.renewAt) }

// A renewal is one call for a token, whose result serves all who waited for it.
type renewal struct {
	done  chan struct{}
	token *token
	err   error
	// abandoned says that it failed as its caller gave up, which is no reason for the others to.
	abandoned bool
}

// mostSessions bounds the memory of a call stage whose every row has credentials of its own.
const mostSessions = 4096

// get returns a token other than refused, which may be nil. It asks for a new one through a transport if it must.
func (k *Keeper) get(ctx context.Context, through http.RoundTripper, g Grant, refused *token) (*token, error) {
	for {
		k.mu.Lock()
		s := k.session(g)
		last, r := s.token, s.renewal
		if r == nil && last != nil && last != refused && !last.isDue() {
			k.mu.Unlock()
			return last, nil
		}
		if r == nil {
			r = &renewal{done: make(chan struct{})}
			s.renewal = r
			k.mu.Unlock()
			r.token, r.err = k.renew(ctx, through, g, last)
			r.abandoned = r.err != nil && ctx.Err() != nil
			k.finish(s)
			return r.token, r.err
		}
		k.mu.Unlock()
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-r.done:
		}
		if !r.abandoned {
			return r.token, r.err
		}
	}
}

// session needs the lock.
func (k *Keeper) session(g Grant) *session {
	if s := k.sessions[g]; s != nil {
		return s
	}
	if len(k.sessions) >= mostSessions {
		maps.DeleteFunc(k.sessions, func(_ Grant, s *session) bool { return s.renewal == nil })
	}
	k.sessions[g] = new(session)
	return k.sessions[g]
}

func (k *Keeper) finish(s *session) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if s.renewal.err == nil {
		s.token = s.renewal.token
	}
	close(s.renewal.done)
	s.renewal = nil
}

// mostMargin is how long before its end a token is renewed. One with a short life is used for three quarters of it.
const mostMargin = time.Minute

// renew returns the token that follows last, which may be nil.
func (k *Keeper) renew(ctx context.Context, through http.RoundTripper, g Grant, last *token) (*token, error) {
	if last == nil {
		last = new(token)
	}
	server := &endpoint{Grant: g, through: through, style: last.style}
	var answer *oauth2.Token
	var err error
	if g.RefreshToken == "" {
		answer, err = server.ask(ctx, "")
	} else {
		answer, err = k.refresh(ctx, server)
	}
	if err != nil {
		return nil, err
	}
	next := &token{value: answer.AccessToken, style: server.style, masker: new(secret.Masker)}
	if !answer.Expiry.IsZero() {
		next.renewAt = answer.Expiry.Add(-min(time.Until(answer.Expiry)/4, mostMargin))
	}
	hide(next.masker, last.value, answer.AccessToken, answer.RefreshToken)
	hide(k.vault.Masker(), answer.AccessToken, answer.RefreshToken)
	return next, nil
}

// shortestToken is the length below which a text would turn up in data by chance.
const shortestToken = 6

func hide(m *secret.Masker, tokens ...string) {
	for _, t := range tokens {
		if len(t) >= shortestToken {
			m.AddToken(t)
		}
	}
}
