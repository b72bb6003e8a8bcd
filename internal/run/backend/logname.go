package backend

import (
	"crypto/sha256"
	"fmt"
	"strconv"

	"github.com/millrace/millrace/internal/base/streamext"
)

// LogIdentity names a step's log of checkpoints. Its attempts share that until
// a fresh retry, which finds by it what the job has left in a SQL database.
func LogIdentity(env Env, log string) string { return logIdentity(env, env.Fresh(), log) }

// LogIdentities returns each identity that a step's log may have had, the present one last.
func LogIdentities(env Env, log string) (all []string) {
	for fresh := range env.Fresh() + 1 {
		all = append(all, logIdentity(env, fresh, log))
	}
	return all
}

func logIdentity(env Env, fresh int, log string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%s %d %s", env.IdempotencyKey(), fresh, log)))
}

// LogOrigin names a step's log by what a user could give again, should the journal be lost.
func LogOrigin(env Env, log string) streamext.Origin {
	step, _ := env.Step()
	warn := func(text string) { _ = env.Warn(text) } // a journal that refuses this refuses the step's result too
	return streamext.Origin{Run: env.Header().ID, Step: step + " " + log, Instance: env.IdempotencyKey(), Warn: warn}
}

// LogName joins the name that a step gives to its store and the name of a job in it.
func LogName(store, job string) string { return strconv.Quote(store) + job }

// LogInUse refuses a second holder of a step's checkpoints.
func LogInUse(name string) error {
	return fmt.Errorf("another job of this step is using the checkpoints %q; give each job its own name", name)
}
