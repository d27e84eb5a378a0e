package health

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
)

// CheckBaseline returns an error if baseline was taken on another host than now.
func CheckBaseline(baseline, now snapshot.Snapshot) error {
	if baseline.Demo != now.Demo {
		return errors.New("it cannot be compared: only one of the two snapshots is the demo")
	}
	sharesHardware := slices.ContainsFunc(baseline.Readings, func(then counters.Reading) bool {
		return slices.ContainsFunc(now.Readings, func(r counters.Reading) bool { return sameGUID(r.Device, then.Device) })
	})
	if baseline.BootID != now.BootID && baseline.Hostname != now.Hostname && !sharesHardware {
		return fmt.Errorf("it is from another host, %s", baseline.Hostname)
	}
	return nil
}

// BaselineProblem is the finding for a baseline that the check cannot "use" or
// "write".
func BaselineProblem(verb string, err error) Finding {
	return Finding{Severity: Unknown, Rule: RuleBaseline, Reason: "cannot " + verb + " the baseline: " + cause(err), Detail: err.Error(),
		Remedy: "Check the path and its permissions. To start afresh, remove the file and use --advance."}
}

// cause leaves out the path of an error, which would fill the first line.
func cause(err error) string {
	for {
		inner, ok := errors.AsType[*fs.PathError](err)
		if !ok {
			return err.Error()
		}
		err = inner.Err
	}
}

// Advanced returns the baseline that follows a check. Whatever could not be
// read, or was not selected, keeps its old values, so that what has happened to
// it is still judged later.
func Advanced(baseline *snapshot.Snapshot, now snapshot.Snapshot, selects func(counters.Device) bool) snapshot.Snapshot {
	if baseline == nil || baseline.BootID != now.BootID {
		return now
	}
	now.Readings = slices.Clone(now.Readings)
	for _, then := range baseline.Readings {
		switch r := find(now.Readings, then.Device); {
		case r == nil && !selects(then.Device):
			now.Readings = append(now.Readings, then)
		case r == nil || r.Device.Registration != then.Device.Registration:
		case r.Failure(counters.CollectHardware) != "":
			*r = then
		default:
			var ports []counters.Port
			for before, port := range pairs(&then, r) {
				ports = append(ports, fillGaps(port, before.Port))
			}
			r.Ports = ports
		}
	}
	return now
}

// pairs yields each port's totals at two Readings. A port that the first lacks
// comes with an empty one.
func pairs(then, now *counters.Reading) iter.Seq2[counters.PortTotals, counters.PortTotals] {
	return func(yield func(before, now counters.PortTotals) bool) {
		var ledger counters.Ledger
		earlier := ledger.Apply(then).Ports
		for _, port := range ledger.Apply(now).Ports {
			before := counters.PortTotals{Port: &counters.Port{}}
			if i := slices.IndexFunc(earlier, func(p counters.PortTotals) bool { return p.Number == port.Number }); i >= 0 {
				before = earlier[i]
			}
			if !yield(before, port) {
				return
			}
		}
	}
}

func fillGaps(now counters.PortTotals, before *counters.Port) counters.Port {
	p := *now.Port
	p.Link = cmp.Or(p.Link, before.Link)
	if p.Netdevs == nil {
		p.Netdevs = before.Netdevs
	}
	for name, value := range before.Files.All() {
		if _, read := p.Files.Get(name); !read {
			p.Files = counters.Values{Names: append(slices.Clip(p.Files.Names), name), Numbers: append(slices.Clip(p.Files.Numbers), value)}
		}
	}
	// The end of a dip would show as a rise. Busy names fall for other reasons.
	if now.Dynamic != (counters.Census{}) && slices.ContainsFunc(now.Held, isError) {
		p.Hardware = before.Hardware
	}
	return p
}

func isError(name string) bool {
	entry, _ := catalog.Lookup(name)
	return entry.Class.IsError()
}

// find returns the Reading of the same hardware, whatever it is called.
func find(readings []counters.Reading, want counters.Device) *counters.Reading {
	for _, same := range []func(counters.Device) bool{
		func(d counters.Device) bool { return d.Registration == want.Registration },
		func(d counters.Device) bool { return d.Address != "" && d.Address == want.Address },
		func(d counters.Device) bool { return d.Address == "" && sameGUID(d, want) },
	} {
		if i := slices.IndexFunc(readings, func(r counters.Reading) bool { return same(r.Device) }); i >= 0 {
			return &readings[i]
		}
	}
	return nil
}

// sameGUID ignores the zero GUID that virtual functions often have.
func sameGUID(a, b counters.Device) bool {
	return a.NodeGUID == b.NodeGUID && strings.Trim(a.NodeGUID, "0:") != ""
}
