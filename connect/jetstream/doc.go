// Package jetstream reads and writes the streams of NATS JetStream with nats.go.
//
// [Ordered] keeps its place in the job's checkpoints, so stages with state and
// exactly-once sinks stay exact after a crash. [Shared] shares a durable
// consumer among processes and is at least once, as is [Sink].
//
// The caller owns the connection. While it is reconnecting the job waits, and
// fails after a minute.
package jetstream
