package schedule

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// ErrBusy is the error of a call that has not ended by its deadline.
var ErrBusy = errors.New("no answer in time")

// A Queue runs the calls that take one of the kernel's locks, one at a time. All
// of the host's network configuration needs the RTNL lock, for example, so we
// never have more than one call waiting for it.
type Queue struct {
	// free holds a token while no call runs.
	free    chan struct{}
	running atomic.Pointer[task]
}

// NewQueue returns an empty queue.
func NewQueue() *Queue {
	q := &Queue{free: make(chan struct{}, 1)}
	q.free <- struct{}{}
	return q
}

// Do runs f and returns how long f took. It returns ErrBusy at the deadline, or
// sooner if the call ahead of it is stuck. f may then still be running.
func (q *Queue) Do(deadline time.Time, f func()) (time.Duration, error) {
	budget := time.Until(deadline)
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	if budget <= 0 || !await(ctx, budget, q.free, &q.running) {
		return 0, ErrBusy
	}

	call, done := &task{began: time.Now()}, make(chan struct{})
	var took time.Duration
	q.running.Store(call)
	go func() {
		f()
		took = time.Since(call.began)
		close(done)
		q.running.Store(nil)
		q.free <- struct{}{}
	}()
	if !await(ctx, budget, done, &q.running) {
		return 0, ErrBusy
	}
	return took, nil
}
