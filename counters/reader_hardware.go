package counters

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/layout"
	"github.com/rdmastatd/rdmastatd/internal/lean"
	"github.com/rdmastatd/rdmastatd/internal/schedule"
	"github.com/rdmastatd/rdmastatd/internal/text"
	"github.com/rdmastatd/rdmastatd/rdmanl"
	"github.com/rdmastatd/rdmastatd/validate"
)

// A port whose counters keep being released is sampled up to maxSamples times.
// After two, sampling also ends once it has taken samplingBudget.
const (
	maxSamples     = 8
	samplingBudget = time.Second
)

// A port read costs a firmware command for each name of each dynamic counter. So
// with more than manyCounters of them, only one poll in pollsPerFullRead reads
// every name. The others read those that can wrap within seconds.
const (
	manyCounters     = 8
	pollsPerFullRead = 4
)

// defaultCounterCommands is what a port read costs without dynamic counters.
const defaultCounterCommands = 3

var fastNames = []string{"rx_write_requests", "rx_read_requests", "rx_atomic_requests", "out_of_buffer"}

// A hardwareReader reads one port's hardware counters.
type hardwareReader struct {
	port  *portReader
	retry schedule.Backoff
	guard layout.Guard

	mode rdmanl.Mode
	// expected are the ids in the last dump, or those that a Ledger remembers.
	expected []uint32
	// previous has the kernel's sum for each name, in the last sample that had no flaw.
	previous map[string]uint64
	// fastPollsLeft is how many polls may still leave names out.
	fastPollsLeft int
}

func (r *hardwareReader) read(client *rdmanl.Client, h *Hardware, now time.Time, scope Scope) error {
	err := r.port.reader.callers.hardware.Do(func() error {
		if scope == DynamicOnly && r.guard.Known() {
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
		return r.retry.Try(schedule.RetrySoon, now, func() error { return r.readInSafeOrder(client, h, scope) })
	})
	if r.port.timedOut = isTimeout(err); err != nil {
		h.Samples, h.Error = nil, text.Printable(err.Error())
	}
	h.Layout, h.Enabled, h.Binding, h.Mask = r.guard.Layout, r.guard.Enabled, r.mode.Binding, r.mode.Mask
	if r.guard.Mismatched {
		h.Path = SafeAfterMismatch
	}
	if r.wantsOnlyLeanNames() {
		h.keepOnly(lean.Counters(h.Layout.Names))
	}
	return err
}

// readInSafeOrder reads the names, then the dynamic counters, compares the two,
// and only then reads the port.
func (r *hardwareReader) readInSafeOrder(client *rdmanl.Client, h *Hardware, scope Scope) error {
	// The names last as long as the registration, and a port read shows which
	// optional ones are on.
	if !r.guard.Known() || r.guard.Mismatched {
		if err := r.guard.ReadNames(client, r.port.files.Dir); err != nil || !r.guard.Known() {
			return err
		}
	}
	mode, err := client.CounterMode(r.port.id)
	if err != nil {
		return err
	}
	r.mode, h.Layout, h.Binding = mode, r.guard.Layout, mode.Binding
	dump, err := r.dump(client, h)
	if err != nil {
		return err
	}
	switch safe, err := r.guard.AllowsPortRead(client, dump.empty(), r.mode); {
	case err != nil:
		return err
	case safe:
		h.Path = PortRead
	case r.guard.Mismatched:
		h.Path = SafeAfterMismatch
	default:
		h.Path = SafeUntilProven
	}
	costly := len(dump.Counters) > manyCounters
	if costly && r.port.reader.host.options.LayoutsOnly || r.port.hasOnlyLayouts() {
		return nil
	}
	if r.guard.IsMLX5 && (h.canHaveDynamic(dump) || h.Layout.Unordered) {
		return r.sampleBetweenDumps(client, h, costly && scope == FastCounters && r.fastPollsLeft > 0)
	}
	return r.sample(client, h, false)
}

// sampleBetweenDumps reads a port until the dumps around a sample show no flaw in
// it, or it has tried for long enough.
func (r *hardwareReader) sampleBetweenDumps(client *rdmanl.Client, h *Hardware, fast bool) error {
	began := time.Now()
	for {
		if err := r.sample(client, h, fast); err != nil {
			return err
		}
		after, err := r.dump(client, h)
		if err != nil {
			return err
		}
		taken := len(h.Samples)
		r.guard.CheckSample(h.Samples[taken-1].Numbers, len(after.Unreadable))
		if r.guard.Mismatched && h.Path != SafeAfterMismatch {
			// The read met a short counter, and may hold garbage.
			h.Path, h.Samples, h.Dumps = SafeAfterMismatch, nil, []Dump{*after}
			continue
		}
		flaw := h.findFlaw()
		if flaw == noFlaw && r.recordSums(h.Samples[taken-1]) && taken < maxSamples {
			// A sum fell, most likely by a wrap. But a query that fails just once can look
			// the same, and taking that for a wrap would add 2^32 for good.
			continue
		}
		switch {
		case flaw == noFlaw && fast:
			r.fastPollsLeft--
			return nil
		case flaw == noFlaw:
			r.fastPollsLeft = pollsPerFullRead - 1
			return nil
		case taken >= maxSamples, taken > 1 && (flaw == counterMissing || time.Since(began) > samplingBudget):
			return nil
		}
	}
}

// recordSums remembers a sample's sums, and reports whether one is lower than the last
// of its name.
func (r *hardwareReader) recordSums(sample Values) (fell bool) {
	for name, sum := range sample.All() {
		fell = fell || sum < r.previous[name]
		r.previous[name] = sum
	}
	return fell
}

// sample adds one read of the port to h. With fast, it may leave names out.
func (r *hardwareReader) sample(client *rdmanl.Client, h *Hardware, fast bool) (err error) {
	var sample Values
	switch dir := r.port.files.Dir; {
	case h.Path != PortRead:
		sample.Names, sample.Numbers, err = r.guard.ReadSafeNames(dir)
	case r.wantsOnlyLeanNames() && len(r.expected) >= minCountersForFiles:
		sample.Names, sample.Numbers, err = r.guard.ReadFreshFiles(dir, lean.Counters(h.Layout.Names))
	case fast:
		sample.Names, sample.Numbers, err = r.guard.ReadFiles(dir, fastNames)
	default:
		sample, err = r.readPort(client)
	}
	// Outside the device's network namespace there are no such files.
	if h.Path == PortRead && errors.Is(err, fs.ErrNotExist) {
		sample, err = r.readPort(client)
	}
	h.Samples = append(h.Samples, sample)
	return err
}

// readPort reads all of the port's names in one request.
func (r *hardwareReader) readPort(client *rdmanl.Client) (Values, error) {
	began := time.Now()
	kernel, err := client.PortCounters(r.port.id)
	if err != nil {
		return Values{}, err
	}
	sample := valuesOf(kernel)
	r.guard.NoteEnabled(sample.Names)
	r.port.commandTime = time.Since(began) / time.Duration(defaultCounterCommands+len(sample.Names)*len(r.expected))
	return sample, nil
}

// dump adds the port's dynamic counters to h and has their layouts checked.
func (r *hardwareReader) dump(client *rdmanl.Client, h *Hardware) (*Dump, error) {
	kernel, err := client.DynamicCounters(r.port.id, r.expected...)
	if err != nil {
		return nil, err
	}
	dump := Dump{Counters: slices.Grow([]Dynamic(nil), len(kernel.Counters)), Unreadable: kernel.Unreadable}
	r.expected = append(r.expected[:0], kernel.Unreadable...)
	for _, c := range kernel.Counters {
		r.expected = append(r.expected, c.ID)
		dump.Counters = append(dump.Counters, Dynamic{
			Identity: Identity{ID: c.ID, QPType: c.QPType, Thread: c.Thread}, QPs: c.QPs, Values: valuesOf(c.Counters),
		})
	}
	if r.guard.IsMLX5 {
		dump.checked, dump.found = true, dump.compare(r.port.reader.identity.Name, r.port.id.Port, r.guard.Layout)
		var mismatched []validate.Counter
		for _, f := range dump.found {
			mismatched = append(mismatched, validate.Counter{ID: f.CounterID, Names: dump.find(f.CounterID).Names})
		}
		r.guard.NoteCounters(len(dump.Counters)-len(mismatched), mismatched)
	}
	h.Dumps = append(h.Dumps, dump)
	return &dump, nil
}
