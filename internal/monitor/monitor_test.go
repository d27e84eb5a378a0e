package monitor

import (
	"context"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/scan"
	"github.com/rdmastatd/rdmastatd/internal/schedule"
)

const timeout = 5 * time.Second

// A stub is a host with one device, whose reads take a set time.
type stub struct {
	mu         sync.Mutex
	takes      time.Duration
	value      uint64
	failure    string
	absent     bool
	reloads    uint64
	netnsTakes time.Duration
	reads      []counters.Scope
}

func (s *stub) set(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *stub) Devices() (devices []counters.Device, _ error) {
	s.set(func() {
		if !s.absent {
			devices = []counters.Device{{Name: "d", Registration: 7 + s.reloads, Address: "0000:01:00.0", Driver: "mlx5_core"}}
		}
	})
	return devices, nil
}

func (*stub) OtherFunctions() []counters.Function { return nil }

func (s *stub) NetnsMode() string {
	time.Sleep(s.netnsTakes)
	return "shared"
}

func (s *stub) NewReader(*counters.Ledger) scan.Reader { return s }
func (*stub) Close()                                   {}

func (s *stub) ReadInStages(d counters.Device, scope counters.Scope, _ ...counters.Collector) (r counters.Reading, _ func(time.Time) counters.Reading) {
	s.set(func() {
		s.reads = append(s.reads, scope)
		r = counters.Reading{
			Device: d, Time: time.Now(), Results: []counters.Result{{Collector: counters.CollectHardware, Duration: s.takes, Error: s.failure}},
			Ports: []counters.Port{{Number: 1, Hardware: counters.Hardware{
				Dumps: []counters.Dump{{}}, Samples: []counters.Values{{Names: []string{"n"}, Numbers: counters.Numbers{s.value % (1 << 32)}}},
			}}},
		}
	})
	time.Sleep(r.Busy())
	return r, nil
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

type rig struct {
	*stub
	*Monitor
	t   *testing.T
	log lockedBuffer
}

func newRig(t *testing.T, s *stub, stateDir string) *rig {
	r := &rig{stub: s, t: t}
	log := slog.New(slog.NewTextHandler(&r.log, nil))
	r.Monitor = New(Config{Source: s, Collectors: []counters.Collector{counters.CollectHardware}, Timeout: timeout, Poll: 20 * time.Second, State: OpenState(stateDir, "boot", log), Log: log})
	t.Cleanup(r.scanner.Stop)
	return r
}

// inBubble runs a test on a clock that moves only when all are waiting.
func inBubble(t *testing.T, takes time.Duration, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		test(newRig(t, &stub{takes: takes}, ""))
		time.Sleep(24 * time.Hour) // until the last read has ended
	})
}

const noValue = -1

// want scrapes, and wants it to take a time and show a read of an age.
func (r *rig) want(waited, age time.Duration) {
	r.t.Helper()
	began := time.Now()
	report, _ := r.Scrape(context.Background())
	gotAge := time.Since(report.Devices[0].Reading.Time)
	if len(report.Devices[0].Ports) == 0 {
		gotAge = noValue
	}
	if time.Since(began) != waited || gotAge != age {
		r.t.Errorf("the scrape took %v with a read of age %v, want %v and %v", time.Since(began), gotAge, waited, age)
	}
}

func (r *rig) total() uint64 {
	report, _ := r.Scrape(context.Background())
	return report.Devices[0].Ports[0].Counters.Numbers[0]
}

func TestHangIsLoggedOnce(t *testing.T) {
	inBubble(t, time.Hour, func(r *rig) {
		r.want(timeout, noValue)
		r.want(0, noValue)
		r.set(func() { r.takes = 0 })
		time.Sleep(2 * time.Hour)
		r.want(0, 0)
		if log := r.log.String(); strings.Count(log, "does not answer") != 1 || strings.Count(log, "answers again") != 1 {
			r.t.Errorf("the log:\n%s", log)
		}
	})
}

func TestNamespaceModeIsWithinTheDeadline(t *testing.T) {
	inBubble(t, 0, func(r *rig) {
		r.netnsTakes = time.Hour
		r.want(timeout, timeout)
		r.want(0, 0)
	})
}

func TestLongGapIsLoggedOnce(t *testing.T) {
	inBubble(t, 0, func(r *rig) {
		for _, gap := range []time.Duration{0, 40 * time.Second, time.Minute, time.Minute} {
			time.Sleep(gap)
			r.set(func() { r.value++ })
			r.total()
		}
		if log := r.log.String(); strings.Count(log, "long gap") != 1 || !strings.Contains(log, "gap=1m0s") {
			r.t.Errorf("the log:\n%s", log)
		}
	})
}

func TestFailedPollIsRetriedForAWhile(t *testing.T) {
	inBubble(t, 0, func(r *rig) {
		r.failure = "refused"
		r.scanner.Start(schedule.Poll)
		time.Sleep(time.Hour)
		r.set(func() {
			if len(r.reads) != 1+maxRetries {
				r.t.Errorf("%d reads", len(r.reads))
			}
		})
	})
}

func TestReloadIsLoggedInOrder(t *testing.T) {
	inBubble(t, 0, func(r *rig) {
		r.total()
		r.set(func() { r.reloads++ })
		r.total()
		if log := r.log.String(); !regexp.MustCompile(`went away.*\n.*appeared`).MatchString(log) {
			r.t.Errorf("the log:\n%s", log)
		}
	})
}

func TestRun(t *testing.T) {
	inBubble(t, time.Millisecond, func(r *rig) {
		ctx, stop := context.WithCancel(context.Background())
		beats := 0
		var running sync.WaitGroup
		running.Go(func() {
			r.Run(ctx, Intervals{Heartbeat: 15 * time.Second, Alive: func() { beats++ }})
		})
		for range 4 { // scrapes make polls needless
			time.Sleep(10 * time.Second)
			r.total()
		}
		time.Sleep(30 * time.Second)
		r.set(func() { r.takes = time.Hour }) // the next poll hangs
		time.Sleep(60 * time.Second)
		r.want(0, noValue)
		stop()
		running.Wait()

		const poll, scrape = counters.FastCounters, counters.Everything
		r.set(func() {
			if want := []counters.Scope{scrape, scrape, scrape, scrape, scrape, poll, poll}; !slices.Equal(r.reads, want) || beats != 8 {
				r.t.Errorf("reads %v and %d heartbeats, want %v and 8", r.reads, beats, want)
			}
		})
	})
}

func TestTotalsOutliveAGapInTheListing(t *testing.T) {
	inBubble(t, 0, func(r *rig) {
		for range 3 {
			r.set(func() { r.value += 2e9 })
			r.total()
		}
		r.set(func() { r.absent = true })
		r.scanner.Start(schedule.Poll)
		r.set(func() { r.absent = false })
		if got := r.total(); got != 6e9 {
			r.t.Errorf("the total is %d", got)
		}
	})
}
