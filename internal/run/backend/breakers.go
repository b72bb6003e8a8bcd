package backend

import (
	"sync"

	"github.com/millrace/millrace/policy"
)

// Breakers holds an engine's circuit breakers. The zero value is ready.
type Breakers struct {
	mu  sync.Mutex
	all map[[2]string]*policy.Breaker
}

// Get is [Env.Breaker].
func (b *Breakers) Get(config *Config, action, target string) *policy.Breaker {
	const most = 1 << 16 // targets may come from data
	b.mu.Lock()
	defer b.mu.Unlock()
	key := [2]string{action, target}
	if b.all[key] == nil {
		if b.all == nil || len(b.all) >= most {
			b.all = map[[2]string]*policy.Breaker{}
		}
		b.all[key] = policy.NewBreaker(config.BreakerFailures, config.BreakerCooldown)
	}
	return b.all[key]
}
