// Package monitor keeps a host's totals: a Ledger for each device, polling
// between scrapes, the log of changes, and the state that carries totals over a
// restart.
package monitor

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/check/rules"
	"github.com/rdmastatd/rdmastatd/internal/scan"
	"github.com/rdmastatd/rdmastatd/internal/schedule"
)

// A file system can hang too, so the wait for the state file is limited.
const (
	// maxSaveWait is the longest wait.
	maxSaveWait = 2 * time.Second
	// minSaveWait is the wait of a scrape that has used up its time.
	minSaveWait = 100 * time.Millisecond
)

// Config sets up a Monitor.
type Config struct {
	Source scan.Source
	// Collectors are those that a device fails when it does not answer.
	Collectors []counters.Collector
	Owners     counters.OwnerLimits
	// Timeout is the longest that a scrape waits.
	Timeout time.Duration
	// Poll is the longest that Run lets the hardware counters go unread. With 0 it
	// reads them only once.
	Poll  time.Duration
	State *State
	Log   *slog.Logger
	// Criteria add to the rules that give a Report's Findings. Selects, if it is
	// set, is the Source's filter of devices.
	Criteria rules.Criteria
	Selects  func(counters.Device) bool
}

// A Monitor reads devices on demand. It is safe for concurrent use.
type Monitor struct {
	config  Config
	scanner *scan.Scanner[counters.Totals]
	judge   *findingKeeper
	// lastScrape is when the hardware counters were last asked for.
	lastScrape atomic.Pointer[time.Time]
}

// New returns a Monitor. It reads nothing yet.
func New(config Config) *Monitor {
	m := &Monitor{config: config}
	m.judge = newFindingKeeper(&m.config)
	m.scanner = scan.New(scan.Config[counters.Totals]{
		Source: config.Source, Timeout: config.Timeout, Log: config.Log, Listed: config.State.setListed,
		Open: func(d counters.Device) (scan.Reader, scan.Handler[counters.Totals]) {
			k := newKeeper(&m.config, d)
			return config.Source.NewReader(&k.ledger), k
		},
		Unanswered: func(d counters.Device, since time.Time) counters.Totals {
			unread := counters.Unread(d, since, config.Collectors, counters.NoAnswer)
			return counters.Totals{Reading: &unread, Results: unread.Results}
		},
	})
	return m
}

// Scrape returns the totals of a read of each device that began after the call.
// It returns by the deadline of ctx or the timeout, whichever is first. A device
// that has not answered by then has a read that an earlier scrape missed, or
// else failed Results.
func (m *Monitor) Scrape(ctx context.Context) (counters.Report, error) { return m.ScrapeOnly(ctx, nil) }

// ScrapeOnly is Scrape for some of the collectors, or for all if only is nil. The
// Report may have others too. It has Findings if the port collector is among them,
// and the adapter collector if that is on.
func (m *Monitor) ScrapeOnly(ctx context.Context, only []counters.Collector) (counters.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, m.config.Timeout)
	defer cancel()
	leavesOut := func(c counters.Collector) bool {
		return only != nil && !slices.Contains(only, c) && slices.Contains(m.config.Collectors, c)
	}
	if !leavesOut(counters.CollectHardware) {
		m.lastScrape.Store(new(time.Now()))
	}
	devices, host, err := m.scanner.Scrape(ctx, only...)
	if err != nil {
		return counters.Report{}, err
	}
	deadline, _ := ctx.Deadline()
	m.config.State.sync(min(max(time.Until(deadline), minSaveWait), maxSaveWait))
	report := counters.Report{Devices: devices, NetnsMode: host.NetnsMode, OtherFunctions: host.OtherFunctions}
	if only == nil || slices.Contains(only, counters.CollectPort) && !leavesOut(counters.CollectAdapter) {
		report.Findings = m.judge.findings(report)
	}
	return report, nil
}

// firstLook notes which uplinks are active before anybody scrapes, and logs the
// thresholds that a check would refuse.
func (m *Monitor) firstLook(ctx context.Context) {
	devices, host, err := m.scanner.Scrape(ctx, counters.CollectHardware, counters.CollectPort)
	if err != nil {
		return
	}
	report := counters.Report{Devices: devices, OtherFunctions: host.OtherFunctions}
	m.judge.findings(report)
	for _, threshold := range m.config.Criteria.FailOn {
		if err := threshold.Validate(report); err != nil {
			m.config.Log.Error("rdmastatd check refuses this configuration", "err", err)
		}
	}
}

// Intervals say what else Run does between scrapes. An interval of 0 turns a part off.
type Intervals struct {
	// Sample is how often the dynamic counters are dumped, for their owners.
	Sample time.Duration
	// Heartbeat is how often Alive is called. No device can delay it.
	Heartbeat time.Duration
	Alive     func()
}

// Run polls the devices until ctx ends, and then saves the state. It does not
// wait for reads, which may never end.
func (m *Monitor) Run(ctx context.Context, every Intervals) {
	go m.firstLook(ctx)
	poll := time.NewTimer(m.config.Poll)
	if m.config.Poll == 0 {
		poll.Stop()
	}
	defer poll.Stop()
	sample, heartbeat := time.Tick(every.Sample), time.Tick(every.Heartbeat)
	for {
		select {
		case <-poll.C:
			wait := m.config.Poll
			if scraped := m.lastScrape.Load(); scraped != nil && time.Since(*scraped) < m.config.Poll {
				wait -= time.Since(*scraped)
			} else {
				m.scanner.Start(schedule.Poll)
			}
			poll.Reset(wait)
		case <-sample:
			m.scanner.Start(schedule.Sample)
		case <-heartbeat:
			every.Alive()
		case <-ctx.Done():
			m.scanner.Stop()
			m.config.State.sync(maxSaveWait)
			return
		}
	}
}
