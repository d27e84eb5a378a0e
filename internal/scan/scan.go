// Package scan reads all of a host's devices side by side, each on a
// [schedule.Worker] of its own, and follows them as they come and go.
//
// What becomes of each Reading is its user's business: the daemon makes totals
// of it, and the reading child passes it on as it is.
package scan

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/schedule"
)

// A Source is a host, or a recording of one. See [counters.Host].
type Source interface {
	Devices() ([]counters.Device, error)
	NetnsMode() string
	OtherFunctions() []counters.Function
	NewReader(*counters.Ledger) Reader
	Close()
}

// A Reader reads one device. See [counters.Reader].
type Reader interface {
	ReadInStages(counters.Device, counters.Scope, ...counters.Collector) (_ counters.Reading, finish func(deadline time.Time) counters.Reading)
	Close()
}

// Live is the Source of a running kernel.
type Live struct{ *counters.Host }

// NewReader implements Source.
func (l Live) NewReader(ledger *counters.Ledger) Reader { return l.Host.NewReader(ledger) }

// A Handler turns one device's Readings into results of type R. Its methods
// may be called at the same time.
type Handler[R any] interface {
	// Apply takes each Reading in turn. Unless complete is set, Complete follows.
	// With retry, it asks for the hardware counters to be read again soon.
	Apply(r *counters.Reading, scope counters.Scope, complete bool) (_ R, retry bool)
	// Complete takes the same Reading with its RTNL stage, and Apply's result.
	Complete(r *counters.Reading, first R) R
	// Gone says that the device is no longer listed, or that the Scanner stops.
	Gone()
}

// Config sets up a Scanner.
type Config[R any] struct {
	Source Source
	// Timeout is the longest that a scrape waits.
	Timeout time.Duration
	Log     *slog.Logger
	// Open is called for each new device.
	Open func(counters.Device) (Reader, Handler[R])
	// Unanswered returns the result of a device that is busy since some time.
	Unanswered func(device counters.Device, since time.Time) R
	// Listed, if it is set, is called with each new listing.
	Listed func([]counters.Device)
}

// A Scanner reads devices on demand. It is safe for concurrent use.
type Scanner[R any] struct {
	config Config[R]
	host   *schedule.Worker[HostState]

	// mu guards the rest.
	mu      sync.Mutex
	listing []counters.Device
	devices []*device[R]
	listed  bool
	stopped bool
}

// New returns a Scanner. It reads nothing yet.
func New[R any](config Config[R]) *Scanner[R] {
	return &Scanner[R]{config: config, host: schedule.NewWorker(hostReader{config.Source}, config.Timeout)}
}

// Scrape returns a result for each device, and the rest of the host. It returns by
// the deadline of ctx or the timeout, whichever is first. See
// [schedule.Worker.Scrape] for what it then has of a slow device.
//
// With only, the results may lack the other collectors. The rest of the host is read
// with the port or the adapter collector.
func (s *Scanner[R]) Scrape(ctx context.Context, only ...counters.Collector) (results []R, host HostState, _ error) {
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	devices, err := s.list()
	if err != nil {
		return nil, host, err
	}
	waits := make([]func() (*R, time.Time), len(devices))
	for i, d := range devices {
		waits[i] = d.worker.Scrape(ctx, partsOf(only))
	}
	if only == nil || slices.Contains(only, counters.CollectPort) || slices.Contains(only, counters.CollectAdapter) {
		if state, _ := s.host.Scrape(ctx, schedule.AllParts)(); state != nil {
			host = *state
		}
	}
	results = make([]R, len(devices))
	for i, wait := range waits {
		if result, since := wait(); result != nil {
			results[i] = *result
		} else {
			results[i] = s.config.Unanswered(*devices[i].listed.Load(), since)
		}
	}
	return results, host, nil
}

// Start starts a read of each device that nobody waits for.
func (s *Scanner[R]) Start(purpose schedule.Purpose) {
	devices, _ := s.list() // a scrape reports the error
	for _, d := range devices {
		d.worker.Start(purpose)
	}
}

// Stop ends all reading. It does not wait for reads, which may never end.
func (s *Scanner[R]) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.devices {
		d.stop()
	}
	s.host.Stop()
	s.devices, s.stopped = nil, true
}

// list returns the devices that are there now.
func (s *Scanner[R]) list() ([]*device[R], error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return nil, context.Canceled
	}
	listing, err := s.config.Source.Devices()
	if err != nil {
		return nil, err
	}
	if !s.listed || !slices.Equal(listing, s.listing) {
		s.update(listing)
	}
	return s.devices, nil
}

// update stops the workers of the devices that went, and starts those of the
// ones that came. A reload is one of each, in that order.
func (s *Scanner[R]) update(listing []counters.Device) {
	log, kept := s.config.Log, make(map[uint64]*device[R], len(listing))
	for _, d := range listing {
		kept[d.Registration] = nil
	}
	for i, d := range s.listing {
		if _, stays := kept[d.Registration]; stays {
			kept[d.Registration] = s.devices[i]
		} else {
			s.devices[i].stop()
			log.Info("device went away", "device", d.Name, "address", d.Address)
		}
	}
	devices := make([]*device[R], len(listing))
	for i, d := range listing {
		if devices[i] = kept[d.Registration]; devices[i] != nil {
			devices[i].listed.Store(&d)
			continue
		}
		if devices[i] = newDevice(&s.config, d); s.listed {
			log.Info("device appeared", "device", d.Name, "address", d.Address)
		}
	}
	if len(listing) == 0 {
		log.Info("no RDMA device; any that appears will be read")
	} else if !s.listed {
		log.Info("found devices", "count", len(listing))
	}
	if s.config.Listed != nil {
		s.config.Listed(listing)
	}
	s.listing, s.devices, s.listed = listing, devices, true
}
