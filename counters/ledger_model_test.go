package counters

import (
	"flag"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rdmastatd/rdmastatd/internal/unwrap"
)

// A model is the kernel's sum of one name on a port whose firmware never fails.
// It draws any values at all, within the documented limit on the gain between
// two accepted reads.
type model struct {
	defaultValue uint32
	history      uint64
	live         []*modelCounter
	threads      uint32

	truth uint64
	// unread is the gain since the last accepted read.
	unread uint64
	// dynamicTruth is what all dynamic counters have counted. The sum must reach it
	// until one is released or unreadable, and must not pass it until an id is
	// reused with nothing to show that.
	dynamicTruth       uint64
	lostEvents, reused bool

	ledger     Ledger
	saved      []byte
	total, sum uint64
}

type modelCounter struct {
	id, thread, value uint32
	tooBig            bool
}

func (m *model) dump() (d Dump) {
	for _, c := range m.live {
		if c.tooBig {
			d.Unreadable = append(d.Unreadable, c.id)
		} else {
			d.Counters = append(d.Counters, dynamic(c.id, c.thread, uint64(c.value)))
		}
	}
	return d
}

func (m *model) sample() Values {
	sum := uint64(m.defaultValue) + m.history
	for _, c := range m.live {
		sum += uint64(c.value)
	}
	return values(sum)
}

// gain draws small, round and arbitrary gains, and those that land a part just on
// or beside a wrap.
func (m *model) gain(t *rapid.T, value uint32) uint32 {
	room := unwrap.MaxUnseen - 1 - m.unread
	n := min(room, rapid.OneOf(
		rapid.Uint64Range(0, 10), rapid.Uint64Range(0, room), rapid.SampledFrom([]uint64{1e9, 1 << 30, 1 << 31, room}),
		rapid.SampledFrom([]uint64{uint64(-value), uint64(-value - 1), uint64(-value + 1)})).Draw(t, "gain"))
	m.unread, m.truth = m.unread+n, m.truth+n
	return uint32(n)
}

func (m *model) pick(t *rapid.T) int { return rapid.IntRange(0, len(m.live)-1).Draw(t, "counter") }

func (m *model) Count(t *rapid.T) {
	if len(m.live) == 0 || rapid.Bool().Draw(t, "on the default") {
		m.defaultValue += m.gain(t, m.defaultValue)
		return
	}
	c := m.live[m.pick(t)]
	n := m.gain(t, c.value)
	c.value, m.dynamicTruth = c.value+n, m.dynamicTruth+uint64(n)
}

func (m *model) Bind(t *rapid.T) {
	c := &modelCounter{id: 4, tooBig: rapid.IntRange(0, 9).Draw(t, "size") == 9}
	for slices.ContainsFunc(m.live, func(other *modelCounter) bool { return other.id == c.id }) {
		c.id++
	}
	if m.threads++; rapid.IntRange(0, 3).Draw(t, "mode") > 0 {
		c.thread = m.threads
	}
	m.reused = m.reused || m.lostEvents
	m.lostEvents = m.lostEvents || c.tooBig
	m.live = append(m.live, c)
	slices.SortFunc(m.live, func(a, b *modelCounter) int { return int(a.id) - int(b.id) })
}

func (m *model) release(t *rapid.T) uint64 {
	if len(m.live) == 0 {
		return 0
	}
	i := m.pick(t)
	value := uint64(m.live[i].value)
	m.history, m.live, m.lostEvents = m.history+value, slices.Delete(m.live, i, i+1), true
	return value
}

func (m *model) Release(t *rapid.T) { m.release(t) }

func (m *model) SampleOwners(t *rapid.T) { m.apply(t, Hardware{Dumps: []Dump{m.dump()}}) }

// Read is a quiet read, which must give the truth.
func (m *model) Read(t *rapid.T) {
	m.apply(t, Hardware{Dumps: []Dump{m.dump(), m.dump()}, Samples: []Values{m.sample()}})
	if m.unread = 0; m.total != m.truth || m.sum != m.dynamicTruth && !m.lostEvents {
		t.Fatalf("after a quiet read the total is %d of %d, and the sum %d of %d", m.total, m.truth, m.sum, m.dynamicTruth)
	}
}

// ReadWhileBusy has events on both sides of the sample, and perhaps a counter
// that is released during it and so is counted twice.
func (m *model) ReadWhileBusy(t *rapid.T) {
	before := m.dump()
	m.Count(t)
	var twice uint64
	if rapid.Bool().Draw(t, "release") {
		twice = m.release(t)
	}
	sample, unread := m.sample(), m.unread
	sample.Numbers[0] += twice
	m.Count(t)
	if !m.apply(t, Hardware{Dumps: []Dump{before, m.dump()}, Samples: []Values{sample}}).SetAside {
		m.unread -= unread
	}
}

func (m *model) Kill(t *rapid.T) {
	if m.ledger = (Ledger{}); m.saved != nil {
		if err := m.ledger.Restore(m.saved); err != nil {
			t.Fatal(err)
		}
	}
}

func (*model) Check(*rapid.T) {}

func (m *model) apply(t *rapid.T, h Hardware) PortTotals {
	got := m.ledger.Apply(reading(h)).Ports[0]
	if m.ledger.Unsaved() {
		var err error
		if m.saved, err = m.ledger.Save(); err != nil {
			t.Fatal(err)
		}
	}
	if len(h.Samples) == 0 {
		return got
	}
	total, sum := got.Counters.Numbers[0], uint64(0)
	if len(got.Sums) > 0 {
		sum = got.Sums[0].Numbers[0]
	}
	if total < m.total || total > m.truth {
		t.Fatalf("the total is %d; it was %d and the truth is %d", total, m.total, m.truth)
	}
	if sum < m.sum || sum > total || sum > m.dynamicTruth && !m.reused {
		t.Fatalf("the sum is %d; it was %d, the truth is %d and the total %d", sum, m.sum, m.dynamicTruth, total)
	}
	m.total, m.sum = total, sum
	return got
}

// TestLedgerAgainstModel has a fresh seed on each run, but a fixed one in CI. To
// search further, pass -rapid.checks.
func TestLedgerAgainstModel(t *testing.T) {
	defaults := map[string]string{"rapid.checks": "1000", "rapid.steps": "100", "rapid.nofailfile": "true"}
	if os.Getenv("CI") != "" {
		defaults["rapid.seed"] = "1"
	}
	flag.Visit(func(f *flag.Flag) { delete(defaults, f.Name) })
	for name, value := range defaults {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		m := &model{}
		m.Read(t) // wraps before the first read are unknowable
		t.Repeat(rapid.StateMachineActions(m))
		m.Read(t)
	})
}
