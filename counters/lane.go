package counters

import (
	"errors"
	"sync/atomic"
	"time"
)

// stuckAfter is the least age at which a call that was given up is stuck.
const stuckAfter = 250 * time.Millisecond

var errRTNL = errors.New("no answer in time: the RTNL lock is held or busy")

// A lane runs the calls that take the RTNL lock, one at a time, on a goroutine
// that their callers can leave behind.
type lane struct {
	busy    chan struct{}
	current atomic.Pointer[laneCall]
}

type laneCall struct {
	began     time.Time
	abandoned atomic.Bool
}

func newLane() lane { return lane{busy: make(chan struct{}, 1)} }

// do runs f and returns how long that took. After an error f may still be
// running. Once a caller has given up on a call, others do not wait behind it.
func (l *lane) do(deadline time.Time, f func()) (time.Duration, error) {
	if c := l.current.Load(); c != nil && c.abandoned.Load() && time.Since(c.began) > stuckAfter {
		return 0, errRTNL
	}
	timeout := time.NewTimer(time.Until(deadline))
	defer timeout.Stop()
	done := make(chan time.Duration, 1)
	for busy := l.busy; ; busy = nil {
		select {
		case busy <- struct{}{}:
			call := &laneCall{began: time.Now()}
			l.current.Store(call)
			go func() {
				f()
				done <- time.Since(call.began)
				l.current.Store(nil)
				<-l.busy
			}()
		case took := <-done:
			return took, nil
		case <-timeout.C:
			if c := l.current.Load(); c != nil {
				c.abandoned.Store(true)
			}
			return 0, errRTNL
		}
	}
}
