package monitor

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
)

const (
	// A read that a scrape gave up on is stuck once it is this old, and has taken
	// several times as long as the last.
	minStuck    = 250 * time.Millisecond
	stuckFactor = 4
	// stallRest is the rest after one read that outlasted its scrape. That is a
	// stall, not the pace of the firmware.
	stallRest = time.Second
	// maxRTNLMargin ends the wait for the RTNL lock before the scrape's deadline.
	maxRTNLMargin = 250 * time.Millisecond
)

// A request is one read, shared by all who ask before it begins.
type request struct {
	scope counters.Scope
	// deadline is that of the most urgent scrape, or zero if none waits.
	deadline  time.Time
	began     time.Time
	abandoned bool
	// done is closed once totals is set.
	done   chan struct{}
	totals *counters.Totals
}

// A worker reads one device, one read at a time.
type worker struct {
	config *Config
	reader Reader
	// wake holds a token while next is set. Closing it ends the goroutine.
	wake chan struct{}

	// mu guards the rest. It is not held during a read.
	mu            sync.Mutex
	device        counters.Device
	ledger        counters.Ledger
	retired       bool
	current, next *request
	took          time.Duration
	rested        time.Time
	// late is a read that outlived its scrape and has not been served.
	late      *counters.Totals
	condition condition
}

func newWorker(config *Config, device counters.Device) *worker {
	w := &worker{config: config, device: device, ledger: counters.Ledger{Owners: config.Owners}, wake: make(chan struct{}, 1)}
	config.State.restore(device, &w.ledger)
	w.reader = config.Source.NewReader(&w.ledger)
	go w.run()
	return w
}

func (w *worker) rename(device counters.Device) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.device = device
}

// retire hands the totals to the state, from where a later worker for the same
// registration takes them.
func (w *worker) retire() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.retired {
		w.retired = true
		w.config.State.put(w.device, &w.ledger)
		close(w.wake)
	}
}

// ask returns the next read to begin, or nil while the device is stuck.
func (w *worker) ask(scope counters.Scope, deadline time.Time) *request {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.retired || w.checkStuck() {
		return nil
	}
	if w.next == nil {
		w.next = &request{done: make(chan struct{})}
		w.wake <- struct{}{}
	}
	r := w.next
	r.scope = max(r.scope, scope)
	if !deadline.IsZero() && (deadline.Before(r.deadline) || time.Now().After(r.deadline)) {
		r.deadline = deadline
	}
	return r
}

func (w *worker) checkStuck() bool {
	if w.current == nil {
		return false
	}
	age := time.Since(w.current.began)
	stuck := age >= w.config.Timeout || w.current.abandoned && age > max(minStuck, stuckFactor*w.took)
	if stuck {
		w.condition.noteStuck(w.config.Log, w.device)
	}
	return stuck
}

// await returns the result of r, or failing that the best there is.
func (w *worker) await(ctx context.Context, r *request, deadline time.Time) counters.Totals {
	if r != nil && !w.isHopeless(deadline) {
		select {
		case <-r.done:
		case <-ctx.Done():
		}
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if r != nil && r.totals != nil {
		if w.late == r.totals {
			w.late = nil
		}
		return *r.totals
	}
	since := time.Now()
	if w.current != nil {
		since = w.current.began
		w.current.abandoned = w.current.abandoned || errors.Is(ctx.Err(), context.DeadlineExceeded)
		w.checkStuck()
	}
	if late := w.late; late != nil {
		w.late = nil
		return *late
	}
	unread := counters.Unread(w.device, since, w.config.Collectors, counters.NoAnswer)
	return new(counters.Ledger).Apply(&unread)
}

// isHopeless reports whether there is a late read to serve, and a fresh one
// would be late as well.
func (w *worker) isHopeless(deadline time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.late != nil && max(time.Until(w.rested), 0)+w.took > time.Until(deadline)
}

func (w *worker) run() {
	defer w.reader.Close()
	for range w.wake {
		time.Sleep(time.Until(w.rested)) // which only this goroutine writes
		r, device, deadline := w.begin()
		reading := w.reader.Read(device, r.scope, deadline)
		w.finish(r, &reading)
	}
}

// begin closes the next request to newcomers, and returns what its read needs.
func (w *worker) begin() (_ *request, _ counters.Device, rtnlDeadline time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	r := w.next
	w.current, w.next, r.began = r, nil, time.Now()
	return r, w.device, r.deadline.Add(-max(0, min(r.deadline.Sub(r.began)/5, maxRTNLMargin)))
}

func (w *worker) finish(r *request, reading *counters.Reading) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now, took := time.Now(), reading.Busy()
	inTime := took < w.config.Timeout
	rest := took
	if !inTime || r.abandoned {
		rest = min(took, max(2*w.took, stallRest))
	}
	w.current, w.rested = nil, now.Add(rest)

	r.totals = new(w.ledger.Apply(reading))
	defer close(r.done)
	if r.scope == counters.DynamicOnly || w.retired {
		return
	}
	w.took = took
	if r.scope == counters.Everything {
		if w.late = nil; now.After(r.deadline) {
			w.late = r.totals
		}
	}
	w.condition.noteRead(w.config.Log, r.totals, inTime && !r.abandoned)
	if w.ledger.Unsaved() {
		w.config.State.put(w.device, &w.ledger)
		if r.scope == counters.HardwareOnly {
			w.config.State.writeSoon()
		}
	}
}
