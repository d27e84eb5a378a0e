package exporter

import "github.com/rdmastatd/rdmastatd/counters"

// adapter adds the series of the adapter collector. What the kernel gives as 0 is
// unknown, and left out.
func (b *builder) adapter(a *counters.Adapter, l labels) {
	setKnown := func(m metricDesc, value float64, labels ...string) {
		if value > 0 {
			b.set(m, value, l, labels...)
		}
	}
	if len(a.PCIe) > 0 {
		link := a.PCIe[0]
		setKnown(pcieWidth, float64(link.Width))
		setKnown(pcieMaxWidth, float64(link.MaxWidth))
		setKnown(pcieSpeed, link.Speed*1e9)
		setKnown(pcieMaxSpeed, link.MaxSpeed*1e9)
	}
	for severity, count := range a.PCIeErrors.All() {
		b.set(pcieErrors, float64(count), l, "severity", severity)
	}
	for _, s := range a.Sensors {
		b.set(temperature, s.Celsius, l, "sensor", s.Label)
		setKnown(critical, s.Critical, "sensor", s.Label)
	}
	b.reporters(a.Reporters, l)
}

func (b *builder) reporters(reporters []counters.Reporter, l labels) {
	for _, r := range reporters {
		if b.content.Lean && r.Name != counters.FatalReporter {
			continue
		}
		b.set(healthOK, oneIf(r.Healthy), l, "reporter", r.Name)
		b.set(healthErrors, float64(r.Errors), l, "reporter", r.Name)
	}
}
