package rules

import (
	"fmt"
	"slices"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
)

const saveFirmwareDump = "Save the output of devlink health dump show and the kernel log. If it happens again, update the firmware or replace the card."

// judgeAdapter judges the card behind a device.
func (ev *evaluation) judgeAdapter(r *counters.Reading) {
	ev.judgePCIe(r)
	for _, s := range r.Adapter.Sensors {
		if s.Critical > 0 && s.Celsius >= s.Critical {
			ev.addToDevice(r, Finding{Severity: Fault, Rule: RuleTemperature, End: catalog.Host,
				Reason:  fmt.Sprintf("%s is at %g C; its critical temperature is %g C", s.Label, s.Celsius, s.Critical),
				Meaning: "The card or its transceiver may shut down.", Remedy: "Check the node's fans and air flow."})
		}
	}
	if hasCrashed(r.Adapter.Reporters) {
		ev.addToDevice(r, stillCrashed)
	}
}

// judgeOtherFunctions judges the cards that are lent, or have lost their device.
func (ev *evaluation) judgeOtherFunctions() {
	for _, f := range ev.now.OtherFunctions {
		if hasCrashed(f.Reporters) {
			ev.addToFunction(f.Address, stillCrashed)
		}
	}
}

var stillCrashed = Finding{Severity: Fault, Rule: RuleFirmware, Reason: "the firmware crashed and has not recovered", End: catalog.Host,
	Meaning: "devlink's fw_fatal reporter is in error.", Remedy: "Reset the card or reboot. " + saveFirmwareDump}

func hasCrashed(reporters []counters.Reporter) bool {
	return slices.ContainsFunc(reporters, func(r counters.Reporter) bool { return r.Name == counters.FatalReporter && !r.Healthy })
}

// A PCIe is the speed and width of a link.
type PCIe struct {
	// Speed is in gigatransfers a second.
	Speed float64
	Width int
}

func (p PCIe) String() string { return fmt.Sprintf("%gx%d", p.Speed, p.Width) }

// gigabits is what the link carries each way, less its line code.
func (p PCIe) gigabits() float64 {
	if p.Speed <= 5 {
		return p.Speed * float64(p.Width) * 8 / 10
	}
	return p.Speed * float64(p.Width) * 128 / 130
}

// weakestLink returns the slowest link between a card and the processor, or the
// zero value if none is known.
func weakestLink(r *counters.Reading) (weakest PCIe) {
	for _, link := range r.Adapter.PCIe {
		if now := (PCIe{link.Speed, link.Width}); now.gigabits() > 0 && (weakest == PCIe{} || now.gigabits() < weakest.gigabits()) {
			weakest = now
		}
	}
	return weakest
}

// supported returns what both ends of a link support. A value that is unknown
// cannot make the link look degraded. With no upper end, as in many guests, only
// the width is compared: the speed may be the host's limit.
func supported(link counters.PCIeLink) PCIe {
	if link.NoPeer {
		return PCIe{link.Speed, link.MaxWidth}
	}
	return PCIe{min(link.MaxSpeed, link.PeerSpeed), min(link.MaxWidth, link.PeerWidth)}
}

func (ev *evaluation) judgePCIe(r *counters.Reading) {
	var rate float64
	for _, u := range ev.uplinks {
		if u.reading != r {
			continue
		}
		if slices.ContainsFunc(ev.Expect, func(e Expectation) bool { return e.PCIe.Width > 0 && e.fits(u.known) && e.shortfall(u).isMet() }) {
			return
		}
		if rate = max(rate, gigabits(u.known.BytesPerSecond)); u.port.Link != nil {
			rate = max(rate, gigabits(u.port.Link.BytesPerSecond))
		}
	}
	var worst *Finding
	for _, link := range r.Adapter.PCIe {
		now, want := PCIe{link.Speed, link.Width}, supported(link)
		if narrow, slow := now.Width > 0 && now.Width < want.Width, now.Speed > 0 && now.Speed < want.Speed; !narrow && !slow {
			continue
		}
		f := Finding{Severity: Warning, Rule: RulePCIe, End: catalog.Host,
			Reason: fmt.Sprintf("PCIe link at %g GT/s x%d, not %g GT/s x%d", now.Speed, now.Width, max(want.Speed, now.Speed), max(want.Width, now.Width)),
			Detail: fmt.Sprintf("The link above %s carries %.0f Gb/s.", link.Address, now.gigabits()),
			Remedy: "Reseat the card and its riser. If the slot is wired that way, add pcie= to an expectation."}
		if now.gigabits() > 0 && now.gigabits() < rate {
			f.Severity, f.Meaning = Fault, fmt.Sprintf("That is less than the port's %g Gb/s.", rate)
		}
		if worst == nil || worst.Severity == Warning && f.Severity == Fault {
			worst = &f
		}
	}
	if worst != nil {
		ev.addToDevice(r, *worst)
	}
}
