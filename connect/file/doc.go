// Package file reads and writes files of structs in a stream.
//
// # Reading
//
// [CSV], [JSONL], [JSON] and [Lines] take a path, a glob, or "-" for standard
// input. They unpack gzip and zstd, and detect the encoding and, for CSV, the
// separator, the quoting, the header and decimal commas. What they detect goes to
// [Notify], as a warning if it may drop or change data, and an option overrides each
// guess. What is ambiguous is an error that names the file, the line and the option
// that settles it. Chunks of the file are parsed on all cores, and items keep their order.
//
// A row that cannot be read fails the job, unless [DeadLetter] sets it aside or
// [OnBadRow] decides.
//
// With checkpoints, a source goes on where it was if the rows read so far are
// unchanged and the columns have the same types. So a bad row can be mended and
// the job run again. A file that is rewritten while it is read fails the job;
// one that grows does not. A glob leaves out the files that the job itself
// writes. Standard input cannot rewind.
//
// # Writing
//
// A sink writes exactly once. Until its job is done the bytes are in a hidden
// file beside the destination, so a failure leaves an earlier output as it was.
// Other jobs leave that file alone, since a resume may need it. In a workflow, a
// fresh retry or pruning removes it; elsewhere, remove it with the job's checkpoints.
// A path that ends in .gz or .zst is compressed. "-" is standard output, which
// after a crash may get some items twice.
//
// # CSV columns
//
// A field's column is named by its csv tag, or else its json tag, or else its
// own name; a tag of "-" leaves it out. Letter case, spaces, hyphens and
// underscores make no difference, so the field UnitPrice reads "unit price".
// The fields of an embedded struct count as the outer struct's, and so do those
// of a struct tagged `csv:",inline"`.
//
// A field may be a string, a bool, a number, a [time.Time], a [time.Duration]
// or a type with UnmarshalText and MarshalText. A pointer to one of these, or
// an fp.Option of one, is nil or None for an empty cell. Otherwise an empty
// cell is an error for a bool, a number or a time. A column that the file lacks
// is an error, unless the tag has the option "optional":
//
//	Discount float64 `csv:"discount,optional"`
//
// which also lets an empty cell be the zero value.
//
// JSON is read and written as by encoding/json.
package file
