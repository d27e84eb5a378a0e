package check

import (
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/check/rules"
	"github.com/rdmastatd/rdmastatd/internal/interval"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
)

// recall begins the check at its baseline, and reports whether that applies to now.
func (r *run) recall(base *baseline, now snapshot.Snapshot) bool {
	if base.err == nil {
		err := base.SameHost(now)
		// A live read is the later one, whatever has been done to the clock.
		if err == nil && r.From != "" && base.Time.After(now.Time) {
			err = errors.New("it is newer than the snapshot to judge")
		}
		if err != nil {
			base.err = &fs.PathError{Op: "compare", Path: base.path, Err: err}
		}
	}
	switch {
	case base.isMissing() && r.Advance:
		return false
	case base.err != nil:
		r.findings = append(r.findings, baselineProblem("use", base.err))
		return false
	case base.BootID != now.BootID:
		r.findings = append(r.findings, rules.Finding{Severity: rules.Warning, Rule: rules.RuleBaseline, Event: true,
			Reason: "rebooted: the baseline no longer applies", Remedy: rules.TakeNewBaseline})
		return false
	}
	if base.memory != nil {
		r.judge.Memory = *base.memory
	}
	// A plain snapshot has no memory, so its uplinks are taken from its readings.
	if then := r.interval.Add(base.Snapshot); len(r.judge.Memory.Uplinks) == 0 {
		r.judge.Observe(then)
	}
	return true
}

// advance replaces the baseline. If an overlapping check was first, the events are
// that one's to report, and this one keeps only the states.
func (r *run) advance(base *baseline, verdict rules.Verdict) rules.Verdict {
	next := r.now
	if base.err == nil && base.BootID == next.BootID {
		next.Readings = r.carryOver(base.Readings)
	}
	var err error
	if next.Check, err = json.Marshal(r.judge.Memory); err == nil {
		err = base.replace(next)
	}
	if errors.Is(err, errOvertaken) {
		newer := openBaseline(base.path, r.read.Timeout)
		defer newer.close()
		verdict.Findings = slices.DeleteFunc(verdict.Findings, func(f rules.Finding) bool { return f.Event })
		if newer.memory != nil {
			(&rules.Judge{Criteria: r.Criteria, Memory: *newer.memory}).Hold(&verdict, r.now.Time, 0)
		}
	} else if err != nil {
		verdict.Add(baselineProblem("write", err))
	}
	return verdict
}

// carryOver returns the readings of the next baseline. Whatever could not be read,
// or was not selected, keeps its old values, so that what has happened to it is
// still judged later.
func (r *run) carryOver(old []counters.Reading) []counters.Reading {
	next := slices.Clone(r.now.Readings)
	for _, then := range old {
		i := slices.IndexFunc(r.now.Readings, func(now counters.Reading) bool { return now.Device.Registration == then.Device.Registration })
		switch {
		case i < 0 && r.isExcluded(then.Device):
			next = append(next, then)
		case i < 0:
		case len(next[i].Ports) == 0:
			next[i] = then
		default:
			next[i].Ports = nil
			for _, port := range r.report.Devices[i].Ports {
				next[i].Ports = append(next[i].Ports, r.carryOverPort(port, then.Ports))
			}
		}
	}
	return next
}

// isExcluded goes by a device's address, since a rename can take it out of the filters.
func (r *run) isExcluded(d counters.Device) bool {
	if slices.ContainsFunc(r.now.Readings, func(now counters.Reading) bool { return d.Address != "" && now.Device.Address == d.Address }) {
		return false
	}
	return !r.read.Selects(d) || slices.ContainsFunc(r.now.OtherFunctions, func(f counters.Function) bool {
		return f.Address == d.Address && f.Status == counters.Excluded
	})
}

func (r *run) carryOverPort(now counters.PortTotals, old []counters.Port) counters.Port {
	i := slices.IndexFunc(old, func(p counters.Port) bool { return p.Number == now.Number })
	if i < 0 {
		return *now.Port
	}
	if r.Cable != nil && !r.Cable.IsOnPort(now.Number) { // it was not judged
		return old[i]
	}
	port := interval.FillGaps(*now.Port, &old[i])
	// A sum that is too high or too low would show as a rise later.
	if len(port.Hardware.Samples) == 0 || slices.ContainsFunc(now.Held, func(name string) bool { return catalog.Describe(name).Class.IsError() }) {
		port.Hardware = old[i].Hardware
	}
	return port
}
