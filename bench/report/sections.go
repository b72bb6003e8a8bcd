package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A section is a package of benchmarks, and its part of the page.
type section struct {
	pkg, title, about string
	// If a package has several sections, folder names it, and benchmarks matches those of this one.
	folder, benchmarks string
	// What it needs. The page gives the versions of modules and programs.
	modules, programs, servers []string
	pythonPackages             []string // optional
	benchtime                  string
	// repeats says that every benchmark uses package rounds, so one process takes all the samples.
	repeats bool
	targets []target
	// hidden is a pattern for the names of the cases that are only for whoever works on Millrace.
	hidden string
	// overall are targets for the geometric mean of the cases that they match.
	overall []target
}

func (s section) home() string { return cmp.Or(s.folder, s.pkg) }

// choose returns the named sections, or all.
func choose(names []string) (chosen []section, err error) {
	if len(names) == 0 {
		return sections, nil
	}
	var known []string
	for _, s := range sections {
		known = append(known, s.pkg)
	}
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("unknown section %q; flags come first, and then any of: %s", name, strings.Join(known, " "))
		}
		chosen = append(chosen, sections[i])
	}
	return chosen, nil
}

const us = "/impl=millrace"

var sections = []section{
	{
		pkg: "streams", title: "Streams",
		hidden: `Workers n=8.*|WorkersSleep.*|WorkersSHA256 bytes=64|Latency.*|Metrics|Compile types=1|Buffer.*|FlatMap|BatchUnbatch|Workers n=4 ordered=true`,
		about: "Pipelines over 1,000,000 integers in memory. `loop` calls the same function values by hand, and `halves` gives each core half of the input. " +
			"`Compile` is the compiler's CPU time for a package of `Map` stages, each to a new struct type. " +
			"`RealWork` hashes 1 KiB on two workers, or sleeps for 100 µs on eight. `kitsune` is v0.2.0, which is slower than " +
			"the commit behind its own published figures (d3ae746), so expect under half of these ratios against that one.",
		modules: []string{"github.com/zenbaku/go-kitsune", "github.com/destel/rill", "github.com/sourcegraph/conc", "github.com/reugn/go-streams"},
		targets: []target{
			{"MapFilter" + us, "loop", 0.6, 0.85},
			{"MapFilter" + us, "kitsune", 12, 25},
			{"Metrics" + us, "kitsune", 40, 100},
			{"(FlatMap|BatchUnbatch|Dedupe/.*|CachedMap|RateLimit|ClosedBreaker)" + us, "kitsune", 5, 20},
			{"Workers/.*" + us, "kitsune", 30, 100},
			{"WorkersSHA256/.*" + us, "serial", 1.3, 1.8},
			{"WorkersSleep/n=8" + us, "WorkersSleep/n=1" + us, 7.5, 8},
			{"Buffer/.*" + us, "kitsune", 1, 2},
			{"Checkpoints/.*" + us, "none", 1 / 1.1, 1 / 1.03},
			{"Compile/types=11" + us, "kitsune", 1, 2.25},
		},
	},
	{
		pkg: "tables", title: "Tables", benchmarks: "^Benchmark(Tables|Questions|Sort|Dedupe)$",
		hidden: `Questions (worst case.*)|Dedupe.*|Sort`,
		about: "Whole processes, with the journal and checkpoints on. `Tables` and `Sort` read 3,000,000 generated orders (170 MB), " +
			"and `Dedupe` has 10,000,000 keys. `Questions` read and write CSV, with 5,000,000 rows in: `Q1` to `Lookup` " +
			"the group-by table of db-benchmark, and the others a table with skewed keys, nulls, quoted text and timestamps. " +
			"There a peer keeps no order that the question does not ask for, and Polars' time is less that of its import.",
		programs: []string{"mlr", "duckdb"}, pythonPackages: []string{"polars"}, repeats: true,
		targets: []target{
			{"Tables/.*" + us, "miller", 4, 0},
			{"Tables/AggregateJSONL" + us, "duckdb", 0, 1},
			{"Tables/(Aggregate|ToJSONL)" + us, "duckdb", 0, 2},
			{"Questions/(Q1|Q4)" + us, "duckdb", 1.8, 2},
			{"Questions/(Q2|Q3|Q5|Q7|Text|Date|Distinct|Skewed)" + us, "duckdb", 1.3, 2},
			{"Questions/Q10" + us, "duckdb", 0.8, 2},
			{"Questions/(Sort|Dedupe)" + us, "duckdb", 1.2, 2},
			{"Questions/(Top|Lookup)" + us, "duckdb", 1.5, 2},
			{"Questions/.*" + us, "polars", 0, 1},
			{"Questions/Q10" + us + "-64MB", "millrace", 1 / 3.0, 0},
		},
		overall: []target{
			{"Questions/.*" + us, "duckdb", 1.5, 2},
			{"Questions/.*" + us, "polars", 0, 1},
		},
	},
	{
		pkg: "reports", title: "Joins and reports", folder: "tables", benchmarks: "^BenchmarkReports$",
		about: "Whole processes, with the journal and checkpoints on, that read and write CSV, on the group-by table of " +
			"db-benchmark with 5,000,000 rows. `Median` (with the standard deviation), `TopTwo` and `Correlation` are its " +
			"questions 6, 8 and 9, and `RunningTotal` has 50,000 groups. A join takes four columns of that table, and adds two " +
			"from one of 50 (`Small`), 50,000 (`Medium`) or 5,000,000 rows (`Big`, on three columns that are nearly unique " +
			"together). Nine rows in ten have a match. Each tool has its default memory, which is 512MB for Millrace, " +
			"and DuckDB keeps no order.",
		programs: []string{"duckdb"}, repeats: true,
		targets: []target{
			{"Reports/(Median|TopTwo|Correlation|RunningTotal|.*Join(Small|Medium))" + us, "duckdb", 1, 2},
			{"Reports/.*JoinBig" + us, "duckdb", 0.8, 2},
		},
	},
	{
		pkg: "formats", title: "Parquet, Excel and S3", folder: "tables", benchmarks: "^Benchmark(Parquet|Excel|S3)$",
		about: "Whole processes, with the journal and checkpoints on, on the group-by table of db-benchmark: " +
			"5,000,000 rows, and 500,000 for `Excel`. Both sides read the file that the peer has written. Parquet is compressed " +
			"with zstd, and the benchmark fails if our file has over 1.2 times the size of DuckDB's. openpyxl works in its " +
			"read-only and write-only modes. `S3` reads the CSV file from SeaweedFS on loopback, which shares the " +
			"cores, beside Millrace on the local file.",
		programs: []string{"duckdb"}, pythonPackages: []string{"openpyxl"}, servers: []string{"s3"}, repeats: true,
		targets: []target{
			{"Parquet/FromCSV" + us, "duckdb", 0.8, 1.3},
			{"Parquet/(ToCSV|Q1|Q5)" + us, "duckdb", 0.7, 1.2},
			{"Excel/.*" + us, "openpyxl", 4, 10},
			{"S3/.*" + us, "local", 0.6, 0.9},
		},
	},
	{
		pkg: "workflows", title: "Workflows",
		hidden:  `Append.*|Replay.*|Memory (Parallel500|Chain5|Chain50|Runs100?|Diamond),.*|Scale .*|Waiting .*, memory`,
		about:   "Steps that do nothing. `memory` has no file, `relaxed` survives a killed process, and `synced` a power cut. DBOS runs on SQLite and does not sync.",
		modules: []string{"github.com/dbos-inc/dbos-transact-golang", "modernc.org/sqlite"}, benchtime: "200ms",
		targets: []target{
			{"Durable/Chain10x1/impl=relaxed", "dbos", 5, 10},
			{"Durable/Chain10x1/impl=synced", "dbos", 1, 3},
			{"Durable/Chain10x100/impl=synced", "dbos", 15, 50},
			{"Durable/Chain10x100/impl=relaxed", "dbos", 0, 0},
			{"Function/Calls10x1/impl=relaxed", "dbos", 5, 10},
			{"Function/Calls10x1/impl=synced", "dbos", 0, 0},
			{"Function/Calls10x100/impl=synced", "dbos", 25, 50},
			{"Function/Calls10x100/impl=relaxed", "dbos", 0, 0},
			{"Queue/Drain10000/impl=relaxed", "dbos", 10, 30},
			{"Queue/Drain10000/impl=synced", "dbos", 0, 0},
			{"Memory/.*/impl=memory", "errgroup", 1 / 3.0, 1},
			{"Append/Writers1/impl=relaxed", "sql", 1.5, 3},
			{"Append/Writers100/impl=relaxed", "sql", 8, 20},
			{"Replay/.*/impl=replay", "rows", 1 / 2.0, 1 / 1.2},
			{`(Scale/\D+)(?:5000|100000)(/.*)`, "${1}500$2", 1 / 1.5, 1},
		},
	},
	{
		pkg: "files", title: "Workflow files",
		hidden:  `Load.*|Template.*|CEL.*|Chain Steps10|Startup RunOneStepNewDatabase`,
		about:   "Start-up is of a whole process, and the rest runs inside one.",
		modules: []string{"cel.dev/cel-go"},
		targets: []target{
			{"Startup/Run.*" + us, "Startup/Version" + us, 1 / 5.0, 0},
		},
	},
	{
		pkg: "actions", title: "Actions",
		hidden:  `.*Items2|Breaker.*`,
		about:   "An action's whole call, beside the bare library that it uses.",
		modules: []string{"github.com/expr-lang/expr", "github.com/itchyny/gojq", "github.com/sony/gobreaker/v2"},
	},
	{
		pkg: "server", title: "Server",
		hidden:  `History List(OldWorkflow|Failed)`,
		about:   "`Clients` is 100 HTTP clients that each run 5 workflows of 10 steps, beside the same on the embedded engine; commits are synced. `History` has 1,000,000 finished runs in the journal, beside 1,000.",
		repeats: true,
		targets: []target{
			{"Clients" + us, "embedded", 0.5, 0},
			{"History/.*" + us, "1000-runs", 0.8, 0},
		},
	},
	{
		pkg: "mcp", title: "MCP",
		hidden:  `.* (SSE|Streamable)`,
		about:   "A tool call from the client's side, beside a tool on the same SDK that returns the same result at once. Commits are synced.",
		modules: []string{"github.com/modelcontextprotocol/go-sdk"},
	},
	{
		pkg: "temporal", title: "Temporal",
		hidden:  `Workers n=1`,
		about:   "Against Temporal's development server, over loopback, with its syncs and its limit on polling for tasks turned off. `Chain10` is a run of 10 steps, beside the same on the bare SDK. `Workers` is 48 steps that each wait a second, on workers that take 4 at a time.",
		modules: []string{"go.temporal.io/sdk"}, servers: []string{"temporal"}, benchtime: "1s",
		targets: []target{
			{"Chain10" + us, "sdk", 1 / 1.3, 1},
			{"Workers/n=3" + us, "Workers/n=1" + us, 2.5, 3},
		},
	},
	{
		pkg: "sql", title: "SQL", benchmarks: "^Benchmark(PostgresToPostgres|CSVInto.*|UpsertWithBadRows)$",
		about: "Whole processes, with the journal and checkpoints on, that put 1,000,000 rows of bigint, uuid, " +
			"numeric(12,2), date, timestamptz, text and boolean into an empty table with a primary key. " +
			"`psql` runs `\\copy`, or `COPY` piped to `COPY`; `mariadb` runs `LOAD DATA LOCAL`, and `sqlite3` runs " +
			"`.import`. The servers are on loopback. `UpsertWithBadRows` has 20,000 rows, of which a constraint " +
			"refuses 5%, beside Millrace's insert of the same.",
		programs: []string{"psql", "mariadb", "sqlite3"}, servers: []string{"postgres", "mysql"}, repeats: true,
		targets: []target{
			{"PostgresToPostgres" + us, "psql", 0.8, 1.2},
			{"CSVIntoPostgres" + us, "psql", 0.9, 1.2},
			{"CSVIntoMySQL" + us, "mariadb", 0.7, 1},
			{"CSVIntoSQLite" + us, "sqlite3", 0.7, 1},
			{"UpsertWithBadRows/.*" + us, "insert", 0.5, 0},
		},
	},
	{
		pkg: "incremental", title: "Incremental loads", folder: "sql", benchmarks: "^Benchmark(FirstLoad|NoNew.*)$",
		about: "Whole processes. `FirstLoad` copies the table of the SQL section by an indexed time, beside the same copy with no " +
			"cursor. `NoNewRows` syncs a table of 10,000,000 rows with an indexed cursor into another, beside a run of one step " +
			"that connects and selects 1. `NoNewFiles` has loaded 100,000 files before, beside `ls -l` of their folder.",
		programs: []string{"psql", "mariadb", "sqlite3"}, servers: []string{"postgres", "mysql"}, repeats: true,
		targets: []target{
			{"FirstLoad/.*" + us, "plain", 1 / 1.1, 0},
			{"NoNewRows/.*" + us, "connect", 0.5, 0},
			{"NoNewFiles" + us, "ls", 0, 1},
		},
	},
	{
		pkg: "brokers", title: "Brokers",
		about:   "Each source with checkpoints on, beside a bare client loop, over loopback.",
		modules: []string{"github.com/nats-io/nats.go", "github.com/twmb/franz-go"}, servers: []string{"nats", "kafka"}, repeats: true,
		targets: []target{
			{".*" + us, "client", 0.8, 1},
		},
	},
	{
		pkg: "hot", title: "hot",
		hidden:  `TickCheck, .*|ClockRead|Dispatch workers=(10|1000)(,.*)?|.*, backlog|5000Tasks`,
		about:   "One operation each: a check, an item or a task.",
		modules: []string{"github.com/panjf2000/ants/v2", "github.com/alitto/pond/v2"},
		targets: []target{
			{"CancelCheck" + us, "context", 8, 0},
			{"TickCheck" + us, "time.Ticker", 40, 0},
			{"PushPop" + us, "channel", 2, 3},
			{"TwoGoroutines" + us, "channel", 3, 5},
			{"TwoGoroutinesBatched" + us, "channel", 15, 40},
			{"FourProducers" + us, "channel", 2, 5},
			{"FullLoop" + us, "standard", 6, 10},
			{"(Dispatch/.*|5000Tasks)" + us, "semaphore", 2, 5},
			{"(Dispatch/.*|5000Tasks)" + us, "ants", 1, 0},
			{"(Dispatch/.*|5000Tasks)" + us, "pond", 1, 0},
			{"(Dispatch/.*|5000Tasks)" + us + "-backlog", "pond-backlog", 1, 0},
		},
	},
	{
		pkg: "codec", title: "codec",
		hidden: `.*Cursor.*|POD.*|Size .*|Nested.*|(Write|Read)(Uint64|CompactU16|String).*|.*8192|MarshalInto`,
		about: "The main record is 568 bytes in Borsh. The floor for POD is a time within 3 ns of `copy`. " +
			"`PatchBlockhash` finds and replaces the hash in a token swap. The others decode and encode it: `gagliardetto` " +
			"by reflection, `primitives` by hand on that library, and `recode` with codec.",
		modules: []string{"github.com/gagliardetto/binary"},
		targets: []target{
			{"(Append|MarshalInto)" + us, "gagliardetto", 50, 0},
			{"(Append|MarshalInto|Unmarshal|UnmarshalReused)" + us, "hand", 0, 1 / 1.5},
			{"(Unmarshal|UnmarshalReused|Size/.*)" + us, "gagliardetto", 15, 0},
			{"PatchBlockhash" + us, "gagliardetto", 300, 0},
			{".*Cursor.*" + us, "raw", 1 / 1.2, 1},
		},
	},
	{
		pkg: "fp", title: "fp",
		hidden:  `.*(Float|None|String|Err|append|either5|cancellable)|Equal Struct|(IO|Task|State) (Either|Modify)|EitherBinary.*`,
		about:   "One value encoded, decoded or compared, or one computation run. mo has no binary form of Either in this version, so `gob` stands in.",
		modules: []string{"github.com/samber/mo"},
		targets: []target{
			{"OptionBinary/.*" + us, "mo", 10, 30},
			{"EitherBinary/.*" + us + ".*", "gob", 10, 30},
			{"OptionJSON/.*(None|Null)" + us, "mo", 4, 0},
			{"OptionJSON/.*(Int|String|Float|Bool)" + us, "mo", 2, 5},
			{"ResultJSON/Marshal.*" + us, "mo", 8, 15},
			{"ResultJSON/Unmarshal.*" + us, "mo", 3, 0},
			{"Equal/Int" + us, "mo", 4, 0},
			{"Equal/String" + us, "mo", 8, 0},
			{"Equal/Struct" + us, "mo", 3, 0},
			{"(IO|Task|State|Do)/.*" + us, "mo", 1, 0},
			{"Future/.*" + us, "mo", 2, 5},
		},
	},
}
