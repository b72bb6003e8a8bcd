package schedule

// An Option configures a [Schedule].
type Option func(*Schedule)

// Name names the schedule, so that one workflow can have several. The default is the workflow's name.
func Name(name string) Option { return func(s *Schedule) { s.spec.Name = name } }

// Zone gives the time zone by its IANA name, such as "Europe/Berlin". The default is the local one.
// A program for a system without zone files imports time/tzdata.
func Zone(name string) Option { return func(s *Schedule) { s.spec.TZ = name } }

// CatchUpLast runs the last of the times that were missed while no process fired the schedule. By default none runs.
func CatchUpLast() Option { return func(s *Schedule) { s.spec.CatchUp = "last" } }

// CatchUpAll runs the missed times one after another, oldest first, up to the latest 1,000.
func CatchUpAll() Option { return func(s *Schedule) { s.spec.CatchUp = "all" } }

// QueueOverlaps makes a time wait while the run before it is unfinished. By default it is skipped.
func QueueOverlaps() Option { return func(s *Schedule) { s.spec.Overlap = "queue" } }
