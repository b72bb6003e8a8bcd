// Package kafka reads and writes Kafka topics with franz-go.
//
// [Partitions] keeps its offsets in the job's checkpoints, so stages with state
// and exactly-once sinks stay exact after a crash. [Group] shares a topic among
// processes and is at least once, as is [Sink].
//
// The caller owns the client and sets the brokers, TLS, SASL and any tuning on
// it, but nothing to consume and no transactional id. Each run of a job opens
// connections of its own with the client's options, and closes them.
//
// Sources read committed messages only. A broker that goes away is waited for,
// and fails the job after a minute.
package kafka
