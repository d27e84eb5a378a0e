package schedule

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// stallPause caps the pause after one unusually slow read. A device normally
	// pauses for as long as its last read took, but a 60 s hang should not cost
	// another 60 s.
	stallPause = time.Second
	// retryDelay is how soon a read that has to be repeated is.
	retryDelay = time.Second
	// maxRTNLDelay is the longest that a read's RTNL stage holds up the next read.
	maxRTNLDelay = 250 * time.Millisecond
	// lateRTNLBudget is the time for the RTNL stage of a read whose scrapes have
	// all passed their deadlines.
	lateRTNLBudget = time.Second
	// maxLateAge is the age up to which a read that missed its scrape is given to
	// the next. It is a little more than Prometheus's default interval.
	maxLateAge = 70 * time.Second
)

// A Purpose is why a device is read. A read for a later one in this list also
// serves the earlier ones.
type Purpose int

// The purposes. Only a Scrape has somebody waiting for it.
const (
	Sample Purpose = iota
	Poll
	Scrape
)

// Parts is a set of bits, each for a part of a device that a scrape can ask for.
type Parts uint

const (
	// AllParts asks for everything.
	AllParts = ^Parts(0)
	// PolledPart is the part that polls and samples are for. A scrape that shares their
	// read has it too.
	PolledPart = Parts(1)
)

// An Outcome is what the first stage of a read gave.
type Outcome[R any] struct {
	Result R
	// Busy is how long the stage kept the device busy.
	Busy time.Duration
	// Retry asks for a poll soon, because this read missed what a poll is for.
	Retry bool
	// Finish is the second stage, if there is one: the calls that need the RTNL
	// lock. It returns the complete result and the further busy time by the
	// deadline. It may run beside later reads.
	Finish func(deadline time.Time) (R, time.Duration)
}

// A Device is what a Worker reads. Read and Close are called on one goroutine.
type Device[R any] interface {
	Read(Purpose, Parts) Outcome[R]
	// Overdue is called when a read has run for far longer than it should, and
	// with false when a later one has ended in time.
	Overdue(bool)
	Close()
}

// A request is one read, shared by all who ask before it begins.
type request[R any] struct {
	purpose Purpose
	parts   Parts
	// deadline is that of the most patient scrape.
	deadline time.Time
	began    time.Time
	// result is nil until the first stage has ended, and is replaced by the second.
	result *R
	served bool
	// read is closed after the first stage, and finished after the last.
	read, finished chan struct{}
}

// A Worker reads one device, one read at a time. It is safe for concurrent use.
type Worker[R any] struct {
	device  Device[R]
	timeout time.Duration
	// wake holds a token while next is set. Closing it ends the goroutine.
	wake    chan struct{}
	running atomic.Pointer[task]

	// mu guards the rest, and the fields of requests. It is not held during a read.
	mu      sync.Mutex
	stopped bool
	next    *request[R]
	// latest is the last read for a scrape that has a result. If no scrape has
	// taken it, it is a late read.
	latest *request[R]
	// lastPoll is when the last poll or scrape began, and took is its busy time.
	lastPoll   time.Time
	took       time.Duration
	nextReadAt time.Time
	overdue    bool
}

// NewWorker starts a Worker. timeout is the longest that any scrape waits.
func NewWorker[R any](device Device[R], timeout time.Duration) *Worker[R] {
	w := &Worker[R]{device: device, timeout: timeout, wake: make(chan struct{}, 1)}
	go w.run()
	return w
}

// Stop ends the Worker after the read in hand, for which it does not wait.
func (w *Worker[R]) Stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.stopped {
		w.stopped = true
		close(w.wake)
	}
}

// Start asks for a read that nobody waits for.
func (w *Worker[R]) Start(purpose Purpose) { w.ask(purpose, PolledPart, time.Time{}) }

// ask returns the next read to begin, or nil if the Worker has stopped.
func (w *Worker[R]) ask(purpose Purpose, parts Parts, deadline time.Time) *request[R] {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped {
		return nil
	}
	if w.next == nil {
		w.next = &request[R]{read: make(chan struct{}), finished: make(chan struct{})}
		w.wake <- struct{}{}
	}
	r := w.next
	r.parts |= parts
	if r.purpose = max(r.purpose, purpose); deadline.After(r.deadline) {
		r.deadline = deadline
	}
	return r
}

// Scrape asks for a read that begins after the call, and returns a function
// that waits for it until the deadline of ctx, which must have one.
//
// If only the read's first stage has ended by then, wait returns that. If not
// even that, it returns a late read, which is one that an earlier scrape missed.
// Failing that it returns nil, and the time since which the device is busy.
func (w *Worker[R]) Scrape(ctx context.Context, parts Parts) (wait func() (result *R, since time.Time)) {
	deadline, _ := ctx.Deadline()
	budget := time.Until(deadline)
	r := w.ask(Scrape, parts, deadline)
	return func() (*R, time.Time) {
		if r != nil && !w.lateReadIsBest(parts, deadline) && await(ctx, budget, r.read, &w.running) {
			select {
			case <-r.finished:
			case <-ctx.Done():
			}
		}
		return w.take(r, parts)
	}
}

// lateReadIsBest reports whether there is a late read to serve, and a fresh one
// would miss the deadline as well.
func (w *Worker[R]) lateReadIsBest(parts Parts, deadline time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.hasLateRead(parts) && max(time.Until(w.nextReadAt), 0)+w.took > time.Until(deadline)
}

func (w *Worker[R]) hasLateRead(parts Parts) bool {
	return w.latest != nil && w.latest.parts&parts == parts &&
		!w.latest.served && time.Now().After(w.latest.deadline) && time.Since(w.latest.began) <= maxLateAge
}

func (w *Worker[R]) take(r *request[R], parts Parts) (*R, time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if (r == nil || r.result == nil) && w.hasLateRead(parts) {
		r = w.latest
	}
	if r != nil && r.result != nil {
		r.served = true
		return r.result, r.began
	}
	if t := w.running.Load(); t != nil {
		return nil, t.began
	}
	return nil, time.Now()
}

func (w *Worker[R]) run() {
	defer w.device.Close()
	for range w.wake {
		r, t := w.begin()
		if r == nil {
			return
		}
		overdue := time.AfterFunc(min(w.timeout, t.overdueAfter()), func() { w.setOverdue(true) })
		outcome := w.device.Read(r.purpose, r.parts)
		if overdue.Stop() && r.purpose != Sample {
			w.setOverdue(false)
		}
		w.publish(r, outcome)

		if outcome.Retry {
			time.AfterFunc(retryDelay, func() { w.retry(r.began) })
		}
		if outcome.Finish == nil {
			close(r.finished)
			continue
		}
		go w.finish(r, outcome)
		select {
		case <-r.finished:
		case <-time.After(maxRTNLDelay):
		}
	}
}

// begin waits out the pause after the last read, and closes the next request
// to newcomers. It returns nil if the Worker has stopped.
func (w *Worker[R]) begin() (*request[R], *task) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if pause := time.Until(w.nextReadAt); pause > 0 {
		w.mu.Unlock()
		time.Sleep(pause)
		w.mu.Lock()
	}
	r := w.next
	if w.next = nil; w.stopped {
		close(r.read)
		close(r.finished)
		return nil, nil
	}
	t := &task{began: time.Now(), previous: w.took}
	if r.began = t.began; r.purpose != Sample {
		w.lastPoll = t.began
	}
	w.running.Store(t)
	return r, t
}

// publish gives a read's first stage to its scrapes, and starts the pause.
func (w *Worker[R]) publish(r *request[R], outcome Outcome[R]) {
	w.mu.Lock()
	defer w.mu.Unlock()
	pause := outcome.Busy
	if t := w.running.Swap(nil); t.abandoned.Load() || outcome.Busy >= min(w.timeout, t.overdueAfter()) {
		pause = min(pause, max(2*w.took, stallPause))
	}
	w.nextReadAt = time.Now().Add(pause)
	if r.purpose != Sample {
		w.took = outcome.Busy
	}
	if r.purpose == Scrape {
		w.latest = r
	}
	r.result = &outcome.Result
	close(r.read)
}

// finish runs a read's RTNL stage, and starts the pause again for both stages.
func (w *Worker[R]) finish(r *request[R], first Outcome[R]) {
	deadline := r.deadline // which nobody changes once the read has begun
	if time.Now().After(deadline) {
		deadline = time.Now().Add(lateRTNLBudget)
	}
	result, busy := first.Finish(deadline)

	w.mu.Lock()
	defer w.mu.Unlock()
	if end := time.Now().Add(min(first.Busy+busy, stallPause)); busy > 0 && end.After(w.nextReadAt) {
		w.nextReadAt = end
	}
	r.result = &result
	close(r.finished)
}

// retry starts a poll, unless another has begun since the one that failed.
func (w *Worker[R]) retry(failed time.Time) {
	w.mu.Lock()
	superseded := w.lastPoll.After(failed)
	w.mu.Unlock()
	if !superseded {
		w.Start(Poll)
	}
}

func (w *Worker[R]) setOverdue(overdue bool) {
	w.mu.Lock()
	changed := w.overdue != overdue
	w.overdue = overdue
	w.mu.Unlock()
	if changed {
		w.device.Overdue(overdue)
	}
}
