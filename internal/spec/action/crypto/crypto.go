// Package crypto holds the actions that make digests and identifiers.
package crypto

import (
	"context"
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"

	"github.com/google/uuid"

	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/action/internal/payload"
	"github.com/millrace/millrace/internal/spec/decl"
)

var algorithms = map[string]func() hash.Hash{
	"sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New, "sha1": sha1.New, "md5": md5.New,
}

// Actions returns the crypto.* actions.
func Actions() []action.Action {
	data := decl.Key{Name: "data", Required: true, Description: "Text, or any other value as JSON."}
	key := decl.Key{Name: "key", Type: decl.String, Required: true, Description: "The shared secret."}
	algorithm := decl.Key{
		Name: "algorithm", Type: decl.String, Description: "sha256 by default.",
		Choices: []string{"sha256", "sha384", "sha512", "sha1", "md5"},
	}
	return []action.Action{
		{
			Name: "crypto.hash", Description: "Computes a digest, in hex.",
			Params: []decl.Key{data, algorithm}, Output: []string{"hash", "algorithm"},
			Run: digest("hash", func(_ *action.Call, algorithm func() hash.Hash) hash.Hash { return algorithm() }),
		},
		{
			Name: "crypto.hmac", Description: "Computes a keyed digest, in hex.",
			Params: []decl.Key{data, key, algorithm}, Output: []string{"hmac", "algorithm"},
			Run: digest("hmac", func(call *action.Call, algorithm func() hash.Hash) hash.Hash {
				return hmac.New(algorithm, []byte(call.String("key", "")))
			}),
		},
		{
			Name: "crypto.uuid", Description: "Makes a random UUID.", Output: []string{"uuid"},
			Run: func(context.Context, *action.Call) (any, error) {
				return map[string]string{"uuid": uuid.NewString()}, nil
			},
		},
	}
}

func digest(output string, start func(*action.Call, func() hash.Hash) hash.Hash) action.Func {
	return func(_ context.Context, call *action.Call) (any, error) {
		name := call.String("algorithm", "sha256")
		h := start(call, algorithms[name])
		h.Write(payload.Bytes(call.Params.Get("data")))
		return map[string]string{output: hex.EncodeToString(h.Sum(nil)), "algorithm": name}, nil
	}
}
