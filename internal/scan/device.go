package scan

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/schedule"
)

var scopes = [...]counters.Scope{schedule.Sample: counters.DynamicOnly, schedule.Poll: counters.FastCounters, schedule.Scrape: counters.Everything}

// collectors gives each collector its bit in a [schedule.Parts]. The first, hw, is the
// one that is polled.
var collectors = counters.Options{Link: true, Ethtool: true, Resources: true, Owners: true, Adapter: true}.Collectors()

func partsOf(only []counters.Collector) (parts schedule.Parts) {
	if only == nil {
		return schedule.AllParts
	}
	for _, c := range only {
		if c == counters.CollectOwners {
			c = counters.CollectHardware
		}
		parts |= 1 << slices.Index(collectors, c)
	}
	return parts
}

// collectorsOf returns nil for all of them. The hardware counters and their owners go
// together, since a Ledger must know whose each gain is.
func collectorsOf(parts schedule.Parts) (only []counters.Collector) {
	for _, c := range collectors {
		if parts != schedule.AllParts && parts&partsOf([]counters.Collector{c}) != 0 {
			only = append(only, c)
		}
	}
	return only
}

// A device joins a Reader and its Handler into a [schedule.Device].
type device[R any] struct {
	Reader
	handler Handler[R]
	worker  *schedule.Worker[R]
	log     *slog.Logger
	// listed is the device in the latest listing, which follows a rename.
	listed atomic.Pointer[counters.Device]
}

func newDevice[R any](config *Config[R], listed counters.Device) *device[R] {
	d := &device[R]{log: config.Log}
	d.listed.Store(&listed)
	d.Reader, d.handler = config.Open(listed)
	d.worker = schedule.NewWorker(d, config.Timeout)
	return d
}

func (d *device[R]) stop() {
	d.worker.Stop()
	d.handler.Gone()
}

func (d *device[R]) Read(purpose schedule.Purpose, parts schedule.Parts) schedule.Outcome[R] {
	reading, finish := d.ReadInStages(*d.listed.Load(), scopes[purpose], collectorsOf(parts)...)
	result, retry := d.handler.Apply(&reading, scopes[purpose], finish == nil)
	outcome := schedule.Outcome[R]{Result: result, Busy: reading.Busy(), Retry: retry}
	if finish == nil {
		d.logRead(purpose, &reading)
		return outcome
	}
	outcome.Finish = func(deadline time.Time) (R, time.Duration) {
		complete := finish(deadline)
		d.logRead(purpose, &complete)
		return d.handler.Complete(&complete, result), complete.Busy() - reading.Busy()
	}
	return outcome
}

// logRead gives a debug line for each collector of a poll or scrape.
func (d *device[R]) logRead(purpose schedule.Purpose, r *counters.Reading) {
	if purpose == schedule.Sample || !d.log.Enabled(context.Background(), slog.LevelDebug) {
		return
	}
	for _, result := range r.Results {
		line := []any{"device", r.Device.Name, "collector", result.Collector, "scrape", purpose == schedule.Scrape, "took", result.Duration}
		if result.Error != "" {
			line = append(line, "err", result.Error)
		}
		d.log.Debug("read", line...)
	}
}

func (d *device[R]) Overdue(overdue bool) {
	if name := d.listed.Load().Name; overdue {
		d.log.Warn("device does not answer", "device", name)
	} else {
		d.log.Info("device answers again", "device", name)
	}
}

// A HostState is what a scrape reads beside the devices.
type HostState struct {
	NetnsMode      string
	OtherFunctions []counters.Function
}

// A hostReader reads the HostState as if it were a device, so that a scrape can
// leave those calls behind too.
type hostReader struct{ source Source }

func (r hostReader) Read(schedule.Purpose, schedule.Parts) schedule.Outcome[HostState] {
	return schedule.Outcome[HostState]{Result: HostState{r.source.NetnsMode(), r.source.OtherFunctions()}}
}

func (hostReader) Overdue(bool) {}
func (hostReader) Close()       {}
