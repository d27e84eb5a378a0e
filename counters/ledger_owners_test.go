package counters

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rdmastatd/rdmastatd/rdmanl"
)

func job(at time.Duration, id int) *Reading {
	r := quiet(values())
	if id >= 0 {
		c := dynamic(4, uint32(id+1), 1)
		c.Owner = Owner{Kind: "slurm", Name: fmt.Sprint(id)}
		r = quiet(values(uint64(id+1)), c)
	}
	r.Time = time.Unix(0, 0).Add(at)
	return r
}

func TestOwnersLingerAndGo(t *testing.T) {
	l := Ledger{Owners: OwnerLimits{Names: []string{writes}, Max: 2}}
	l.Apply(job(0, 0))
	equal(t, "owners", l.Apply(job(OwnerLinger, -1)).Ports[0].Owners,
		[]OwnerSum{{Owner{Kind: "slurm", Name: "0"}, Values{[]string{writes}, Numbers{1}}}})
	equal(t, "owners later", l.Apply(job(OwnerLinger+time.Second, -1)).Ports[0].Owners, nil)
}

func TestFinishedOwnersGiveWay(t *testing.T) {
	l := Ledger{Owners: OwnerLimits{Names: []string{writes}, Max: 2}}
	// Each letter is a running job, whose one counter has counted 1.
	for i, step := range []struct{ running, want string }{
		{"a", "a=1"},
		{"b", "a=1 b=1"},
		{"c", "b=1 c=1"},
		{"ab", "b=2 a=1"}, // b is back, and keeps its place though a comes first
		{"abd", "b=2 a=1 other=1"},
		{"bd", "b=2 other=1 d=0"},
		{"b", "b=2 other=1 d=0"},
		{"", "b=2 other=1 d=0"},
		{"e", "b=2 other=1 e=1"}, // d finished before b
	} {
		var dump []Dynamic
		for _, name := range step.running {
			c := dynamic(uint32(name), uint32(name), 1)
			c.Owner = Owner{Kind: "slurm", Name: string(name)}
			dump = append(dump, c)
		}
		r := quiet(values(100), dump...)
		r.Time = time.Unix(int64(i), 0)
		equal(t, "owners while "+step.running+" run", describeOwners(l.Apply(r).Ports[0].Owners), step.want)
	}
}

func TestWhoseSumACounterJoins(t *testing.T) {
	job := Owner{Kind: "slurm", Name: "7"}
	owned := func(value uint64) Dynamic {
		c := dynamic(4, 1, value)
		c.Owner = job
		return c
	}
	byType := func(r *Reading) *Reading {
		r.Ports[0].Hardware.Mask = rdmanl.ByType
		return r
	}
	for name, c := range map[string]struct {
		readings []*Reading
		max      int
		want     string
	}{
		"no sums by owner are wanted":     {[]*Reading{quiet(values(5), owned(5))}, 0, ""},
		"its thread ends":                 {[]*Reading{quiet(values(5), owned(5)), quiet(values(7), dynamic(4, 0, 7))}, 1, "7=7"},
		"its thread is found late":        {[]*Reading{quiet(values(5), dynamic(4, 1, 5)), quiet(values(7), owned(7))}, 2, "unknown=5 7=2"},
		"it is shared by all of one type": {[]*Reading{byType(quiet(values(5), dynamic(4, 0, 5)))}, 1, ""},
		"it has an owner in another mode": {[]*Reading{byType(quiet(values(5), owned(5)))}, 1, "7=5"},
	} {
		l := Ledger{Owners: OwnerLimits{Names: []string{writes}, Max: c.max}}
		var got Totals
		for _, r := range c.readings {
			got = l.Apply(r)
		}
		equal(t, name, describeOwners(got.Ports[0].Owners), c.want)
	}
}

func describeOwners(sums []OwnerSum) string {
	var words []string
	for _, sum := range sums {
		words = append(words, fmt.Sprintf("%s=%d", sum.Owner.Name, sum.Numbers[0]))
	}
	return strings.Join(words, " ")
}

func TestOwnersAreTurnedOff(t *testing.T) {
	l := Ledger{Owners: OwnerLimits{Names: []string{writes}, Max: 2}}
	l.Apply(quiet(values(5), dynamic(4, 1, 5)))
	l.Owners = OwnerLimits{}
	l.Apply(dumpAlone(dynamic(4, 1, 1)))
	equal(t, "the owner of a pending wrap", l.ports[1].PendingWraps[0].Owner, Owner{})
	equal(t, "owners", l.Apply(quiet(values(6), dynamic(4, 1, 1))).Ports[0].Owners, nil)
}

func TestHoldersAreCapped(t *testing.T) {
	a, b := Owner{Name: "a"}, Owner{Name: "b"}
	for limit, want := range [][]Owner{nil, {a, OtherOwner}, {a, b}} {
		l := Ledger{Owners: OwnerLimits{Max: limit}}
		equal(t, "holders", l.Apply(&Reading{Holders: []Owner{a, b}}).Holders, want)
	}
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
