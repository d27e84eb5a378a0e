package counters

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// A model is the kernel's sum of one port. Each counter has a busy name, and a
// witness that only dynamic counters count in, once, when they are made.
// Each counts less than the last, which gives away a reused id.
type model struct {
	truth, dynamicTruth uint64
	// unread is the gain since the last read that the kernel summed whole.
	unread       uint64
	defaultValue uint32
	history      [2]uint64
	live         []*modelCounter
	threads      uint32
	failing      bool
	// whole says that no dip has begun since the last read that was whole.
	whole          bool
	ledger         Ledger
	saved          []byte
	total, sum     uint64
	missedAnything bool
}

type modelCounter struct {
	id, thread uint32
	// value is the firmware's, and cached what the kernel last got from it.
	value, cached [2]uint32
	tooBig        bool
}

func (m *model) query(c *modelCounter) bool {
	if !m.failing {
		c.cached = c.value
	}
	return !m.failing
}

func (m *model) dump() (d Dump) {
	for _, c := range m.live {
		if m.query(c); c.tooBig {
			d.Unreadable = append(d.Unreadable, c.id)
		} else {
			d.Counters = append(d.Counters, dynamic(c.id, c.thread, uint64(c.cached[0]), uint64(c.cached[1])))
		}
	}
	return d
}

func (m *model) sample() Values {
	v := values(uint64(m.defaultValue)+m.history[0], m.history[1])
	for _, c := range m.live {
		if m.query(c) {
			v.Numbers[0] += uint64(c.value[0])
			v.Numbers[1] += uint64(c.value[1])
		}
	}
	return v
}

func (m *model) gain(t *rapid.T) uint32 {
	room := maxGain - saveGain - 1 - m.unread
	n := rapid.Uint64Range(0, min(room, 10)).Draw(t, "small gain")
	if rapid.Bool().Draw(t, "large") {
		// Scattered, because round gains add up to a wrap that lands just where a
		// dip would, which nothing can tell apart.
		n = room - (rapid.Uint64().Draw(t, "large gain")+m.truth+1)*0x9e3779b97f4a7c15>>33%(room/2+1)
	}
	m.unread, m.truth = m.unread+n, m.truth+n
	return uint32(n)
}

func (m *model) pick(t *rapid.T) int {
	if len(m.live) == 0 {
		t.Skip("no counter")
	}
	return rapid.IntRange(0, len(m.live)-1).Draw(t, "counter")
}

func (m *model) CountOnDefault(t *rapid.T) { m.defaultValue += m.gain(t) }

func (m *model) CountOnDynamic(t *rapid.T) {
	c := m.live[m.pick(t)]
	n := m.gain(t)
	c.value[0] += n
	m.dynamicTruth += uint64(n)
}

func (m *model) Bind(t *rapid.T) {
	if len(m.live) == 4 || !m.whole {
		// One that no dump sees count would move the witness, and hide the end of a dip.
		t.Skip("no new counter now")
	}
	c := &modelCounter{id: 4, value: [2]uint32{0, 10_000 - m.threads}}
	c.tooBig = rapid.IntRange(0, 9).Draw(t, "size") == 9
	for slices.ContainsFunc(m.live, func(other *modelCounter) bool { return other.id == c.id }) {
		c.id++
	}
	if m.threads++; rapid.Bool().Draw(t, "by pid") {
		c.thread = m.threads
	}
	m.missedAnything = m.missedAnything || c.tooBig
	m.live = append(m.live, c)
	slices.SortFunc(m.live, func(a, b *modelCounter) int { return int(a.id) - int(b.id) })
}

func (m *model) release(t *rapid.T) *modelCounter {
	if m.failing {
		t.Skip("the kernel would lose its last events")
	}
	i := m.pick(t)
	c := m.live[i]
	m.history[0], m.history[1] = m.history[0]+uint64(c.value[0]), m.history[1]+uint64(c.value[1])
	m.live, m.missedAnything = slices.Delete(m.live, i, i+1), true
	return c
}

func (m *model) Release(t *rapid.T) { m.release(t) }

// ToggleFailure begins a dip just after a whole read, so that the witness shows it.
func (m *model) ToggleFailure(t *rapid.T) {
	if !m.failing {
		m.Read(t)
	}
	m.failing, m.whole = !m.failing, false
}

func (m *model) Read(t *rapid.T) {
	m.apply(t, Hardware{Dumps: []Dump{m.dump(), m.dump()}, Samples: []Values{m.sample()}})
}

func (m *model) ReadWithASpike(t *rapid.T) {
	before := m.dump()
	c := m.release(t)
	spiked := m.sample()
	spiked.Numbers[0] += uint64(c.value[0])
	m.apply(t, Hardware{Dumps: []Dump{before, m.dump(), m.dump()}, Samples: []Values{spiked, m.sample()}})
	m.Read(t)
}

func (m *model) ReadWithABriefDip(t *rapid.T) {
	dipped := m.sample()
	if !m.failing {
		dipped.Numbers[0] -= uint64(m.live[m.pick(t)].value[0])
	}
	m.apply(t, Hardware{Dumps: []Dump{m.dump(), m.dump(), m.dump()}, Samples: []Values{dipped, m.sample()}})
	m.Read(t)
}

func (m *model) Kill(t *rapid.T) {
	if m.ledger = (Ledger{}); m.saved != nil {
		if err := m.ledger.Restore(m.saved); err != nil {
			t.Fatal(err)
		}
	}
}

func (*model) Check(*rapid.T) {}

func (m *model) apply(t *rapid.T, h Hardware) {
	got := m.ledger.Apply(reading(h)).Ports[0]
	if m.ledger.Unsaved() {
		var err error
		if m.saved, err = m.ledger.Save(); err != nil {
			t.Fatal(err)
		}
	}
	total, sum := got.Counters.Numbers[0], uint64(0)
	if len(got.Sums) > 0 {
		sum = got.Sums[0].Numbers[0]
	}
	if total < m.total || total > m.truth {
		t.Fatalf("the total is %d; it was %d and the truth is %d", total, m.total, m.truth)
	}
	if sum < m.sum || sum > m.dynamicTruth {
		t.Fatalf("the sum is %d; it was %d and the truth is %d", sum, m.sum, m.dynamicTruth)
	}
	if m.total, m.sum = total, sum; !m.failing && len(h.Samples) == 1 {
		m.unread, m.whole = 0, true
		if total != m.truth || sum != m.dynamicTruth && !m.missedAnything {
			t.Fatalf("after a quiet read the total is %d of %d, and the sum %d of %d", total, m.truth, sum, m.dynamicTruth)
		}
	}
}

// TestLedgerAgainstModel has a fixed seed. To search further, pass -rapid.seed=0
// and -rapid.checks.
func TestLedgerAgainstModel(t *testing.T) {
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1500", "rapid.steps": "100", "rapid.nofailfile": "true"} {
		if !given[name] {
			if err := flag.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		m := &model{}
		t.Repeat(rapid.StateMachineActions(m))
		m.failing = false
		m.Read(t)
	})
}
