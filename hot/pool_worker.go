package hot

import "runtime/debug"

// unlockAndCall sees to it that a worker is on its way to the queued tasks.
//
// Only one is called at a time, and calls the next if it leaves tasks behind. So
// tasks that block soon get a worker each, while short ones are run back to back
// by the workers already awake, with no wake-up to pay for.
func (p *Pool) unlockAndCall() {
	switch {
	case p.calling || p.queue.len == 0:
	case p.asleep > 0:
		p.asleep--
		p.calling = true
		p.mu.Unlock()
		p.called.Signal() // may enter the kernel, so not under the lock
		return
	case p.workers < p.maxWorkers:
		p.workers++
		p.calling = true
		p.goroutines.Go(p.work)
	}
	p.mu.Unlock()
}

// work runs tasks until the pool is closed and empty. A task that panics or
// calls Goexit takes the goroutine with it.
func (p *Pool) work() {
	returned := false
	defer func() {
		if !returned {
			p.bury(recover())
		}
	}()
	p.mu.Lock()
	for p.calling = false; p.awaitTask(); p.finish() {
		task := p.queue.pop()
		p.running++
		p.unlockAndCall()
		task()
		p.mu.Lock()
	}
	p.workers--
	p.mu.Unlock()
	returned = true
}

func (p *Pool) awaitTask() bool {
	for p.queue.len == 0 {
		if p.closed {
			return false
		}
		p.asleep++
		p.called.Wait()
		p.calling = false
	}
	return true
}

// finish gives an ended task's place to the Submit that has waited longest.
func (p *Pool) finish() {
	p.running--
	p.completed++
	if w := p.blocked.first; w != nil {
		p.queue.push(w.task)
		p.blocked.answer(w, nil)
	} else if p.unfinished() == 0 {
		p.drained.Broadcast()
	}
}

// bury reports the task that ended this worker, and has the worker replaced.
func (p *Pool) bury(value any) {
	if value == nil {
		value = errGoexit
	}
	err := &PanicError{Value: value, Stack: debug.Stack()}
	defer func() { // onPanic may call Goexit too, as t.Fatal does
		p.mu.Lock()
		if p.onPanic == nil && p.panicked == nil {
			p.panicked = err
		}
		p.panics++
		p.workers--
		p.finish()
		p.unlockAndCall()
	}()
	if p.onPanic != nil {
		p.onPanic(err)
	}
}
