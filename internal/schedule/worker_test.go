package schedule

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const (
	timeout = 5 * time.Second
	quick   = time.Millisecond
	nothing = -1
)

// A result says when its read began, and whether it has its RTNL stage.
type result struct {
	began    time.Time
	complete bool
}

// A rig is a device whose reads take a set time, with its Worker.
type rig struct {
	t      *testing.T
	worker *Worker[result]

	mu               sync.Mutex
	takes, rtnlTakes time.Duration
	retries, reads   int
}

func (r *rig) set(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (*rig) Overdue(bool) {}
func (*rig) Close()       {}

func (r *rig) Read(purpose Purpose, _ Parts) (o Outcome[result]) {
	r.set(func() {
		began, rtnlTakes := time.Now(), r.rtnlTakes
		o = Outcome[result]{Result: result{began: began}, Busy: r.takes, Retry: r.retries > 0}
		r.reads, r.retries = r.reads+1, r.retries-1
		if rtnlTakes > 0 && purpose == Scrape {
			o.Finish = func(deadline time.Time) (result, time.Duration) {
				took := min(rtnlTakes, time.Until(deadline))
				time.Sleep(took)
				return result{began, took == rtnlTakes}, took
			}
		}
	})
	time.Sleep(o.Busy)
	return o
}

// inBubble runs a test on a clock that moves only when all are waiting.
func inBubble(t *testing.T, takes time.Duration, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, takes: takes}
		r.worker = NewWorker(r, time.Hour)
		test(r)
		r.worker.Stop()
		time.Sleep(24 * time.Hour) // until the last read has ended
	})
}

// want scrapes with a budget, and wants that to take a time and give a read of an age.
func (r *rig) want(budget, waited, age time.Duration) (complete bool) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), budget)
	defer cancel()
	began, gotAge := time.Now(), time.Duration(nothing)
	got, _ := r.worker.Scrape(ctx, AllParts)()
	if got != nil {
		gotAge, complete = time.Since(got.began), got.complete
	}
	if time.Since(began) != waited || gotAge != age {
		r.t.Errorf("the scrape took %v with a read of age %v, want %v and %v", time.Since(began), gotAge, waited, age)
	}
	return complete
}

func (r *rig) wantReads(want int) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reads != want {
		r.t.Errorf("%d reads, want %d", r.reads, want)
	}
}

func TestOverlappingScrapesShareAFreshRead(t *testing.T) {
	inBubble(t, time.Second, func(r *rig) {
		var scrapes sync.WaitGroup
		scrapes.Go(func() { r.want(timeout, time.Second, time.Second) })
		time.Sleep(time.Second / 2)
		for range 5 {
			// They wait for the read in hand, the pause after it, and their own.
			scrapes.Go(func() { r.want(timeout, 2500*time.Millisecond, time.Second) })
		}
		scrapes.Wait()
		r.wantReads(2)
	})
}

func TestHangDelaysOnlyTheFirstScrape(t *testing.T) {
	inBubble(t, time.Hour, func(r *rig) {
		r.want(timeout, timeout, nothing)
		r.want(timeout, 0, nothing)
		r.want(time.Minute, 0, nothing)
		r.set(func() { r.takes = quick })
		time.Sleep(time.Hour - timeout + quick)
		r.want(timeout, stallPause, quick) // and not the read that began an hour ago
	})
}

func TestSlowDeviceIsServedLate(t *testing.T) {
	const takes, interval = 8 * time.Second, 30 * time.Second
	inBubble(t, takes, func(r *rig) {
		r.want(timeout, timeout, nothing)
		time.Sleep(interval - timeout)
		for range 3 {
			r.want(timeout, 0, interval)
			time.Sleep(interval)
		}
		r.want(timeout, 0, interval)
		r.want(timeout, timeout, nothing) // it is served once

		time.Sleep(takes - timeout + quick)
		r.worker.Start(Poll)
		time.Sleep(takes - time.Second)
		r.wantReads(5) // a device that is always slow gets its whole pause
	})
}

func TestLateReadExpires(t *testing.T) {
	inBubble(t, 8*time.Second, func(r *rig) {
		r.want(timeout, timeout, nothing)
		time.Sleep(maxLateAge - timeout + quick)
		r.want(timeout, timeout, nothing)
	})
}

func TestQuickPollKeepsTheLateRead(t *testing.T) {
	inBubble(t, 8*time.Second, func(r *rig) {
		r.want(timeout, timeout, nothing)
		time.Sleep(15 * time.Second)
		r.set(func() { r.takes = time.Second })
		r.worker.Start(Poll)
		time.Sleep(10 * time.Second)
		r.set(func() { r.takes = 8 * time.Second })
		r.want(timeout, timeout, 30*time.Second+timeout)
	})
}

func TestHastyScrapeCostsAPatientOneNothing(t *testing.T) {
	inBubble(t, time.Second, func(r *rig) {
		r.rtnlTakes = 2 * time.Second
		r.worker.Start(Poll) // so that both share the read after it
		time.Sleep(time.Second)
		synctest.Wait()
		var hasty sync.WaitGroup
		hasty.Go(func() { r.want(2500*time.Millisecond, 2500*time.Millisecond, 1500*time.Millisecond) })
		if !r.want(timeout, 4*time.Second, 3*time.Second) {
			t.Error("the patient scrape lacks the RTNL stage")
		}
		hasty.Wait()
	})
}

func TestStuckRTNLHoldsUpNoPoll(t *testing.T) {
	inBubble(t, quick, func(r *rig) {
		r.rtnlTakes = time.Hour
		go r.want(time.Minute, time.Minute, time.Minute)
		time.Sleep(time.Second)
		r.worker.Start(Poll)
		time.Sleep(time.Second)
		r.wantReads(2)
		time.Sleep(time.Minute)
	})
}

func TestFailedPollIsRetried(t *testing.T) {
	inBubble(t, quick, func(r *rig) {
		r.retries = 3
		r.worker.Start(Poll)
		time.Sleep(3*retryDelay + 10*quick)
		r.wantReads(4)
		time.Sleep(time.Hour)
		r.wantReads(4)
	})
}

func TestQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := NewQueue()
		want := func(budget, takes, waited time.Duration, wantErr error) {
			t.Helper()
			began := time.Now()
			if _, err := q.Do(began.Add(budget), func() { time.Sleep(takes) }); !errors.Is(err, wantErr) || time.Since(began) != waited {
				t.Errorf("error %v after %v, want %v after %v", err, time.Since(began), wantErr, waited)
			}
		}
		want(time.Second, 2*time.Second, time.Second, ErrBusy)
		want(timeout, 0, time.Second, nil) // a hasty caller's giving up does not make a call stuck
		want(timeout, time.Hour, timeout, ErrBusy)
		want(time.Minute, 0, 0, ErrBusy)
		time.Sleep(2 * time.Hour)
		want(timeout, quick, quick, nil)
	})
}
