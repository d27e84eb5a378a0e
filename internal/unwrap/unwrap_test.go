package unwrap

import "testing"

func TestAccept(t *testing.T) {
	const held = 0
	for name, c := range map[string]struct {
		before, bound, sum uint64
		hadDynamic         bool
		gain               uint64
	}{
		"the example in the doc":               {5e9, 5e8, 1_605_032_704, true, 9e8},
		"a rise":                               {5, 0, 7, true, 2},
		"a rise of more than a wrap":           {5, 0, 5 + 3*Wrap, true, 3 * Wrap},
		"a rise by just the bound":             {5, 2, 7, true, 2},
		"a rise that is below the bound":       {5, 4e9, 6, true, Wrap + 1},
		"several wraps":                        {16e9, 1e9, 18.2e9 - 4*Wrap, true, 2.2e9},
		"a fall by just one wrap":              {Wrap + 9, 1, 10, true, 1},
		"the largest gain":                     {5, 0, 4, false, Wrap - 1},
		"the largest with dynamic counters":    {4e9, 7, 4e9 + 7 + MaxUnseen - 1 - Wrap, true, 7 + MaxUnseen - 1},
		"one more, which could be a short sum": {4e9, 7, 4e9 + 7 + MaxUnseen - Wrap, true, held},
	} {
		total := Total{Value: c.before + Wrap, Sum: c.before, Offset: Wrap, Bound: c.bound}
		step, ok := total.Accept(c.sum, c.hadDynamic)
		if gain := total.Value - c.before - Wrap; gain != c.gain || ok != (c.gain != held) {
			t.Errorf("%s: gain %d, accepted %v; want %d", name, gain, ok, c.gain)
		}
		if ok && (step.Unseen != c.gain-c.bound || c.sum+step.Wraps*Wrap != c.before+c.gain || total.Bound != 0) {
			t.Errorf("%s: %+v after %+v", name, total, step)
		}
	}
}

func TestBoundHasOnlyWhatIsCertain(t *testing.T) {
	total := Total{Value: 100, Sum: 100}
	total.Observe(10, 13)
	total.Observe(4e9, 5)
	if total.RaiseTo(0); total.Value != 108 {
		t.Errorf("the value is %d, want 108", total.Value)
	}
}

func TestValueNeverFalls(t *testing.T) {
	total := Total{Value: 100, Sum: 50}
	total.RaiseTo(0)
	if total.Accept(60, true); total.Value != 100 {
		t.Errorf("the value is %d, want 100", total.Value)
	}
}

func TestOverflow(t *testing.T) {
	const most = 1<<64 - 1
	for _, total := range []Total{{Sum: most}, {Sum: most, Bound: 1}, {Sum: 6, Offset: most - 6}} {
		if total.Accept(5, false); !total.Overflowed() {
			t.Errorf("%+v has not overflowed", total)
		}
	}
	var largest Total
	if largest.Accept(most, false); largest.Overflowed() {
		t.Error("the largest sum counts as an overflow")
	}
}
