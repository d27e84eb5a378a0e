// Package monitor keeps a host's totals: a worker for each device, deadlines,
// polling between scrapes, and the state that carries totals over a restart.
package monitor

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
)

// A scrape waits for the state file this long past its deadline, and no longer
// than maxSaveWait in all.
const (
	saveGrace   = 100 * time.Millisecond
	maxSaveWait = 2 * time.Second
)

// A Source is a host, or a recording of one. See [counters.Host].
type Source interface {
	Devices() ([]counters.Device, error)
	NetnsMode() string
	NewReader(*counters.Ledger) Reader
}

// A Reader reads one device. See [counters.Reader].
type Reader interface {
	Read(device counters.Device, scope counters.Scope, deadline time.Time) counters.Reading
	Close()
}

// Live is the Source of a running kernel.
type Live struct{ *counters.Host }

// NewReader implements Source.
func (l Live) NewReader(ledger *counters.Ledger) Reader { return l.Host.NewReader(ledger) }

// Config sets up a Monitor.
type Config struct {
	Source Source
	// Collectors are those that a device fails when it does not answer.
	Collectors []counters.Collector
	Owners     counters.OwnerLimits
	// Timeout is the longest that a scrape waits.
	Timeout time.Duration
	State   *State
	Log     *slog.Logger
}

// A Monitor reads devices on demand. It is safe for concurrent use.
type Monitor struct {
	config Config

	// mu guards the rest.
	mu      sync.Mutex
	devices []counters.Device
	workers []*worker
	listed  bool
	// lastRead is when the hardware counters were last asked for.
	lastRead time.Time
}

// New returns a Monitor. It reads nothing yet.
func New(config Config) *Monitor { return &Monitor{config: config} }

// Scrape returns the totals of a read of each device that began after the call.
// It returns by the deadline of ctx or the timeout, whichever is first. A device
// that has not answered by then has a read that an earlier scrape missed, or
// else failed Results.
func (m *Monitor) Scrape(ctx context.Context) (counters.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, m.config.Timeout)
	defer cancel()
	deadline, _ := ctx.Deadline()
	workers, err := m.list(counters.Everything)
	if err != nil {
		return counters.Report{}, err
	}
	requests := make([]*request, len(workers))
	for i, w := range workers {
		requests[i] = w.ask(counters.Everything, deadline)
	}
	report := counters.Report{NetnsMode: m.config.Source.NetnsMode(), Devices: make([]counters.Totals, len(workers))}
	for i, w := range workers {
		report.Devices[i] = w.await(ctx, requests[i], deadline)
	}
	m.config.State.sync(min(max(time.Until(deadline), saveGrace), maxSaveWait))
	return report, nil
}

// Schedule is what Run does between scrapes. An interval of 0 turns a part off.
type Schedule struct {
	// Poll is the longest that the hardware counters go unread.
	Poll time.Duration
	// Sample is how often the dynamic counters are dumped, for their owners.
	Sample time.Duration
	// Heartbeat is how often Alive is called. No device can delay it.
	Heartbeat time.Duration
	Alive     func()
}

// Run supervises the devices until ctx ends, and then saves the state. It does
// not wait for reads, which may never end.
func (m *Monitor) Run(ctx context.Context, s Schedule) {
	poll := time.NewTimer(0)
	defer poll.Stop()
	sample, heartbeat := time.Tick(s.Sample), time.Tick(s.Heartbeat)
	for {
		select {
		case <-poll.C:
			m.mu.Lock()
			wait := time.Until(m.lastRead.Add(s.Poll))
			m.mu.Unlock()
			if wait <= 0 {
				m.poll(counters.HardwareOnly)
				wait = s.Poll
			}
			if s.Poll > 0 {
				poll.Reset(wait)
			}
		case <-sample:
			m.poll(counters.DynamicOnly)
		case <-heartbeat:
			s.Alive()
		case <-ctx.Done():
			m.mu.Lock()
			for _, w := range m.workers {
				w.retire()
			}
			m.mu.Unlock()
			m.config.State.sync(maxSaveWait)
			return
		}
	}
}

// poll starts a read that nobody waits for.
func (m *Monitor) poll(scope counters.Scope) {
	workers, err := m.list(scope)
	if err != nil {
		return // a scrape reports it
	}
	for _, w := range workers {
		w.ask(scope, time.Time{})
	}
}

// list returns a worker for each device that is there now.
func (m *Monitor) list(scope counters.Scope) ([]*worker, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if scope >= counters.HardwareOnly {
		m.lastRead = time.Now()
	}
	devices, err := m.config.Source.Devices()
	if err != nil {
		return nil, err
	}
	if !m.listed || !slices.Equal(devices, m.devices) {
		m.reassign(devices)
	}
	return m.workers, nil
}

func (m *Monitor) reassign(devices []counters.Device) {
	log := m.config.Log
	earlier := make(map[uint64]int, len(m.devices))
	for i, d := range m.devices {
		earlier[d.Registration] = i
	}
	workers := make([]*worker, len(devices))
	for i, d := range devices {
		if j, known := earlier[d.Registration]; known {
			workers[i] = m.workers[j]
			workers[i].rename(d)
			delete(earlier, d.Registration)
			continue
		}
		workers[i] = newWorker(&m.config, d)
		if m.listed {
			log.Info("device appeared", "device", d.Name, "address", d.Address)
		}
	}
	for _, j := range earlier {
		m.workers[j].retire()
		log.Info("device went away", "device", m.devices[j].Name, "address", m.devices[j].Address)
	}
	if len(devices) == 0 {
		log.Info("no RDMA device; any that appears will be read")
	} else if !m.listed {
		log.Info("found devices", "count", len(devices))
	}
	m.config.State.prune(devices)
	m.devices, m.workers, m.listed = devices, workers, true
}
