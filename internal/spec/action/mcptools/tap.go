package mcptools

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// tap is a transport that hands a caller the text of its result. The SDK
// decodes numbers as float64, which would change 64-bit integers.
type tap struct {
	mcp.Transport
	mcp.Connection
	waiting sync.Map // from the ID of a request to its *rawResult
}

type rawResult = atomic.Pointer[json.RawMessage]

type rawResultKey struct{}

// tapped returns a context for one call, which must be cancelled afterwards, and
// the place where its result will be.
func tapped(ctx context.Context) (context.Context, *rawResult, context.CancelFunc) {
	result := new(rawResult)
	ctx, cancel := context.WithCancel(context.WithValue(ctx, rawResultKey{}, result))
	return ctx, result, cancel
}

func (t *tap) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	t.Connection, err = t.Transport.Connect(ctx)
	return t, err
}

func (t *tap) Write(ctx context.Context, message jsonrpc.Message) error {
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
		if result := ctx.Value(rawResultKey{}); result != nil {
			t.waiting.Store(request.ID, result)
			context.AfterFunc(ctx, func() { t.waiting.Delete(request.ID) })
		}
	}
	return t.Connection.Write(ctx, message)
}

func (t *tap) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := t.Connection.Read(ctx)
	if response, ok := message.(*jsonrpc.Response); ok {
		if result, found := t.waiting.Load(response.ID); found {
			result.(*rawResult).Store(&response.Result)
		}
	}
	return message, err
}
