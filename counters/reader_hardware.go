package counters

import (
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/schedule"
	"github.com/rdmastatd/rdmastatd/internal/text"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

const (
	// maxSamples bounds the reads of a port whose counters keep changing. A
	// release spoils about one name of a read, so few are spoilt in all.
	maxSamples = 4
	// samplingBudget ends those reads early, after two, on a slow port.
	samplingBudget = time.Second
	// waryReads is how many reads take a second sample after churn was seen. A
	// counter can come and go between two dumps and show in neither.
	waryReads = 8
)

// A hardwareReader reads one port's hardware counters in the safe order:
// names, dynamic counters, the comparison, and only then the port.
type hardwareReader struct {
	port  *portReader
	retry schedule.Backoff
	guard layoutGuard

	mode rdmanl.Mode
	// expected are the ids in lastDump, or those that a Ledger remembers.
	expected   []uint32
	lastDump   *Dump
	lastSample Values
	// wary counts down the reads that take a second sample.
	wary int
}

func (r *hardwareReader) read(client *rdmanl.Client, h *Hardware, now time.Time, scope Scope) (err error) {
	err = r.port.reader.callers.hardware.Do(func() error {
		if scope == DynamicOnly && r.guard.known() {
			// A dump succeeds on failing firmware, so it must not end a back-off.
			if err := r.retry.Err(); err != nil {
				return err
			}
			began := time.Now()
			if _, err := r.dump(client, h); err != nil || time.Since(began) <= schedule.TimedOutAfter {
				return err
			}
			// A dump hides its timeouts too, so go on to a read that shows them.
			h.Dumps = nil
		}
		return r.retry.Try(schedule.RetrySoon, now, func() error { return r.readAll(client, h) })
	})
	r.port.pace.timedOut = isTimeout(err)
	if err != nil {
		h.Samples, h.Error = nil, text.Printable(err.Error())
	}
	h.Layout, h.Enabled, h.Binding, h.Mask = r.guard.layout, r.guard.enabled, r.mode.Binding, r.mode.Mask
	if r.guard.mismatched {
		h.Path = SafeAfterMismatch
	}
	return err
}

func (r *hardwareReader) readAll(client *rdmanl.Client, h *Hardware) (err error) {
	// The names last as long as the registration, and a port read shows which
	// optional ones are on.
	if !r.guard.known() || r.guard.mismatched {
		if err := r.guard.readNames(client); err != nil || !r.guard.known() {
			return err
		}
	}
	if r.mode, err = client.CounterMode(r.port.id); err != nil {
		return err
	}
	dump, err := r.dump(client, h)
	if err != nil {
		return err
	}
	if h.Path, err = r.guard.choosePath(client, dump, r.mode); err != nil {
		return err
	}
	if r.port.reader.identity.IsMLX5() && (!dump.empty() || r.mode.Binding != rdmanl.BindNone || r.guard.layout.Unordered) {
		return r.sampleUntilSure(client, h)
	}
	_, err = r.sample(client, h)
	return err
}

// sampleUntilSure reads a port whose sum can glitch. A counter released during
// a read is counted twice, and one whose query fails is left out, so a sample
// stands alone only if no counter came or went and no value fell.
func (r *hardwareReader) sampleUntilSure(client *rdmanl.Client, h *Hardware) error {
	began := time.Now()
	doubt := r.wary > 0
	r.wary = max(r.wary-1, 0)
	for {
		fell, err := r.sample(client, h)
		if err != nil {
			return err
		}
		after, err := r.dump(client, h)
		if err != nil {
			return err
		}
		r.guard.checkSample(r.lastSample, after)
		if r.guard.mismatched && h.Path != SafeAfterMismatch {
			// The read met a short counter, and may hold garbage.
			h.Path, h.Samples, h.Dumps = SafeAfterMismatch, nil, []Dump{after}
			continue
		}
		taken := len(h.Samples)
		if !after.sameCounters(h.Dumps[taken-1]) {
			r.wary = waryReads
		} else if taken > 1 || !doubt && !fell {
			return nil
		}
		if taken == maxSamples || taken > 1 && time.Since(began) > samplingBudget {
			return nil
		}
	}
}

// sample adds one read of the port to h, and reports whether a value fell.
func (r *hardwareReader) sample(client *rdmanl.Client, h *Hardware) (fell bool, err error) {
	var sample Values
	if h.Path == PortRead {
		var counters rdmanl.Counters
		began := time.Now()
		counters, err = client.PortCounters(r.port.id)
		commands := 3 + len(counters.Names)*len(r.expected)
		r.port.pace.command = time.Since(began) / time.Duration(commands)
		sample = valuesOf(counters)
		r.guard.noteEnabled(sample.Names)
	} else {
		sample, err = r.guard.readSafely()
	}
	if err != nil {
		return false, err
	}
	fell = r.lastSample.Names != nil && sample.fellSince(r.lastSample)
	h.Samples, r.lastSample = append(h.Samples, sample), sample
	return fell, nil
}

// dump adds the port's dynamic counters to h and has their layouts checked.
func (r *hardwareReader) dump(client *rdmanl.Client, h *Hardware) (Dump, error) {
	kernel, err := client.DynamicCounters(r.port.id, r.expected...)
	if err != nil {
		return Dump{}, err
	}
	dump := Dump{Counters: slices.Grow([]Dynamic(nil), len(kernel.Counters)), Unreadable: kernel.Unreadable}
	r.expected = append(r.expected[:0], kernel.Unreadable...)
	for _, c := range kernel.Counters {
		r.expected = append(r.expected, c.ID)
		dump.Counters = append(dump.Counters, Dynamic{
			Identity: Identity{ID: c.ID, QPType: c.QPType, Thread: c.Thread},
			QPs:      c.QPs,
			Values:   valuesOf(c.Counters),
		})
	}
	if r.lastDump != nil && !dump.sameCounters(*r.lastDump) {
		r.wary = max(r.wary, 1)
	}
	r.guard.check(dump)
	h.Dumps, r.lastDump = append(h.Dumps, dump), &dump
	return dump, nil
}

// sameCounters reports whether no counter came, went or began to go since earlier.
func (d Dump) sameCounters(earlier Dump) bool {
	return slices.Equal(d.Unreadable, earlier.Unreadable) &&
		slices.EqualFunc(d.Counters, earlier.Counters, func(now, then Dynamic) bool {
			return now.continues(then.Identity) && now.QPs > 0 && !now.fellSince(then.Values)
		})
}
