// Package report says what a host's network did during an interval, and what most
// likely held it back.
package report

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/check/rules"
	"github.com/rdmastatd/rdmastatd/internal/diagnose"
	"github.com/rdmastatd/rdmastatd/internal/interval"
	"github.com/rdmastatd/rdmastatd/internal/probe"
	"github.com/rdmastatd/rdmastatd/internal/scan"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
)

// Between the first read and the last, only the hardware counters are read, since
// only they wrap. The pause is pausePerBusy times what a read keeps a device busy,
// within these bounds.
const (
	minPause, maxPause = time.Second, 5 * time.Second
	pausePerBusy       = 20
)

// A Report is what happened during an interval.
type Report struct {
	Node       string
	Demo       bool
	Start, End time.Time
	Ports      []*diagnose.Port
	// Findings are those of check, but for the rises of counters, which Ports have.
	Findings []rules.Finding
}

// A Recorder follows a host through an interval.
type Recorder struct {
	read     scan.Settings
	judge    rules.Judge
	interval interval.Interval
	// first and last are snapshots, and totals those of the last.
	first, last *snapshot.Snapshot
	totals      counters.Report
}

// NewRecorder returns a Recorder. It reads nothing yet.
func NewRecorder(read scan.Settings, expect []rules.Expectation) *Recorder {
	read = read.ForComparing()
	read.Owners = false
	return &Recorder{read: read, judge: rules.Judge{Criteria: rules.Criteria{Expect: expect}, Selects: read.Selects}}
}

func (r *Recorder) observe(s snapshot.Snapshot) {
	if s = s.Selected(r.read.Selects); r.first == nil {
		r.first = &s
	}
	r.last, r.totals = &s, r.interval.Add(s)
	r.judge.Observe(r.totals)
}

func (r *Recorder) take(host *probe.Probe, only ...counters.Collector) error {
	s, err := host.ReadOnly(time.Now().Add(r.read.Timeout), only...)
	if err == nil {
		r.observe(s)
	}
	return err
}

// During reads the host, calls run, and reports on the time until that returns. It
// calls run even if the host cannot be read.
func (r *Recorder) During(run func()) (Report, error) {
	r.read.Repeated = true
	host, err := probe.Start(r.read)
	if err == nil {
		defer host.Close()
		err = r.take(host)
	}
	if err != nil {
		run()
		return Report{}, err
	}
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stop:
				return
			case <-time.After(r.pause()):
				_ = r.take(host, counters.CollectHardware) // if it keeps failing, so does the last read
			}
		}
	}()
	run()
	close(stop)
	<-stopped
	if err := r.take(host); err != nil {
		return Report{}, err
	}
	return r.report(), nil
}

func (r *Recorder) pause() time.Duration {
	pause := minPause
	for _, reading := range r.last.Readings {
		if i := slices.IndexFunc(reading.Results, func(r counters.Result) bool { return r.Collector == counters.CollectHardware }); i >= 0 {
			pause = max(pause, pausePerBusy*reading.Results[i].Duration)
		}
	}
	return min(pause, maxPause)
}

// Since reports on the time from the snapshot in one file until now, or until the
// snapshot in another file if that is named.
func (r *Recorder) Since(baseline, end string) (Report, error) {
	file, err := snapshot.Open(baseline, r.read.Timeout)
	if err != nil {
		return Report{}, err
	}
	defer func() { _ = file.Close() }()
	then, err := snapshot.Read(file)
	if err != nil {
		return Report{}, err
	}
	host, err := probe.Open(r.read, end)
	if err != nil {
		return Report{}, err
	}
	defer host.Close()
	now, err := host.Read(time.Now().Add(r.read.Timeout))
	if err != nil {
		return Report{}, err
	}
	switch err = then.SameHost(now); {
	case err != nil:
	case then.BootID != now.BootID:
		err = errors.New("the host has been rebooted since")
	case !then.Time.Before(now.Time):
		err = errors.New("it is not older than the end of the interval")
	}
	if err != nil {
		return Report{}, &fs.PathError{Op: "compare with", Path: baseline, Err: err}
	}
	r.observe(then)
	r.observe(now)
	return r.report(), nil
}

func (r *Recorder) report() Report {
	verdict := r.judge.Verdict(r.totals, &r.interval)
	return Report{
		Node: r.last.Hostname, Demo: r.last.Demo, Start: r.first.Time, End: r.last.Time,
		Ports:    diagnose.Ports(r.totals, &r.interval, verdict),
		Findings: slices.DeleteFunc(verdict.Findings, func(f rules.Finding) bool { return f.Rule == rules.RuleRise }),
	}
}
