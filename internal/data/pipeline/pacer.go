package pipeline

import (
	"cmp"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/data/spill"
)

// A pacer spaces checkpoints so that they take at most a tenth of the time.
type pacer struct {
	mu sync.Mutex
	// quickestCommit stands for the fixed cost of one. What a slower one has done for the outputs was due anyway.
	quickestCommit time.Duration
	longestSave    time.Duration
	bytesPerSecond float64 // of state, or 0 before a large save
}

const (
	usualBytesPerSecond = 300 << 20
	// mostGuessed keeps a state that grows fast from putting its first checkpoint off for ever.
	mostGuessed = time.Second
)

func (p *pacer) noteCommit(began time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	took := time.Since(began)
	p.quickestCommit = min(cmp.Or(p.quickestCommit, took), took)
}

func (p *pacer) noteSave(began time.Time, bytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	took := time.Since(began)
	p.longestSave = max(p.longestSave, took)
	if bytes > 8<<20 {
		p.bytesPerSecond = float64(bytes) / took.Seconds()
	}
}

// leastInterval returns how long the stages must work for a checkpoint that is taken now.
func (p *pacer) leastInterval(stores []*spill.Store) time.Duration {
	var unsaved int64
	for _, store := range stores {
		unsaved += max(store.Unsaved(), 0)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	save := time.Duration(float64(unsaved) / cmp.Or(p.bytesPerSecond, usualBytesPerSecond) * float64(time.Second))
	return 9 * (p.quickestCommit + min(save, max(mostGuessed, p.longestSave)))
}
