package counters

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/owner"
	"github.com/rdmastatd/rdmastatd/rdmanl"
	"github.com/rdmastatd/rdmastatd/validate"
)

var testLayout = validate.Layout{Names: []string{writes, seqErr, cnpSent}}

func values(numbers ...uint64) Values {
	return Values{Names: testLayout.Names, Numbers: append(numbers, make(Numbers, 3-len(numbers))...)}
}

func dynamic(id, thread uint32, numbers ...uint64) Dynamic {
	return Dynamic{Identity: Identity{ID: id, QPType: "RC", Thread: thread}, QPs: 1, Values: values(numbers...)}
}

func reading(h Hardware) *Reading {
	h.Path, h.Layout, h.Binding, h.Mask = PortRead, testLayout, rdmanl.BindAuto, rdmanl.ByType|rdmanl.ByPID
	return &Reading{Device: Device{Driver: "mlx5_core"}, Ports: []Port{{Number: 1, Hardware: h}}}
}

func quiet(sample Values, counters ...Dynamic) *Reading {
	return reading(Hardware{Samples: []Values{sample}, Dumps: []Dump{{Counters: counters}}})
}

// hiding is a read of a port with a counter that no dump shows.
func hiding(sum uint64) *Reading {
	return reading(Hardware{Samples: []Values{values(sum)}, Dumps: []Dump{{Unreadable: []uint32{4}}}})
}

func TestLedger(t *testing.T) {
	type step struct {
		reading    *Reading
		total, sum uint64
	}
	big := dynamic(4, 0, 4e9)
	for name, steps := range map[string][]step{
		"the default wraps": {{quiet(values(4e9)), 4e9, 0}, {quiet(values(5)), wrap + 5, 0}},
		"a fall that is no wrap is held, and holds up no other wrap": {
			{quiet(values(4e9, 100)), 4e9, 0}, {quiet(values(5, 90)), wrap + 5, 0}},
		"the largest gain": {{quiet(values(3e9)), 3e9, 0}, {quiet(values(3e9 + maxGain - 1 - wrap)), 3e9 + maxGain - 1, 0}},
		"one past it":      {{quiet(values(3e9)), 3e9, 0}, {quiet(values(3e9 + maxGain - wrap)), 3e9, 0}},
		"the default wraps beside a big counter": {
			{quiet(values(8e9), big), 8e9, 4e9}, {quiet(values(8.4e9-wrap), big), 8.4e9, 4e9}},
		"a dip by just that counter, which goes on while the default counts": {
			{quiet(values(8e9), big), 8e9, 4e9}, {quiet(values(4e9), big), 8e9, 4e9},
			{quiet(values(4.1e9), big), 8e9, 4e9}, {quiet(values(8.1e9), big), 8.1e9, 4e9}},
		"a dip that the default outgrows, and wraps in": {
			{quiet(values(4e9), big), 4e9, 4e9}, {quiet(values(0), big), 4e9, 4e9}, {quiet(values(2e9), big), 4e9, 4e9},
			{quiet(values(4.1e9), big), 4.1e9, 4e9}, {quiet(values(5e9-wrap), big), 5e9, 4e9}, {quiet(values(7e9-wrap), big), 7e9, 4e9},
			{quiet(values(11e9-wrap), big), 11e9, 4e9}, {quiet(values(7e9-wrap), big), 11e9, 4e9}},
		"a dip below the dumped values": {{quiet(values(4e9), big), 4e9, 4e9}, {quiet(values(1e8), big), 4e9, 4e9}},
		"a dip that another name shows": {
			{quiet(values(8e9, 3), dynamic(4, 0, 4e9, 3)), 8e9, 4e9}, {quiet(values(4.1e9, 0), dynamic(4, 0, 4e9, 3)), 8e9, 4e9}},
		"a dip that nothing shows is taken back": {
			{quiet(values(8e9), big), 8e9, 4e9}, {quiet(values(4.1e9), big), 4.1e9 + wrap, 4e9},
			{quiet(values(8.1e9), big), 4.1e9 + wrap, 4e9}, {quiet(values(8.6e9), big), 8.6e9, 4e9}},
		"also if it passed for two wraps": {
			{hiding(16e9), 16e9, 0}, {hiding(8.1e9), 8.1e9 + 2*wrap, 0}, {hiding(16.1e9), 8.1e9 + 2*wrap, 0}, {hiding(17e9), 17e9, 0}},
		"two wraps of counters that stand still are a dip": {
			{quiet(values(16e9), big, dynamic(5, 0, 4e9)), 16e9, 8e9}, {quiet(values(8.1e9), big, dynamic(5, 0, 4e9)), 16e9, 8e9}},
		"a dip while the default counts a little": {{quiet(values(8e9), big), 8e9, 4e9}, {quiet(values(4.001e9), big), 8e9, 4e9}},
		"the dip of a counter that was never readable": {
			{hiding(3e9 + 1000), 3e9 + 1000, 0}, {hiding(1000), 3e9 + 1000, 0}, {hiding(1000), 3e9 + 1000, 0}, {hiding(1e8), 3e9 + 1000, 0}},
		"its wrap to a small value, from which it goes on": {{hiding(3e9), 3e9, 0}, {hiding(1000), 3e9, 0}, {hiding(1e8), wrap + 1e8, 0}},
		"a later wrap of the default confirms no reused id": {
			{quiet(values(8e9), big), 8e9, 4e9}, {quiet(values(8e9+5), dynamic(4, 0, 5)), 8e9 + 5, 4e9 + 5},
			{quiet(values(9e9-wrap), dynamic(4, 0, 5)), 9e9, 4e9 + 5}},
		"a counter wraps just after the sample": {
			{quiet(values(4e9), big), 4e9, 4e9},
			{reading(Hardware{Samples: []Values{values(4e9)}, Dumps: []Dump{{Counters: []Dynamic{big}}, {Counters: []Dynamic{dynamic(4, 0, 5)}}}}), 4e9, 4e9 + 5},
			{quiet(values(5), dynamic(4, 0, 5)), wrap + 5, wrap + 5}},
		"a dip in one of two samples": {
			{quiet(values(8e9), big), 8e9, 4e9},
			{reading(Hardware{Samples: []Values{values(4.1e9), values(8.1e9)}, Dumps: []Dump{{Counters: []Dynamic{big}}, {Counters: []Dynamic{big}}}}), 8.1e9, 4e9}},
		"a spike in the last of two samples": {
			{reading(Hardware{Samples: []Values{values(10), values(15)}, Dumps: []Dump{{}, {}, {}}}), 10, 0}, {quiet(values(10)), 10, 0}},
		"a short counter is not summed": {
			{quiet(values(12), dynamic(4, 0, 5), Dynamic{Identity: Identity{ID: 5, QPType: "RC"}, Values: Values{[]string{writes}, Numbers{7}}}), 12, 5}},
		"a counter wraps": {{quiet(values(4e9), big), 4e9, 4e9}, {quiet(values(5), dynamic(4, 0, 5)), wrap + 5, wrap + 5}},
		"its id is reused, which looks the same in the dump": {
			{quiet(values(4e9), big), 4e9, 4e9}, {quiet(values(4e9+5), dynamic(4, 0, 5)), 4e9 + 5, 4e9 + 5}},
		"another thread": {{quiet(values(5), dynamic(4, 1, 5)), 5, 5}, {quiet(values(12), dynamic(4, 2, 7)), 12, 12}},
		"a thread id vanishes, and then one comes": {
			{quiet(values(5), dynamic(4, 1, 5)), 5, 5}, {quiet(values(7), dynamic(4, 0, 7)), 7, 7}, {quiet(values(15), dynamic(4, 1, 8)), 15, 15}},
		"an unreadable counter is not released": {
			{quiet(values(5), dynamic(4, 1, 5)), 5, 5},
			{hiding(6), 6, 5},
			{quiet(values(7), dynamic(4, 1, 7)), 7, 7}},
	} {
		t.Run(name, func(t *testing.T) {
			var l Ledger
			for i, s := range steps {
				got := l.Apply(s.reading).Ports[0]
				var sum uint64
				if len(got.Sums) > 0 {
					sum = got.Sums[0].Numbers[0]
				}
				if got.Counters.Numbers[0] != s.total || sum != s.sum {
					t.Fatalf("step %d: total %d and sum %d, want %d and %d", i, got.Counters.Numbers[0], sum, s.total, s.sum)
				}
			}
		})
	}
}

func TestWideNamesAreNotUnwrapped(t *testing.T) {
	var l Ledger
	for _, step := range [][2]uint64{{4e9, 4e9}, {1 << 50, 1 << 50}, {3, 1<<50 + 3}, {4, 1<<50 + 4}} {
		equal(t, "total", l.Apply(quiet(values(0, 0, step[0]))).Ports[0].Counters.Numbers[2], step[1])
	}
}

func TestOverflowIsAnError(t *testing.T) {
	for name, readings := range map[string][]*Reading{
		"a wrap":        {quiet(values(1<<64 - 1)), quiet(values(1<<64 - wrap + 1))},
		"a wide name":   {quiet(values(0, 0, 1<<64-1)), quiet(values(0, 0, 1))},
		"a sum by type": {quiet(values(), dynamic(4, 0, 1<<63), dynamic(5, 0, 1<<63))},
	} {
		var l Ledger
		var got Totals
		for _, r := range readings {
			got = l.Apply(r)
		}
		if len(got.Results) != 1 || !strings.Contains(got.Results[0].Error, "overflows 64 bits") || got.Ports[0].Counters.Names != nil {
			t.Errorf("%s: results %v, totals %v", name, got.Results, got.Ports[0].Counters)
		}
	}
}

func job(at time.Duration, id int) *Reading {
	r := quiet(values())
	if id >= 0 {
		c := dynamic(4, uint32(id+1), 1)
		c.Owner = Owner{Kind: owner.Slurm, Name: fmt.Sprint(id)}
		r = quiet(values(uint64(id+1)), c)
	}
	r.Time = time.Unix(0, 0).Add(at)
	return r
}

func TestOwnersLingerAndGo(t *testing.T) {
	l := Ledger{Owners: OwnerLimits{Names: []string{writes}, Max: 2}}
	l.Apply(job(0, 0))
	equal(t, "owners", l.Apply(job(OwnerLinger, -1)).Ports[0].Owners,
		[]OwnerSum{{Owner{Kind: owner.Slurm, Name: "0"}, Values{[]string{writes}, Numbers{1}}}})
	equal(t, "owners later", l.Apply(job(OwnerLinger+time.Second, -1)).Ports[0].Owners, nil)
}

func TestManyShortJobs(t *testing.T) {
	const jobs, limit = 100_000, 64
	l := Ledger{Owners: OwnerLimits{Names: []string{writes}, Max: limit}}
	var got PortTotals
	for i := range jobs {
		if got = l.Apply(job(time.Duration(i)*time.Second, i)).Ports[0]; len(got.Owners) > limit+1 {
			t.Fatalf("%d owners after %d jobs", len(got.Owners), i)
		}
	}
	equal(t, "sum", got.Sums[0].Numbers[0], jobs)
	if saved, err := l.Save(); err != nil || len(saved) > 16<<10 {
		t.Errorf("the Ledger holds %d bytes (%v)", len(saved), err)
	}
}

func TestRestoreRefusesWhatWouldPanic(t *testing.T) {
	for _, saved := range []string{`{"1":null}`, `{"1":{"live":[null]}}`, `{"1":{"claims":[{"slot":3}]}}`, `[`} {
		if err := new(Ledger).Restore([]byte(saved)); err == nil {
			t.Errorf("%s was restored", saved)
		}
	}
}

func busyReading(counters int) *Reading {
	var dump []Dynamic
	for i := range counters {
		dump = append(dump, dynamic(uint32(i), uint32(i+1), 1, 2))
	}
	return quiet(values(1e6, 1e6, 1e6), dump...)
}

func TestApplyAllocationsDoNotGrowWithCounters(t *testing.T) {
	var l Ledger
	r := busyReading(100)
	if allocs := testing.AllocsPerRun(20, func() { l.Apply(r) }); allocs > 20 {
		t.Errorf("%v allocations for 100 counters", allocs)
	}
}

func BenchmarkLedger(b *testing.B) {
	for _, counters := range []int{0, 8, 100} {
		b.Run(fmt.Sprint(counters, "_counters"), func(b *testing.B) {
			var l Ledger
			r := busyReading(counters)
			b.ReportAllocs()
			for b.Loop() {
				l.Apply(r)
			}
		})
	}
}
