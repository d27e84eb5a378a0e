// Package top is the live table of rates.
package top

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/role"
	"github.com/rdmastatd/rdmastatd/internal/check/rules"
	"github.com/rdmastatd/rdmastatd/internal/diagnose"
	"github.com/rdmastatd/rdmastatd/internal/interval"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
)

// A Feed is where the table's snapshots come from.
type Feed struct {
	Read     func() (snapshot.Snapshot, error)
	Interval time.Duration
	// MaxOwners is the most owners to show on a port.
	MaxOwners int
	Expect    []rules.Expectation
}

// A frame is one refresh.
type frame struct {
	host string
	demo bool
	time time.Time
	rows []row
	// problem is a finding that is about no row.
	problem string
	err     error
}

// A row is one port, or a device whose ports could not be read.
type row struct {
	*diagnose.Port
	name, state string
	trouble     trouble
	// why says why the row stands out.
	why string
}

// A trouble is how much a row should stand out.
type trouble int

const (
	fine trouble = iota
	idle
	strained
	broken
)

// A meter turns successive snapshots into frames.
type meter struct {
	interval interval.Interval
	judge    rules.Judge
	// ports has the numbers of each registration's ports, for when it does not answer.
	ports map[uint64][]uint32
}

func newMeter(f Feed) *meter {
	return &meter{
		interval: interval.Interval{Owners: counters.OwnerLimits{Max: f.MaxOwners, Names: dynamicNames()}},
		judge:    rules.Judge{Criteria: rules.Criteria{Expect: f.Expect}},
	}
}

// frames reads at each interval until yield returns false.
func (f Feed) frames(yield func(frame) bool) {
	m := newMeter(f)
	tick := time.NewTicker(f.Interval)
	defer tick.Stop()
	for yield(m.next(f.Read())) {
		<-tick.C
	}
}

func (m *meter) next(s snapshot.Snapshot, err error) frame {
	if err != nil {
		return frame{time: time.Now(), err: err}
	}
	m.interval.Restart()
	now := m.interval.Add(s)
	m.judge.Observe(now)
	verdict := m.judge.Verdict(now, &m.interval)
	all := diagnose.Ports(now, &m.interval, verdict)

	f, rest, ports := frame{host: s.Hostname, demo: s.Demo, time: s.Time}, all, map[uint64][]uint32{}
	for i := range now.Devices {
		d := &now.Devices[i]
		registration := d.Reading.Device.Registration
		if len(d.Ports) == 0 {
			ports[registration] = m.ports[registration]
			f.rows = append(f.rows, silentRows(d, ports[registration])...)
		}
		for ; len(rest) > 0 && rest[0].Device == d; rest = rest[1:] {
			f.rows, ports[registration] = append(f.rows, newRow(rest[0], all)), append(ports[registration], rest[0].Now.Number)
		}
	}
	for _, finding := range verdict.Findings {
		if finding.Rule == rules.RuleDeviceGone {
			f.rows = append(f.rows, row{Port: emptyPort(&counters.Totals{}), name: finding.Device, state: "GONE", trouble: troubleOf(finding), why: finding.Reason})
		} else if finding.Device == "" || finding.Severity == rules.Fault && !slices.ContainsFunc(all, func(p *diagnose.Port) bool { return slices.Contains(p.Findings, finding) }) {
			f.problem = cmp.Or(f.problem, finding.Heading())
		}
	}
	m.ports = ports
	return f
}

func emptyPort(d *counters.Totals) *diagnose.Port {
	return &diagnose.Port{Device: d, Now: &counters.PortTotals{Port: &counters.Port{}}}
}

// silentRows keeps the rows of a device that does not answer.
func silentRows(d *counters.Totals, ports []uint32) (rows []row) {
	silent := row{Port: emptyPort(d), state: "HUNG", trouble: broken, why: d.Reading.Failure(counters.CollectHardware)}
	if silent.why != counters.NoAnswer {
		silent.state = "FAILED"
	}
	if len(ports) == 0 {
		ports = []uint32{0}
	}
	for _, port := range ports {
		silent.name = rules.Place(d.Reading.Device.Name, port)
		rows = append(rows, silent)
	}
	return rows
}

func troubleOf(f rules.Finding) trouble {
	if f.Severity == rules.Warning {
		return strained
	}
	return broken
}

func newRow(p *diagnose.Port, all []*diagnose.Port) row {
	r, link := row{Port: p, name: p.Name()}, p.Now.Link
	if link != nil {
		r.state = link.State.String()
	}
	if p.Now.Hardware.Error != "" {
		r.state = "FAILED"
	} else if p.Now.Hardware.Path == counters.SafeAfterMismatch {
		r.state = "LAYOUT"
	}
	// A counter that stays saturated or hidden would mark its row for ever.
	findings := slices.DeleteFunc(slices.Clone(p.Findings), func(f rules.Finding) bool {
		return f.Rule == rules.RuleSaturated || f.Rule == rules.RuleBaseline || p.Now.Hidden && f.Rule == rules.RuleUnreadable
	})
	slower := p.SlowerThanSiblings(all)
	switch {
	case len(findings) > 0 && findings[0].Severity != rules.Warning:
		r.trouble, r.why = broken, findings[0].Reason
	case len(p.Diagnoses) > 0:
		d := p.Diagnoses[0]
		r.trouble, r.why = strained, fmt.Sprintf("likely the %s: %s. %s", d.Cause, d.Evidence[0], d.Action)
	case len(findings) > 0 && findings[0].Rule == rules.RuleRise:
		r.trouble = strained // the note lists what rose
	case len(findings) > 0:
		r.trouble, r.why = strained, findings[0].Reason
	case slower != "":
		r.trouble, r.why = strained, "it "+slower
	case link != nil && !link.IsActive() && p.Now.Role == role.Uplink && !link.Lent:
		r.trouble, r.why = strained, "it has not been active since top began"
	case link != nil && !link.IsActive():
		r.trouble = idle
	}
	return r
}
