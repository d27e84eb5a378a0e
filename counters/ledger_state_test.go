package counters

import (
	"cmp"
	"testing"
)

// A sum that is accepted must be saved even if the value had already passed it.
func TestWhatMustBeSaved(t *testing.T) {
	var l Ledger
	for i, step := range []struct {
		reading *Reading
		unsaved bool
	}{
		{unbound(0), true}, {unbound(maxUnsavedGain - 1), false}, {unbound(maxUnsavedGain), true},
		{quiet(values(maxUnsavedGain + 1)), true}, {quiet(values(maxUnsavedGain + 1)), false}, {quiet(values(maxUnsavedGain + 2)), true},
		{during([]Dynamic{dynamic(4, 0)}, 1e9, dynamic(4, 0, 3e9)), true},
		{quiet(values(3e9), dynamic(4, 0, 3e9)), true},
		{hiding(3e9), true}, {quiet(values(3e9)), true}, {quiet(values(3e9)), false}, {unbound(3e9), true},
		{withoutMode(quiet(values(3e9, 0, 5))), false}, {withoutMode(quiet(values(3e9, 0, 1))), true}, // a wide name is cleared
		{afterMismatch(withoutMode(quiet(values(3e9, 0, 1)))), true}, {dumpAlone(), false},
	} {
		if l.Apply(step.reading); l.Unsaved() != step.unsaved {
			t.Errorf("step %d: Unsaved is %v", i, l.Unsaved())
		}
		if step.unsaved {
			_, _ = l.Save()
		}
	}
}

func TestIdleCountersNeedNoSaving(t *testing.T) {
	const thread = 7
	unreadable := dumpAlone()
	unreadable.Ports[0].Hardware.Dumps[0].Unreadable = []uint32{4}
	for name, next := range map[string]*Reading{
		"gains":                 dumpAlone(dynamic(4, thread, 6)),
		"is replaced":           dumpAlone(dynamic(4, thread+1, 5)),
		"loses its thread":      dumpAlone(dynamic(4, 0, 5)),
		"is too big to be sent": unreadable,
		"ends":                  dumpAlone(),
	} {
		l := new(Ledger)
		l.Apply(quiet(values(5), dynamic(4, thread, 5)))
		l = restarted(t, l)
		l.Apply(quiet(values(5), dynamic(4, thread, 5)))
		equal(t, "unsaved while the counter is idle", l.Unsaved(), false)
		l.Apply(next)
		equal(t, "unsaved after it "+name, l.Unsaved(), true)
	}
}

func TestRestoreRefusesWhatItCannotUse(t *testing.T) {
	for _, saved := range []string{`{"1":null}`, `{"1":{"live":[null]}}`, `{"1":{"sums":[null]}}`, `{"1":{"owners":[null]}}`,
		`{"1":{"claims":[{"slot":3}]}}`, `{"1":{"claims":[{"slot":-1}]}}`, `{"1":{"version":3}}`, `[`} {
		if err := new(Ledger).Restore([]byte(saved)); err == nil {
			t.Errorf("%s was restored", saved)
		}
	}
}

// restarted returns a Ledger with the saved state of another.
func restarted(t *testing.T, l *Ledger) *Ledger {
	t.Helper()
	next := &Ledger{Owners: l.Owners}
	saved, err := l.Save()
	if err = cmp.Or(err, next.Restore(saved)); err != nil {
		t.Fatal(err)
	}
	return next
}

func TestRestartKeepsAPendingWrap(t *testing.T) {
	l := new(Ledger)
	l.Apply(quiet(values(4e9), dynamic(4, 0, 4e9)))
	l.Apply(dumpAlone(dynamic(4, 0, 5)))
	equal(t, "sum", restarted(t, l).Apply(quiet(values(5), dynamic(4, 0, 5))).Ports[0].Sums[0].Numbers[0], wrap+5)
}

func TestRestartKeepsThatThePortCouldHaveCounters(t *testing.T) {
	l := new(Ledger)
	l.Apply(quiet(values(3e9)))
	equal(t, "total", restarted(t, l).Apply(unbound(3e9 - 1)).Ports[0].Counters.Numbers[0], 3e9)
}

func TestZerosOfAnIdleCounterAreNotSaved(t *testing.T) {
	var l Ledger
	l.Apply(quiet(values(5), dynamic(4, 0, 5)))
	equal(t, "values", l.ports[1].Live[0].Values, Numbers{5})
}

func TestRestartLeavesNothingToSave(t *testing.T) {
	l := new(Ledger)
	l.Apply(unbound(5))
	l = restarted(t, l)
	l.Apply(unbound(5))
	equal(t, "unsaved", l.Unsaved(), false)
}

func TestReaderGoesOnWhereTheLedgerLeftOff(t *testing.T) {
	var l *Ledger
	equal(t, "ports without a Ledger", len(l.resumptions()), 0)
	l = new(Ledger)
	l.Apply(afterMismatch(quiet(values(9, 8), dynamic(4, 0))))
	got := restarted(t, l).resumptions()[1]
	equal(t, "ids", got.ids, []uint32{4})
	equal(t, "sums", got.sums, map[string]uint64{writes: 9, seqErr: 8, cnpSent: 0})
	equal(t, "mismatched", got.mismatched, true)
}

// Release 0.1.0 saved this port while the kernel counted a released counter twice.
func TestStateOfTheFirstRelease(t *testing.T) {
	const saved = `{"1":{"totals":[{"name":"rx_write_requests","kind":"q","value":"4000000000","raw":"8000000000","summed":true}],
		"live":[{"id":4,"qp_type":"RC","values":[]},{"id":5,"qp_type":"RC","values":[]}]}}`
	for name, c := range map[string]struct {
		next  *Reading
		total uint64
	}{
		"the sum is right again":                                    {unbound(4e9 + 1), 4e9 + 1},
		"it falls by too little for a wrap":                         {unbound(4e9 - 1), 4e9},
		"the counters gain more than a wrap, and the default wraps": {quiet(values(11e9-wrap), dynamic(4, 0, 3e9), dynamic(5, 0, 3e9)), 11e9},
	} {
		l := new(Ledger)
		if err := l.Restore([]byte(saved)); err != nil {
			t.Fatal(err)
		}
		equal(t, "version", l.ports[1].Version, ledgerVersion)
		equal(t, name, l.Apply(c.next).Ports[0].Counters.Numbers[0], c.total)
	}
}
