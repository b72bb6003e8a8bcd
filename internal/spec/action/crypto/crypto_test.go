package crypto

import (
	"testing"

	"github.com/google/uuid"

	"github.com/millrace/millrace/internal/testutil/actiontest"
)

func TestDigests(t *testing.T) {
	r := actiontest.New(t, Actions())
	r.Want("crypto.hash", `{data: abc}`, `{hash: ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad, algorithm: sha256}`)
	for name, start := range map[string]string{"md5": "90015098", "sha1": "a9993e36", "sha384": "cb00753f", "sha512": "ddaf35a1"} {
		if got := r.Want("crypto.hash", `{data: abc, algorithm: `+name+`}`, `{}`).Get("hash").Text; got[:8] != start {
			t.Errorf("%s gave %s", name, got)
		}
	}
	r.Want("crypto.hash", `{data: 200, algorithm: md5}`, `{hash: 3644a684f98ea8fe223c713b77189a77}`)
	// The second case of RFC 4231.
	r.Want("crypto.hmac", `{key: Jefe, data: "what do ya want for nothing?"}`, `{hmac: 5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843}`)
	r.Refused("crypto.hash", `{data: x, algorithm: sha265}`, `did you mean "sha256"`)
}

func TestUUID(t *testing.T) {
	r := actiontest.New(t, Actions())
	first, second := r.Want("crypto.uuid", `{}`, `{}`).Get("uuid").Text, r.Want("crypto.uuid", `{}`, `{}`).Get("uuid").Text
	if first == second || uuid.Validate(first) != nil {
		t.Errorf("got %s and %s", first, second)
	}
}
