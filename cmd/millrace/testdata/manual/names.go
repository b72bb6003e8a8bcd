// Package manual has the imports of the manual's Go snippets, and the names
// that they use without declaring them. It is only type-checked.
package manual

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel"
	sdk "go.temporal.io/sdk/client"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/connect/connecttest"
	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/connect/jetstream"
	"github.com/millrace/millrace/connect/kafka"
	"github.com/millrace/millrace/connect/parquet"
	"github.com/millrace/millrace/connect/sqldb"
	"github.com/millrace/millrace/connect/web"
	"github.com/millrace/millrace/connect/xlsx"
	"github.com/millrace/millrace/fp"
	"github.com/millrace/millrace/hot"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/server"
	"github.com/millrace/millrace/stream"
	"github.com/millrace/millrace/telemetry"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/schedule"
	"github.com/millrace/millrace/workflow/spec"
	"github.com/millrace/millrace/workflow/sqlite"
	"github.com/millrace/millrace/workflow/temporal"
)

var ctx context.Context

var clientSecret string

// Streams and connectors.
type (
	Order struct {
		Paid     bool
		Status   string
		Discount fp.Option[int]
	}
	Priced struct{}
	Entry  struct{ ID uint64 }
	Client struct {
		List func(ctx context.Context, after uint64, n int) ([]Entry, error)
	}
)

var (
	orders              stream.Stream[Order]
	table               stream.Sink[Order]
	job                 stream.Job
	price               func(context.Context, Order) (Priced, error)
	isLarge             func(Order) bool
	db, shop, warehouse *sql.DB
	httpClient          *http.Client
	conn                *nats.Conn
	entries             []Entry
	clientWith          func(*testing.T, []Entry) *Client
)

// Workflows.
type (
	Input   struct{ Day string }
	Receipt struct{}
)

var (
	day, token string
	download   func(context.Context, Input) (string, error)
	nightly    *workflow.Workflow[Input]
	backend    *workflow.Backend
	client     sdk.Client
	payments   struct {
		Refund func(ctx context.Context, order, key string) (Receipt, error)
	}
)

// Durable functions and queues.
type (
	Hold    struct{}
	Card    struct{}
	Payment struct{}
	Request struct{}
)

var (
	f                           *workflow.Flow
	t                           *testing.T
	checkout                    *workflow.Workflow[Order]
	card                        Card
	input                       []byte
	tenant, requestID           string
	err, errUnpaid, errDeclined error
	checkForFraud               func(context.Context) (bool, error)
	stock                       struct {
		Reserve func(context.Context, Order) (Hold, error)
		Release func(context.Context, Hold) error
	}
	bank struct {
		Charge func(context.Context, Card) (Receipt, error)
	}
)

// The small libraries.
type User struct{}

var (
	simulateOneStep, reportProgress func()
	jobs                            []struct{ Run func() }

	text        string
	order       Order
	fetchUser   func(context.Context) (User, error)
	fetchOrders func(context.Context, User) ([]Order, error)
	fromCache   func(error) ([]Order, error)

	transfer struct{}
	buf      []byte
	version  uint8
	count    uint16
	keys     [][32]byte
)
