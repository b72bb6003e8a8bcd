package temporal

import (
	"context"
	"sync"

	"go.temporal.io/sdk/worker"
)

// slots holds a worker to MaxSteps, without counting the steps that wait for other runs.
//
// It is the SDK's supplier of permits, which decide how many activities the worker takes on. A
// poll keeps its permit while nothing comes, so a step that has finished waiting cannot ask
// for one. The steps therefore also need a place in running.
type slots struct {
	running chan struct{}

	mu      sync.Mutex
	permits int           // that are left; below zero when steps have come back from waiting
	added   chan struct{} // closed when there are more
}

func newSlots(most int) *slots {
	return &slots{running: make(chan struct{}, most), permits: most, added: make(chan struct{})}
}

// tuner leaves the other kinds of task at the SDK's defaults.
func (s *slots) tuner() (worker.WorkerTuner, error) {
	usual, err := worker.NewFixedSizeTuner(worker.FixedSizeTunerOptions{})
	if err != nil {
		return nil, err
	}
	return worker.NewCompositeTuner(worker.CompositeTunerOptions{
		ActivitySlotSupplier: s, WorkflowSlotSupplier: usual.GetWorkflowTaskSlotSupplier(),
		LocalActivitySlotSupplier: usual.GetLocalActivitySlotSupplier(), NexusSlotSupplier: usual.GetNexusSlotSupplier(),
		SessionActivitySlotSupplier: usual.GetSessionActivitySlotSupplier(),
	})
}

func (s *slots) addPermits(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.permits += n
	close(s.added)
	s.added = make(chan struct{})
}

// takePermit returns one, or else what to wait for.
func (s *slots) takePermit() (*worker.SlotPermit, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.permits <= 0 {
		return nil, s.added
	}
	s.permits--
	return new(worker.SlotPermit), nil
}

func (s *slots) ReserveSlot(ctx context.Context, _ worker.SlotReservationInfo) (*worker.SlotPermit, error) {
	for {
		permit, added := s.takePermit()
		if permit != nil {
			return permit, nil
		}
		select {
		case <-added:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *slots) TryReserveSlot(worker.SlotReservationInfo) *worker.SlotPermit {
	permit, _ := s.takePermit()
	return permit
}

func (s *slots) MarkSlotUsed(worker.SlotMarkUsedInfo) {}
func (s *slots) ReleaseSlot(worker.SlotReleaseInfo)   { s.addPermits(1) }
func (s *slots) MaxSlots() int                        { return cap(s.running) }

// A slot is one activity's share of the slots.
type slot struct {
	slots *slots

	mu     sync.Mutex
	waits  int
	placed bool // in running
	left   bool
}

type slotKey struct{}

// enter waits for a place, and returns the context by which the step can yield it.
func (s *slots) enter(ctx context.Context) (_ context.Context, leave func(), _ error) {
	own := &slot{slots: s}
	if !own.awaitPlace(ctx) {
		return nil, nil, ctx.Err()
	}
	return context.WithValue(ctx, slotKey{}, own), own.leave, nil
}

// awaitPlace reports false if ctx ends first.
func (s *slot) awaitPlace(ctx context.Context) bool {
	select {
	case s.slots.running <- struct{}{}:
	case <-ctx.Done():
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.placed || s.left || s.waits > 0 { // another of the step's goroutines has been quicker
		<-s.slots.running
	} else {
		s.placed = true
	}
	return true
}

func (s *slot) givePlace() {
	if s.placed {
		s.placed = false
		<-s.slots.running
	}
}

func (s *slot) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.left = true
	s.givePlace()
	if s.waits > 0 { // it has left a goroutine waiting
		s.slots.addPermits(-1)
	}
}

// countWait adds 1 or -1 to the waits, and reports whether the step now needs a place.
func (s *slot) countWait(by int) (needsPlace bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.left {
		return false
	}
	if s.waits == 0 || s.waits+by == 0 {
		s.slots.addPermits(by)
	}
	s.waits += by
	s.givePlace()
	return s.waits == 0
}

// Yield makes the env a [backend.Yielder]. The step keeps its place in its group.
func (e *env) Yield(ctx context.Context) (comeBack func()) {
	own, ok := e.Value(slotKey{}).(*slot)
	if !ok { // it is outside an activity
		return func() {}
	}
	own.countWait(+1)
	return func() {
		if own.countWait(-1) {
			own.awaitPlace(ctx)
		}
	}
}
