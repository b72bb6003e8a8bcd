package main

import "slices"

// A target sets a floor and a goal for the peer's time over ours.
type target struct {
	ours string // a pattern for the whole name
	// peer is another impl of the same case or, with a slash, a whole name. It may use the pattern's groups.
	peer        string
	floor, goal float64
}

type section struct {
	pkg, title, about string
	targets           []target
}

func sectionOf(pkg string) (found section) {
	if i := slices.IndexFunc(sections, func(s section) bool { return s.pkg == pkg }); i >= 0 {
		found = sections[i]
	}
	return found
}

var peerModules = []string{
	"github.com/zenbaku/go-kitsune", "github.com/destel/rill", "github.com/dbos-inc/dbos-transact-golang", "github.com/gagliardetto/binary",
	"github.com/samber/mo", "github.com/panjf2000/ants/v2", "github.com/alitto/pond/v2", "github.com/sony/gobreaker/v2",
}

const us = "/impl=millrace"

var sections = []section{
	{"streams", "Streams", "Pipelines over 1,000,000 integers in memory. `loop` calls the same function values by hand, and `halves` gives each core half of the input.", []target{
		{"MapFilter" + us, "kitsune", 12, 25},
		{"MapFilter" + us, "loop", 0, 1 / 1.5},
		{"Metrics" + us, "kitsune", 40, 100},
		{"(FlatMap|BatchUnbatch|Dedupe/.*|CachedMap|RateLimit|ClosedBreaker)" + us, "kitsune", 5, 20},
		{"Workers/.*" + us, "kitsune", 30, 100},
		{"WorkersSHA256/.*" + us, "serial", 1.3, 1.8},
		{"WorkersSleep/n=8" + us, "WorkersSleep/n=1" + us, 7.5, 8},
		{"Buffer/.*" + us, "kitsune", 1, 2},
		{"Checkpoints/.*" + us, "none", 1 / 1.1, 1 / 1.03},
	}},
	{"tables", "Tables", "Whole processes on 3,000,000 generated orders (170 MB), with the journal and checkpoints on. Dedupe has 10,000,000 keys.", []target{
		{"Tables/.*" + us, "miller", 4, 0},
		{"Tables/AggregateJSONL" + us, "duckdb", 0, 1},
		{"Tables/(Aggregate|ToJSONL)" + us, "duckdb", 0, 2},
	}},
	{"workflows", "Workflows", "Steps that do nothing. `memory` has no file, `relaxed` survives a killed process, and `synced` a power cut. DBOS runs on SQLite and does not sync.", []target{
		{"Durable/Chain10x1/impl=relaxed", "dbos", 5, 10},
		{"Durable/Chain10x1/impl=synced", "dbos", 1, 3},
		{"Durable/Chain10x100/impl=synced", "dbos", 15, 50},
		{"Durable/Chain10x100/impl=relaxed", "dbos", 0, 0},
		{"Memory/.*/impl=memory", "errgroup", 1 / 3.0, 1},
		{"Append/Writers1/impl=relaxed", "sql", 1.5, 3},
		{"Append/Writers100/impl=relaxed", "sql", 8, 20},
		{"Replay/.*/impl=replay", "rows", 1 / 2.0, 1 / 1.2},
		{`(Scale/\D+)(?:5000|100000)(/.*)`, "${1}500$2", 1 / 1.5, 1},
	}},
	{"files", "Workflow files", "Start-up is of a whole process, and the rest runs inside one.", []target{
		{"Startup/Run.*" + us, "Startup/Version" + us, 1 / 5.0, 0},
	}},
	{"actions", "Actions", "An action's whole call, beside the bare library that it uses.", nil},
	{"mcp", "MCP", "A tool call from the client's side, beside a tool on the same SDK that returns the same result at once. Commits are synced.", nil},
	{"sql", "PostgreSQL", "Whole processes that load 3,000,000 orders into a table without indexes, over loopback.", []target{
		{".*" + us, "psql", 0.7, 1},
	}},
	{"brokers", "Brokers", "Each source with checkpoints on, beside a bare client loop, over loopback.", []target{
		{".*" + us, "client", 0.8, 1},
	}},
	{"hot", "hot", "One operation each: a check, an item or a task.", []target{
		{"CancelCheck" + us, "context", 8, 0},
		{"TickCheck" + us, "time.Ticker", 40, 0},
		{"PushPop" + us, "channel", 2, 3},
		{"TwoGoroutines" + us, "channel", 3, 5},
		{"TwoGoroutinesBatched" + us, "channel", 15, 40},
		{"FullLoop" + us, "standard", 6, 10},
		{"(Dispatch/.*|5000Tasks)" + us, "semaphore", 2, 5},
		{"(Dispatch/.*|5000Tasks)" + us, "ants", 1, 0},
		{"(Dispatch/.*|5000Tasks)" + us, "pond", 1, 0},
		{"(Dispatch/.*|5000Tasks)" + us + "-backlog", "pond-backlog", 1, 0},
	}},
	{"codec", "codec", "The main record is 568 bytes in Borsh. The floor for POD is a time within 3 ns of `copy`.", []target{
		{"(Append|MarshalInto)" + us, "gagliardetto", 50, 0},
		{"(Append|MarshalInto|Unmarshal|UnmarshalReused)" + us, "hand", 0, 1 / 1.5},
		{"(Unmarshal|UnmarshalReused|Size/.*)" + us, "gagliardetto", 15, 0},
		{".*Cursor.*" + us, "raw", 1 / 1.2, 1},
	}},
	{"fp", "fp", "One value encoded, decoded or compared. mo has no binary form of Either in this version, so `gob` stands in.", []target{
		{"OptionBinary/.*" + us, "mo", 10, 30},
		{"EitherBinary/.*" + us + ".*", "gob", 10, 30},
		{"OptionJSON/.*(None|Null)" + us, "mo", 4, 0},
		{"OptionJSON/.*(Int|String|Float|Bool)" + us, "mo", 2, 5},
		{"ResultJSON/Marshal.*" + us, "mo", 8, 15},
		{"ResultJSON/Unmarshal.*" + us, "mo", 3, 0},
		{"Equal/Int" + us, "mo", 4, 0},
		{"Equal/String" + us, "mo", 8, 0},
		{"Equal/Struct" + us, "mo", 3, 0},
		{"Future/.*" + us, "mo", 2, 5},
	}},
}
