package rules

import (
	"fmt"
	"testing"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/role"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// The tables in findings_test.go follow docs/check.md, and the scripts in cmd/rdmastatd/testdata
// test the rules through the command.
// These are the cases that a snapshot of a simple host cannot make.

func host(addresses ...string) (report counters.Report) {
	for i, address := range addresses {
		report.Devices = append(report.Devices, new(counters.Ledger).Apply(&counters.Reading{
			Device: counters.Device{Name: "at-" + address, Address: address, Registration: uint64(i)},
			Ports:  []counters.Port{{Number: 1, Role: role.Uplink, Link: &counters.Link{State: rdmanl.PortActive, BytesPerSecond: 50e9}}},
		}))
	}
	return report
}

func findings(reports ...counters.Report) string {
	var j Judge
	for _, r := range reports {
		j.Observe(r)
	}
	var found []string
	for _, f := range j.Verdict(reports[len(reports)-1], nil).Findings {
		found = append(found, fmt.Sprint(f.Severity, " ", f.Rule, " ", f.Device))
	}
	return fmt.Sprint(found)
}

func TestWhatIsGone(t *testing.T) {
	for status, want := range map[counters.FunctionStatus]string{
		counters.Lent: "[]", counters.OtherDriver: "[]", counters.Excluded: "[]", counters.NoDevice: "[fault device-gone at-b]",
	} {
		now := host("a")
		now.OtherFunctions = []counters.Function{{Address: "b", Status: status}}
		if got := findings(host("a", "b"), now); got != want {
			t.Errorf("a function that is %s gives %s, want %s", status, got, want)
		}
	}
}

func TestACardWithAnUnusedPortGoes(t *testing.T) {
	before := host("a", "b")
	card := &before.Devices[1]
	card.Ports = append(card.Ports, counters.PortTotals{Port: &counters.Port{Number: 2, Role: role.Uplink, Link: card.Ports[0].Link}})
	card.Ports[0].Link = &counters.Link{State: rdmanl.PortDown}
	if got := findings(before, host("a")); got != "[fault device-gone at-b]" {
		t.Errorf("the findings are %s", got)
	}
	card.Ports = card.Ports[:1]
	if got := findings(before, host("a")); got != "[warning device-gone at-b]" {
		t.Errorf("a card that never had a link gives %s", got)
	}
}

func TestABondThatLosesAFunction(t *testing.T) {
	bond := host("a")
	link := bond.Devices[0].Ports[0].Link
	link.BytesPerSecond, link.Members = 100e9, []counters.BondMember{{Address: "a", Up: true}, {Address: "b", Up: true}}
	if got := findings(bond, host("a", "b")); got != "[]" {
		t.Errorf("a bond that was taken apart gives %s", got)
	}
	if got := findings(bond, host("a")); got != "[fault device-gone at-a]" {
		t.Errorf("a bond whose second function went gives %s", got)
	}
}

func TestACrashWhileLent(t *testing.T) {
	now := host("a")
	now.OtherFunctions = []counters.Function{{Address: "b", Status: counters.Lent, Reporters: []counters.Reporter{{Name: counters.FatalReporter}}}}
	if got := findings(host("a", "b"), now); got != "[fault firmware at-b]" {
		t.Errorf("the findings are %s", got)
	}
}

func TestALinkAboveTheCard(t *testing.T) {
	now := host("a")
	now.Devices[0].Reading.Adapter.PCIe = []counters.PCIeLink{
		{Speed: 16, MaxSpeed: 32, PeerSpeed: 16, Width: 16, MaxWidth: 16, PeerWidth: 16}, // as fast as its slot
		{Speed: 32, MaxSpeed: 32, PeerSpeed: 32, Width: 16, MaxWidth: 16, PeerWidth: 16},
	}
	if got := findings(now); got != "[]" {
		t.Errorf("links at what their ends support give %s", got)
	}
	now.Devices[0].Reading.Adapter.PCIe[1].Width = 8
	if got := findings(now); got != "[fault pcie at-a]" {
		t.Errorf("a narrow link above the switch gives %s", got)
	}
}

func TestSettingTheClockBackDoesNotLengthenAHold(t *testing.T) {
	var m Judge
	start := time.Unix(1e9, 0)
	m.Hold(&Verdict{Findings: []Finding{{Severity: Fault, Event: true}}}, start, time.Hour)
	var held []int
	for _, at := range []time.Duration{-24 * time.Hour, -23*time.Hour - time.Minute, -23 * time.Hour} {
		var v Verdict
		m.Hold(&v, start.Add(at), 0)
		held = append(held, len(v.Findings))
	}
	if fmt.Sprint(held) != "[1 1 0]" {
		t.Errorf("the held faults are %v", held)
	}
}
