package counters

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/unwrap"
	"github.com/rdmastatd/rdmastatd/rdmanl"
	"github.com/rdmastatd/rdmastatd/validate"
)

const wrap = unwrap.Wrap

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
	return reading(Hardware{Samples: []Values{sample}, Dumps: []Dump{{Counters: counters}, {Counters: counters}}})
}

// hiding is a read of a port with a counter that no dump shows.
func hiding(sum uint64) *Reading {
	return reading(Hardware{Samples: []Values{values(sum)}, Dumps: []Dump{{Unreadable: []uint32{4}}}})
}

// during is a read whose two dumps differ.
func during(before []Dynamic, sum uint64, after ...Dynamic) *Reading {
	return reading(Hardware{Samples: []Values{values(sum)}, Dumps: []Dump{{Counters: before}, {Counters: after}}})
}

// unbound is a read of a port whose mode is none.
func unbound(sum uint64) *Reading { return withoutMode(quiet(values(sum))) }

func withoutMode(r *Reading) *Reading {
	r.Ports[0].Hardware.Binding = rdmanl.BindNone
	return r
}

// dumpAlone is a read for the owners, which has no sample.
func dumpAlone(counters ...Dynamic) *Reading {
	r := reading(Hardware{Dumps: []Dump{{Counters: counters}}})
	r.Ports[0].Hardware.Path = ""
	return r
}

func afterMismatch(r *Reading) *Reading {
	r.Ports[0].Hardware.Path = SafeAfterMismatch
	return r
}

func TestLedger(t *testing.T) {
	type step struct {
		reading    *Reading
		total, sum uint64
	}
	big := dynamic(4, 0, 4e9)
	short := func(value uint64) Dynamic {
		return Dynamic{Identity: Identity{ID: 5, QPType: "RC"}, QPs: 1, Values: Values{[]string{writes}, Numbers{value}}}
	}
	for name, steps := range map[string][]step{
		"the default wraps": {{quiet(values(4e9)), 4e9, 0}, {quiet(values(5)), wrap + 5, 0}},
		"a fall that is no wrap is held, and holds up no other wrap": {
			{quiet(values(4e9, 100)), 4e9, 0}, {quiet(values(5, 90)), wrap + 5, 0}},
		"the largest gain without dynamic counters": {{unbound(3e9), 3e9, 0}, {unbound(3e9 - 1), 3e9 + wrap - 1, 0}},
		"a counter may have come and gone, and been counted twice": {
			{quiet(values(3e9)), 3e9, 0}, {unbound(3e9 - 1), 3e9, 0}, {unbound(3e9), 3e9, 0}, {unbound(3e9 - 1), 3e9 + wrap - 1, 0}},
		"a total stays held while the sum stays low": {{quiet(values(3e9)), 3e9, 0}, {unbound(3e9 - 1), 3e9, 0}, {unbound(3e9 - 1), 3e9, 0}},
		"the mode was set after the last read":       {{unbound(3e9), 3e9, 0}, {quiet(values(3e9 - 1)), 3e9, 0}},
		"the default wraps beside an idle counter that holds as much as the sum falls": {
			{quiet(values(8.256e9), dynamic(4, 0, 4.056e9)), 8.256e9, 4.056e9},
			{quiet(values(8.496e9-wrap), dynamic(4, 0, 4.056e9)), 8.496e9, 4.056e9}},
		"the counters gain more than a wrap, and the default wraps": {
			{quiet(values(4e9), dynamic(4, 0), dynamic(5, 0)), 4e9, 0},
			{quiet(values(11e9-wrap), dynamic(4, 0, 3e9), dynamic(5, 0, 3e9)), 11e9, 6e9}},
		"a counter is released during the read": {
			{quiet(values(4e9), big, dynamic(5, 0)), 4e9, 4e9},
			{during([]Dynamic{big, dynamic(5, 0, 7)}, 8e9+107, dynamic(5, 0, 9)), 4e9 + 9, 4e9 + 9},
			{quiet(values(4e9+109), dynamic(5, 0, 9)), 4e9 + 109, 4e9 + 9}},
		"while it is held, the total rises by the bound": {
			{quiet(values(8e9), big, dynamic(5, 0)), 8e9, 4e9}, {during([]Dynamic{big, dynamic(5, 0, 7)}, 12e9, dynamic(5, 0, 9)), 8e9 + 9, 4e9 + 9}},
		"one is just being released": {
			{quiet(values(4e9), big), 4e9, 4e9}, {quiet(values(8e9), Dynamic{Identity: big.Identity, Values: big.Values}), 4e9, 4e9}},
		"one is replaced under its id": {{quiet(values(4e9), big), 4e9, 4e9}, {during([]Dynamic{big}, 8e9, dynamic(4, 0)), 4e9, 4e9}},
		"one is replaced by another thread's": {
			{quiet(values(9), dynamic(4, 1, 2)), 9, 2}, {during([]Dynamic{dynamic(4, 1, 2)}, 14, dynamic(4, 2, 3)), 9, 5}},
		"an unreadable one is released": {
			{hiding(5), 5, 0}, {reading(Hardware{Samples: []Values{values(10)}, Dumps: []Dump{{Unreadable: []uint32{4}}, {}}}), 5, 0}},
		"one that comes during the read does no harm": {{during(nil, 5, dynamic(4, 0, 2)), 5, 2}},
		"a gain during the read is not in the next bound": {
			{during([]Dynamic{dynamic(4, 0, 1)}, 105, dynamic(4, 0, 5)), 105, 5}, {quiet(values(105), dynamic(4, 0, 5)), 105, 5}},
		"nor is the value of a counter that is new to us": {
			{quiet(values(105)), 105, 0}, {quiet(values(105), dynamic(4, 0, 5)), 105, 5}},
		"a total is not below its part":     {{during([]Dynamic{dynamic(4, 0, 1)}, 3, dynamic(4, 0, 5)), 5, 5}},
		"a failed query that the sum shows": {{quiet(values(4e9), big), 4e9, 4e9}, {quiet(values(1e8), big), 4e9, 4e9}, {quiet(values(4.1e9), big), 4.1e9, 4e9}},
		"a failed query that another name shows": {
			{quiet(values(8e9, 3), dynamic(4, 0, 4e9, 3)), 8e9, 4e9}, {quiet(values(4.1e9, 0), dynamic(4, 0, 4e9, 3)), 8e9, 4e9}},
		"only the last sample counts": {
			{reading(Hardware{Samples: []Values{values(15), values(10)}, Dumps: []Dump{{Unreadable: []uint32{4}}, {}, {}}}), 10, 0}},
		"a later wrap of the default confirms no reused id": {
			{quiet(values(8e9), big), 8e9, 4e9}, {quiet(values(8e9+5), dynamic(4, 0, 5)), 8e9 + 5, 4e9 + 5},
			{quiet(values(9e9-wrap), dynamic(4, 0, 5)), 9e9, 4e9 + 5}},
		"nor does a gain without a wrap": {{quiet(values(4e9), big), 4e9, 4e9}, {quiet(values(5e9), dynamic(4, 0, 5)), 5e9, 4e9 + 5}},
		"nor a wrap with too small a gain": {
			{quiet(values(8.2e9), big), 8.2e9, 4e9}, {quiet(values(8.3e9-wrap), dynamic(4, 0, 5)), 8.3e9, 4e9 + 5}},
		"a counter wraps just after the sample": {
			{quiet(values(4e9), big), 4e9, 4e9}, {during([]Dynamic{big}, 4e9, dynamic(4, 0, 5)), 4e9 + 5, 4e9 + 5},
			{quiet(values(5), dynamic(4, 0, 5)), wrap + 5, wrap + 5}},
		"a short counter raises no bound": {
			{quiet(values(9), short(1)), 9, 0}, {quiet(values(9), short(2)), 9, 0}, {quiet(values(10), short(9)), 10, 0}},
		"a short counter is not summed": {
			{quiet(values(12), dynamic(4, 0, 5), short(7)), 12, 5}},
		"a counter wraps": {{quiet(values(4e9), big), 4e9, 4e9}, {quiet(values(5), dynamic(4, 0, 5)), wrap + 5, wrap + 5}},
		"its id is reused, which looks the same in the dump": {
			{quiet(values(4e9), big), 4e9, 4e9}, {quiet(values(4e9+5), dynamic(4, 0, 5)), 4e9 + 5, 4e9 + 5}},
		"two counters fall, and the sum bears out one wrap": {
			{quiet(values(8e9), big, dynamic(5, 0, 4e9)), 8e9, 8e9}, {quiet(values(9e9-wrap), dynamic(4, 0), dynamic(5, 0)), 9e9, 4e9 + wrap}},
		"a wrap of another name confirms no reused id": {
			{quiet(values(4e9, 4e9), dynamic(4, 0, 0, 4e9)), 4e9, 0}, {quiet(values(1e9, 4e9), dynamic(4, 0)), wrap + 1e9, 0}},
		"a wrap is not credited past the total": {
			{quiet(values(4e9), big), 4e9, 4e9}, {quiet(values(4.5e9), big, dynamic(5, 0, 0.5e9)), 4.5e9, 4.5e9},
			{quiet(values(4.5e9), big), 4.5e9, 4.5e9}, {quiet(values(4.9e9-wrap), dynamic(4, 0), dynamic(5, 0, 0.2e9)), 4.9e9, 4.7e9}},
		"a counter whose total is held wraps": {
			{quiet(values(8e9), big), 8e9, 4e9}, {quiet(values(8e9-1), dynamic(4, 0)), 8e9, 4e9}, {quiet(values(4e9), dynamic(4, 0)), 4e9 + wrap, wrap}},
		"a dump lacks a counter, and the next has another under its id": {
			{quiet(values(5), dynamic(4, 1, 5)), 5, 5}, {during(nil, 12, dynamic(4, 2, 7)), 12, 12}},
		"a counter that cannot be sent is a dynamic one too": {{withoutMode(hiding(3e9)), 3e9, 0}, {unbound(3e9 - 1), 3e9, 0}},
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

// While counters are being released, a dump can skip one that lives on. A new process,
// as in check, does not know to ask for it.
func TestCounterThatOneDumpSkipsIsNotNew(t *testing.T) {
	var l Ledger
	ending, skipped := dynamic(4, 1, 1000), dynamic(5, 2, 1000)
	l.Apply(quiet(values(2000), ending, skipped))
	got := l.Apply(during([]Dynamic{ending}, 2000, skipped)).Ports[0]
	equal(t, "total and sum", Numbers{got.Counters.Numbers[0], got.Sums[0].Numbers[0]}, Numbers{2000, 2000})
}

func TestFirstReadThatIsSetAsideGivesNoQTotals(t *testing.T) {
	var l Ledger
	got := l.Apply(during([]Dynamic{dynamic(4, 0, 5)}, 10)).Ports[0]
	equal(t, "totals", got.Counters, Values{[]string{cnpSent}, Numbers{0}})
	equal(t, "held", got.Held, []string{writes, seqErr})
	got = l.Apply(quiet(values(5))).Ports[0]
	equal(t, "totals later", got.Counters, values(5))
	equal(t, "held later", got.Held, nil)
}

// The dumps before it have raised a bound, which says nothing of a first sum.
func TestFirstAcceptedSumHasNoWrap(t *testing.T) {
	var l Ledger
	l.Apply(dumpAlone(dynamic(4, 0)))
	l.Apply(dumpAlone(dynamic(4, 0, 4e9)))
	equal(t, "totals", l.Apply(quiet(values(5), dynamic(4, 0, 5))).Ports[0].Counters.Numbers[0], 4e9+5)
}

func TestOnlyMLX5IsUnwrapped(t *testing.T) {
	var l Ledger
	for _, c := range []struct {
		reading *Reading
		want    Values
	}{{quiet(values(4e9)), values(4e9)}, {quiet(values(5)), values(5)}, {dumpAlone(), Values{}}} {
		c.reading.Device.Driver = "ice"
		got := l.Apply(c.reading)
		equal(t, "totals", got.Ports[0].Counters, c.want)
		equal(t, "results", got.Results, nil)
	}
}

func TestSumsHaveTheNamesThatCountersCount(t *testing.T) {
	var l Ledger
	equal(t, "sums", l.Apply(quiet(values(), dynamic(4, 0))).Ports[0].Sums, []TypeSum{{"RC", Values{[]string{writes, seqErr}, Numbers{0, 0}}}})
	equal(t, "sums after a mismatch", l.Apply(afterMismatch(quiet(values(), dynamic(4, 0)))).Ports[0].Sums, nil)
}

func TestPendingWrapsAreCapped(t *testing.T) {
	var l Ledger
	for i := range 2*maxPendingWraps + 4 {
		l.Apply(dumpAlone(dynamic(4, 0, uint64(i%2))))
	}
	equal(t, "pending wraps", len(l.ports[1].PendingWraps), maxPendingWraps)
}

func TestGapIsGivenAfterAChange(t *testing.T) {
	var l Ledger
	var gaps []time.Duration
	for i, r := range []*Reading{quiet(values(1)), quiet(values(1, 0, 7)), during([]Dynamic{dynamic(4, 0)}, 2), quiet(values(2))} {
		r.Time = time.Unix(int64(i), 0)
		gaps = append(gaps, l.Apply(r).Ports[0].Gap)
	}
	equal(t, "gaps", gaps, []time.Duration{0, 0, 0, 2 * time.Second})
}

func TestOptionalCounterIsSwitchedOffAndOn(t *testing.T) {
	const name = "rdma_tx_bytes"
	for what, c := range map[string]struct {
		name         string
		bound        bool
		sums, totals Numbers
	}{
		"a kernel that resets all of it":       {"cc_rx_ce_pkts", false, Numbers{9, 8, 10}, Numbers{9, 8, 10}},
		"most of it is gone":                   {name, false, Numbers{9, 4, 6}, Numbers{9, 4, 6}},
		"most of it stays":                     {name, false, Numbers{1e12 + 9, 1e12, 1e12 + 2}, Numbers{1e12 + 9, 1e12 + 9, 1e12 + 11}},
		"a part of it is known to have stayed": {name, true, Numbers{9e12, 1e12, 2e12}, Numbers{9e12, 9e12, 10e12}},
	} {
		var l Ledger
		var totals Numbers
		for _, sum := range c.sums {
			sample := Values{append(slices.Clone(testLayout.Names), c.name), Numbers{0, 0, 0, sum}}
			r := quiet(sample)
			h := &r.Ports[0].Hardware
			if h.Layout.Optional = []string{c.name}; c.bound {
				h.Dumps = []Dump{{Counters: []Dynamic{{QPs: 1, Values: Values{sample.Names, Numbers{0, 0, 0, 1e12}}}}}}
			}
			totals = append(totals, l.Apply(r).Ports[0].Counters.Numbers[3])
		}
		equal(t, what, totals, c.totals)
	}
}

// An optional counter can be reset, so it neither wraps nor proves a failed query.
func TestOptionalCounterOfQueuePairsFalls(t *testing.T) {
	var l Ledger
	names := append(slices.Clone(testLayout.Names), "rdma_tx_bytes")
	read := func(sum, part uint64, after ...Dump) PortTotals {
		before := Dump{Counters: []Dynamic{{QPs: 1, Values: Values{names, Numbers{0, 0, 0, part}}}}}
		r := reading(Hardware{Samples: []Values{{names, Numbers{0, 0, 0, sum}}}, Dumps: append([]Dump{before}, after...)})
		r.Ports[0].Hardware.Layout.Optional = names[3:]
		return l.Apply(r).Ports[0]
	}
	equal(t, "set aside", read(10, 50).SetAside, false)
	got := read(20, 5)
	equal(t, "total and sum", Numbers{got.Counters.Numbers[3], got.Sums[0].Numbers[2]}, Numbers{20, 50})
	equal(t, "held at a job's end", read(30, 5, Dump{}).Held, []string{writes, seqErr})
}

func TestSampleWithoutADumpIsAnError(t *testing.T) {
	got := new(Ledger).Apply(reading(Hardware{Samples: []Values{values(1), values(1)}, Dumps: []Dump{{}}}))
	if len(got.Results) != 1 || !strings.Contains(got.Results[0].Error, "no dump") || got.Ports[0].Counters.Names != nil {
		t.Errorf("results %v, totals %v", got.Results, got.Ports[0].Counters)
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
		if len(got.Results) != 1 || !strings.Contains(got.Results[0].Error, "overflows 64 bits") || got.Ports[0].Counters.Names != nil || got.Ports[0].Sums != nil {
			t.Errorf("%s: results %v, totals %v", name, got.Results, got.Ports[0].Counters)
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
