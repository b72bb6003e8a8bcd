package flowrun

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/millrace/millrace/stream"
)

// store returns the step's checkpoints, with an identity that its attempts share
// until a fresh retry. By it that retry finds what the step has left in a SQL database.
func (v *view) store() stream.Store {
	store := v.env.Checkpoints("stream")
	if store == nil {
		return nil
	}
	return identifiedStore{store, fmt.Sprint(v.env.IdempotencyKey(), "/", v.env.Fresh())}
}

type identifiedStore struct {
	stream.Store
	step string
}

func (s identifiedStore) OpenLog(ctx context.Context, name string) (stream.Log, error) {
	log, err := s.Store.OpenLog(ctx, name)
	if _, has := log.(interface{ Identity() string }); has || err != nil {
		return log, err
	}
	return identifiedLog{log, fmt.Sprintf("%.16x", sha256.Sum256([]byte(s.step+"\x00"+name)))}, nil
}

type identifiedLog struct {
	stream.Log
	identity string
}

func (l identifiedLog) Identity() string { return l.identity }
