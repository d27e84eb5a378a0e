package health

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
)

// A Baseline is what changes are judged from. It serves one call of [Judge].
type Baseline struct {
	snapshot.Snapshot
	// Selects reports whether one of its devices is still to be read. One that
	// is not has not gone away.
	Selects func(counters.Device) bool

	trails map[uint64]*trail
}

// Observe takes a snapshot from before the one to judge, so that no wrap is
// missed, nor a port that is down for a while.
func (b *Baseline) Observe(s snapshot.Snapshot) {
	for i := range b.Readings {
		then := &b.Readings[i]
		if r := Find(s.Readings, then.Device); r != nil && r.Device.Registration == then.Device.Registration {
			b.trail(then).follow(r)
		}
	}
}

func (b *Baseline) trail(then *counters.Reading) *trail {
	if b.trails == nil {
		b.trails = map[uint64]*trail{}
	}
	if b.trails[then.Device.Registration] == nil {
		b.trails[then.Device.Registration] = newTrail(then)
	}
	return b.trails[then.Device.Registration]
}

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
func Advanced(baseline *Baseline, now snapshot.Snapshot) snapshot.Snapshot {
	if baseline == nil || baseline.BootID != now.BootID {
		return now
	}
	now.Readings = slices.Clone(now.Readings)
	for _, then := range baseline.Readings {
		switch r := Find(now.Readings, then.Device); {
		case r == nil && !baseline.Selects(then.Device):
			now.Readings = append(now.Readings, then)
		case r == nil || r.Device.Registration != then.Device.Registration:
		case r.Failure(counters.CollectHardware) != "":
			*r = then
		default:
			var ports []counters.Port
			t := newTrail(&then)
			for _, port := range t.follow(r) {
				ports = append(ports, fillGaps(port, t.before(port.Number).Port))
			}
			r.Ports = ports
		}
	}
	return now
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
	// A sum that is too high or too low would show as a rise later.
	if slices.ContainsFunc(now.Held, isError) {
		p.Hardware = before.Hardware
	}
	return p
}

func isError(name string) bool {
	entry, _ := catalog.Lookup(name)
	return entry.Class.IsError()
}

// Find returns the Reading of the same hardware, whatever it is called.
func Find(readings []counters.Reading, want counters.Device) *counters.Reading {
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
