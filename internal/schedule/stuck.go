package schedule

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// A task is overdue once it has run for minOverdue, and for overdueFactor times
// as long as the one before it.
const (
	minOverdue    = 3 * time.Second
	overdueFactor = 4
)

// A task is a read or call that is running, and that may never end.
type task struct {
	began time.Time
	// previous is how long the task before it took, if that is known.
	previous time.Duration
	// abandoned is set once somebody's deadline has passed while it ran.
	abandoned atomic.Bool
}

func (t *task) overdueAfter() time.Duration { return max(minOverdue, overdueFactor*t.previous) }

// stuckAt returns the time from which a caller with this time budget does not
// wait for the task. A task is stuck once it has run for longer than the whole
// budget, or once it is overdue and another caller has waited for it in vain.
// So a hang delays the first scrape that meets it, and not every later one.
func (t *task) stuckAt(budget time.Duration) time.Time {
	if t.abandoned.Load() {
		budget = min(budget, t.overdueAfter())
	}
	return t.began.Add(budget)
}

// await waits until done is ready, and reports whether it was. It gives up when
// ctx ends, or when the task that running returns is stuck.
func await(ctx context.Context, budget time.Duration, done <-chan struct{}, running *atomic.Pointer[task]) bool {
	for {
		select {
		case <-done:
			return true
		default:
		}
		var stuck <-chan time.Time
		if t := running.Load(); t != nil {
			left := time.Until(t.stuckAt(budget))
			if left <= 0 {
				t.abandoned.Store(true)
				return false
			}
			stuck = time.After(left)
		}
		select {
		case <-done:
			return true
		case <-stuck: // look again, since another task may be running by now
		case <-ctx.Done():
			if t := running.Load(); t != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
				t.abandoned.Store(true)
			}
			return false
		}
	}
}
