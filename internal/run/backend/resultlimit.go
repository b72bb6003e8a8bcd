package backend

// A ResultLimiter is an [Env] whose journal takes less than [MaxPayload] for a step's result.
type ResultLimiter interface {
	CheckResultSize(what string, size int) error
}

// CheckResultSize refuses what a step could not return, for code that must know that before it acts.
func CheckResultSize(env Env, what string, result []byte) error {
	if limiter, isLower := env.(ResultLimiter); isLower {
		return limiter.CheckResultSize(what, len(result))
	}
	return CheckSize(what, result)
}
