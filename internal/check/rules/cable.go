package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/interval"
)

// A Cable names the link to test.
type Cable struct {
	// Device is a name or a PCI address. Port is 0 for all of its uplinks.
	Device string
	Port   uint32
}

// ParseCable parses DEVICE[/PORT].
func ParseCable(s string) (*Cable, error) {
	device, port, hasPort := strings.Cut(s, "/")
	number, err := strconv.ParseUint(port, 10, 32)
	if device == "" || hasPort && (err != nil || number == 0) {
		return nil, fmt.Errorf("%q is not a device or port, such as mlx5_0 or mlx5_0/1", s)
	}
	return &Cable{device, uint32(number)}, nil
}

func (c *Cable) String() string { return Place(c.Device, c.Port) }

// IsOn reports whether the cable is one of a device's.
func (c *Cable) IsOn(d counters.Device) bool { return d.Name == c.Device || d.Address == c.Device }

// IsOnPort reports whether the cable can be on the port of its device that has this number.
func (c *Cable) IsOnPort(number uint32) bool { return c.Port == 0 || c.Port == number }

// IsIn reports whether a host has the cable, or has a device that may.
func (c *Cable) IsIn(host counters.Report) bool {
	return slices.ContainsFunc(new(Memory).uplinksOf(host), c.names)
}

func (c *Cable) names(u *uplink) bool {
	return c.IsOn(u.device()) && (u.port.Number == 0 || c.IsOnPort(u.port.Number))
}

// A CableTest is what a link carried while it was tested.
type CableTest struct {
	Device   string  `json:"device"`
	Port     uint32  `json:"port"`
	Seconds  float64 `json:"seconds"`
	Sent     *uint64 `json:"sent_bytes,omitempty,string"`
	Received *uint64 `json:"received_bytes,omitempty,string"`
	// BitErrorRate is an estimate of the rate before FEC: the corrected bits over
	// all that the line rate carries in that time.
	BitErrorRate *float64 `json:"bit_error_rate,omitempty"`
}

func isCableError(e catalog.Entry) bool { return e.End == catalog.Link && e.Class.IsError() }

// judgeCables adds what a cable's test asks for beyond the rises of its errors.
func (ev *evaluation) judgeCables(since *interval.Interval) {
	if ev.Cable == nil {
		return
	}
	for _, u := range ev.uplinks {
		if link := u.port.Link; link != nil && !link.IsActive() {
			ev.addToPort(u, Finding{Severity: Fault, Rule: RuleCable, Reason: fmt.Sprintf("the port is %v", link.State),
				End: catalog.Link, Remedy: remedyFor(link.State)})
		} else if link != nil {
			ev.judgeCableRate(u)
		}
		p := since.Port(u.device(), u.port.Number)
		if p == nil || u.device().Role == counters.Virtual || !slices.ContainsFunc(p.Changes, func(c counters.Change) bool {
			// On RoCE, counters/ has none of the errors of the wire.
			return isCableError(c.Entry) && c.Entry.Class != catalog.Flap && (c.Netdev != "" || u.known.Layer != counters.Ethernet)
		}) {
			ev.addToPort(u, Finding{Severity: Unknown, Rule: RuleCable, Reason: "the cable's error counters could not be compared",
				Remedy: "Test on the host's physical function, with the port and ethtool collectors on and a baseline of this load of the driver."})
		}
		if p != nil {
			ev.verdict.Cables = append(ev.verdict.Cables, measureCable(u, p))
		}
	}
}

// cableRates returns the rates that the expectations allow a cable under test.
// Without any, the rule against a slower port holds it to the baseline's.
func (ev *evaluation) cableRates(u *uplink) (rates []float64) {
	for _, e := range ev.Expect {
		if ev.Cable != nil && e.Gigabits > 0 && e.fits(u.known) {
			rates = append(rates, e.Gigabits)
		}
	}
	return rates
}

func (ev *evaluation) judgeCableRate(u *uplink) {
	rates := ev.cableRates(u)
	if rate := gigabits(u.port.Link.BytesPerSecond); len(rates) > 0 && !slices.Contains(rates, rate) {
		f := Finding{Severity: Fault, Rule: RuleCable, End: catalog.Link, Remedy: catalog.Carrier.Remedy,
			Reason: fmt.Sprintf("%s; expected %g Gb/sec", cmp.Or(u.port.Link.Speed, "rate unknown"), slices.Max(rates))}
		if rate == 0 {
			f.Severity = Unknown
		}
		ev.addToPort(u, f)
	}
}

func measureCable(u *uplink, p *interval.Port) CableTest {
	test := CableTest{Device: u.device().Name, Port: u.port.Number, Seconds: p.Duration.Seconds()}
	test.Sent, test.Received = p.Traffic()
	link := u.port.Link
	for _, c := range p.Changes {
		if c.Name == catalog.CorrectedBits && link != nil && link.BytesPerSecond > 0 && test.Seconds > 0 {
			if test.BitErrorRate == nil {
				test.BitErrorRate = new(0.0)
			}
			*test.BitErrorRate += float64(c.Rise) / (8 * link.BytesPerSecond * test.Seconds)
		}
	}
	return test
}
