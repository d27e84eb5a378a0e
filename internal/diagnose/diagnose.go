// Package diagnose says whether anything held a port back during an interval, and
// what most likely did. It is pure, and serves report and top alike.
package diagnose

import (
	"fmt"
	"slices"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/counters/role"
	"github.com/rdmastatd/rdmastatd/internal/check/rules"
	"github.com/rdmastatd/rdmastatd/internal/interval"
)

// A Measure is a number that may not be known.
type Measure struct {
	Value float64
	Known bool
}

// Add adds to the number, which makes it known.
func (m *Measure) Add(value float64) { m.Value, m.Known = m.Value+value, true }

// Per returns the number divided by another, if that is above 0.
func (m Measure) Per(divisor float64) Measure {
	if divisor <= 0 {
		return Measure{}
	}
	return Measure{m.Value / divisor, m.Known}
}

// Max returns the greater of two numbers, if either is known.
func (m Measure) Max(other Measure) Measure {
	return Measure{max(m.Value, other.Value), m.Known || other.Known}
}

// Format returns the number as text, or "-" if it is not known.
func (m Measure) Format(format func(float64) string) string {
	if !m.Known {
		return "-"
	}
	return format(m.Value)
}

// A Port is what happened on one port.
type Port struct {
	// Device and Now are as they were read last.
	Device *counters.Totals
	Now    *counters.PortTotals
	// Interval is nil if the port has been read only once.
	Interval *interval.Port
	Seconds  float64

	// Sent and Received are in bytes.
	Sent, Received Measure
	// RxPause is the share of the time for which the switch paused the port, and
	// TxPause that for which the port paused the switch. Each is that of the most
	// paused priority.
	RxPause, TxPause Measure
	// These count events. Loss is a part of Errors.
	Congestion, Loss, Errors Measure

	// Findings are the verdict's on this port or on its whole device.
	Findings  []rules.Finding
	Diagnoses []Diagnosis

	packets float64
}

// A Diagnosis is a likely cause, with what points to it.
type Diagnosis struct {
	Cause    Cause    `json:"cause"`
	Evidence []string `json:"evidence"`
	Action   string   `json:"action"`
}

// Ports diagnoses each uplink and virtual function of a host's last read.
func Ports(now counters.Report, since *interval.Interval, verdict rules.Verdict) (ports []*Port) {
	for i := range now.Devices {
		d := &now.Devices[i]
		for j := range d.Ports {
			p := &Port{Device: d, Now: &d.Ports[j], Interval: since.Port(d.Reading.Device, d.Ports[j].Number)}
			if p.Now.Role == role.Representor || p.Now.Role == role.Plane {
				continue
			}
			for _, f := range verdict.Findings {
				if f.Device == d.Reading.Device.Name && (f.Port == 0 || f.Port == p.Now.Number) {
					p.Findings = append(p.Findings, f)
				}
			}
			p.measure()
			p.diagnose()
			ports = append(ports, p)
		}
	}
	return ports
}

// Name returns the port's name, as mlx5_0/1.
func (p *Port) Name() string { return rules.Place(p.Device.Reading.Device.Name, p.Now.Number) }

// Changes returns how each counter moved.
func (p *Port) Changes() []counters.Change {
	if p.Interval == nil {
		return nil
	}
	return p.Interval.Changes
}

// LineRate returns the port's rate in bytes a second, or 0.
func (p *Port) LineRate() float64 {
	if p.Now.Link == nil {
		return 0
	}
	return p.Now.Link.BytesPerSecond
}

// Utilization returns the busier direction's share of the line rate.
func (p *Port) Utilization() Measure { return p.Sent.Max(p.Received).Per(p.LineRate() * p.Seconds) }

// IsBlindToWaits reports whether InfiniBand's only counter of congestion is saturated.
func (p *Port) IsBlindToWaits() bool {
	waits, _ := p.Now.Files.Get(catalog.XmitWait)
	return catalog.Saturated(catalog.XmitWait, waits, p.Now.Files.Names)
}

func (p *Port) measure() {
	if p.Interval == nil || p.Interval.Duration <= 0 {
		return
	}
	p.Seconds = p.Interval.Duration.Seconds()
	for _, c := range p.Changes() {
		rise := float64(c.Rise)
		switch class := c.Entry.Class; {
		case c.Name == catalog.XmitData:
			p.Sent.Add(rise * catalog.WordSize)
		case c.Name == catalog.RcvData:
			p.Received.Add(rise * catalog.WordSize)
		case c.Name == "port_xmit_packets" || c.Name == "port_rcv_packets":
			p.packets = max(p.packets, rise)
		case class.IsError():
			if p.Errors.Add(rise); slices.Contains(lossCounters, c.Name) {
				p.Loss.Add(rise)
			}
		case class == catalog.Congestion:
			p.Congestion.Add(rise)
		case class == catalog.PauseTime && c.Name[0] == 'r':
			p.RxPause = p.RxPause.Max(Measure{min(rise/1e6/p.Seconds, 1), true})
		case class == catalog.PauseTime:
			p.TxPause = p.TxPause.Max(Measure{min(rise/1e6/p.Seconds, 1), true})
		}
	}
	p.packets = max(p.packets, p.Sent.Max(p.Received).Value/maxPacket)
	if p.Congestion.Value == 0 && p.IsBlindToWaits() {
		p.Congestion = Measure{}
	}
}

// causeOfRule has the findings that hold a port back by themselves.
var causeOfRule = map[rules.Rule]Cause{
	rules.RulePortDown: Cable, rules.RulePortSlower: Cable, rules.RuleBondMemberDown: Cable,
	rules.RulePCIe: Host, rules.RuleTemperature: Host, rules.RuleFirmware: Host,
}

// CauseOf returns the cause that a finding is evidence of, or "".
func CauseOf(f rules.Finding) Cause {
	if f.Severity != rules.Fault {
		return ""
	}
	if f.Counter == catalog.CarrierDown { // the only count of a guest's flaps
		return Cable
	}
	return causeOfRule[f.Rule]
}

func (p *Port) diagnose() {
	for _, cause := range causes {
		var evidence []string
		for _, f := range p.Findings {
			if CauseOf(f) == cause {
				evidence = append(evidence, f.Reason)
			}
		}
		if cause == Fabric && p.RxPause.Value >= maxPause {
			evidence = append(evidence, fmt.Sprintf("the switch paused the port %.0f%% of the time", 100*p.RxPause.Value))
		}
		if cause == Host && p.TxPause.Value >= maxPause {
			evidence = append(evidence, fmt.Sprintf("the port paused the switch %.0f%% of the time", 100*p.TxPause.Value))
		}
		for _, s := range signs {
			if s.cause == cause && !slices.ContainsFunc(s.explainedBy, p.has) {
				evidence = append(evidence, p.evidenceOf(s)...)
			}
		}
		if evidence != nil {
			p.Diagnoses = append(p.Diagnoses, Diagnosis{cause, evidence, cause.action(p.Name())})
		}
	}
}

func (p *Port) has(cause Cause) bool {
	return slices.ContainsFunc(p.Diagnoses, func(d Diagnosis) bool { return d.Cause == cause })
}

func (p *Port) evidenceOf(s sign) (evidence []string) {
	if s.limit.unlessFull && p.Utilization().Value >= fullLink {
		return nil
	}
	least := max(s.limit.perSecond*p.Seconds, s.limit.perPacket*p.packets)
	for _, c := range p.Changes() {
		if c.Rise > 0 && float64(c.Rise) >= least && slices.Contains(s.counters, c.Entry.Name) {
			evidence = append(evidence, fmt.Sprintf("%s rose by %d", c.Name, c.Rise))
		}
	}
	return evidence
}
