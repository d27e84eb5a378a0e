package exporter

import (
	"runtime"
	"slices"
	"strconv"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/counters/role"
	"github.com/rdmastatd/rdmastatd/internal/memo"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// Content chooses the series of a scrape. The zero value exports everything that
// was read.
type Content struct {
	// Version is the version label of rdmastatd_build_info.
	Version string
	// Demo adds rdmastatd_demo, which says that the values come from a recording.
	Demo bool
	// NoOptional leaves out the optional counters, and NoSums the sums by QP type.
	NoOptional, NoSums bool
	// Lean keeps only the series that the shipped alerts and the dashboard's fleet row
	// need. With [counters.Options.Lean], the others are not read either.
	Lean bool
}

// A builder turns a Report into metric families, for the server and the
// Collector alike. It is not safe for concurrent use.
type builder struct {
	exposition
	content Content
	// report is the one that is being built.
	report *counters.Report
	// mappings and ethtoolMappings cache which metric each counter is exported as.
	mappings        memo.Cache[listMapping]
	ethtoolMappings map[string]mapping
}

func newBuilder(content Content) *builder {
	content.NoOptional, content.NoSums = content.NoOptional || content.Lean, content.NoSums || content.Lean
	return &builder{content: content, ethtoolMappings: map[string]mapping{}}
}

// build returns the report's families, sorted by name. The next call overwrites
// them.
func (b *builder) build(report counters.Report, now time.Time) []*dto.MetricFamily {
	b.reset()
	b.report = &report
	defer func() { b.report = nil }()
	b.set(buildInfo, 1, nil, "version", b.content.Version, "goversion", runtime.Version())
	if b.content.Demo {
		b.set(demoInfo, 1, nil)
	}
	b.set(devices, float64(len(report.Devices)), nil)
	if report.NetnsMode != "" {
		b.set(netnsMode, 1, nil, "mode", report.NetnsMode)
	}
	for i := range report.Devices {
		if !report.Devices[i].Reading.PassedOver {
			b.device(&report.Devices[i], now)
		}
	}
	// A crash removes the device, and the count of crashes must outlive it.
	for _, f := range report.OtherFunctions {
		if f.Name != "" && report.Wants(counters.CollectAdapter) && !slices.ContainsFunc(report.Devices, func(t counters.Totals) bool { return t.Reading.Device.Name == f.Name }) {
			b.reporters(f.Reporters, b.with(nil, "device", f.Name))
		}
	}
	exported := map[counters.Finding]bool{}
	for _, f := range report.Findings {
		f.Reason = "" // which is no label, so two findings can be one series
		if exported[f] {
			continue
		}
		exported[f] = true
		port := ""
		if f.Port > 0 {
			port = strconv.Itoa(int(f.Port))
		}
		b.set(finding, 1, nil, "device", f.Device, "port", port, "rule", f.Rule, "severity", f.Severity)
	}
	return b.families()
}

// set adds a series to a metric with a fixed name.
func (b *builder) set(m metricDesc, value float64, base labels, more ...string) {
	if !b.content.Lean || slices.Contains(leanMetrics, m.name) {
		b.add(b.family(m.name, m.help), b.with(base, more...), value)
	}
}

func (b *builder) device(t *counters.Totals, now time.Time) {
	d := t.Reading.Device
	l := b.with(nil, "device", d.Name)
	b.set(readAge, now.Sub(t.Reading.Time).Round(time.Millisecond).Seconds(), l)
	for _, r := range t.Results {
		if !b.report.Wants(r.Collector) {
			continue
		}
		collector := b.with(l, "collector", string(r.Collector))
		b.set(collectorSuccess, oneIf(r.Error == ""), collector)
		if r.Duration > 0 || r.Error == "" {
			b.set(collectorDuration, float64(r.Duration.Microseconds())/1e6, collector)
		}
	}
	if d.NodeGUID != "" {
		b.set(deviceInfo, 1, l, "driver", d.Driver, "pci_addr", d.Address, "firmware", d.Firmware, "node_guid", d.NodeGUID, "board_id", d.BoardID)
		b.set(deviceRole, 1, l, "role", string(d.Role))
	}
	if b.report.Wants(counters.CollectResources) {
		for resource, count := range t.Reading.Resources.All() {
			b.set(resources, float64(count), l, "resource", resource)
		}
	}
	if b.report.Wants(counters.CollectOwners) {
		for _, o := range t.Holders {
			b.set(ownerInfo, 1, l, "owner_kind", string(o.Kind), "owner", o.Name, "uid", o.UID)
		}
	}
	if b.report.Wants(counters.CollectAdapter) {
		b.adapter(&t.Reading.Adapter, l)
	}
	for i := range t.Ports {
		b.port(d, &t.Ports[i], b.with(l, "port", strconv.Itoa(int(t.Ports[i].Number))))
	}
}

func (b *builder) port(d counters.Device, p *counters.PortTotals, l labels) {
	b.set(portRole, 1, l, "role", string(p.Role))
	if b.report.Wants(counters.CollectHardware) && p.Role == role.Representor {
		b.addCounters(nameList{kind: portTotals}, p.Counters, l)
	} else if b.report.Wants(counters.CollectHardware) {
		b.hardware(p, l)
		b.qpScrapeStatus(p, l)
	}
	if b.report.Wants(counters.CollectOwners) {
		for _, sum := range p.Owners {
			b.addCounters(nameList{kind: ownerSums, optional: p.Hardware.Layout.Optional}, sum.Values,
				b.with(l, "owner_kind", string(sum.Owner.Kind), "owner", sum.Owner.Name))
		}
	}
	if b.report.Wants(counters.CollectPort) {
		b.link(d, p.Port, l)
		b.files(p.Port, l)
	}
	if b.report.Wants(counters.CollectEthtool) {
		b.netdevs(p.Netdevs, l)
	}
	if b.report.Wants(counters.CollectAdapter) && p.MTU > 0 {
		b.set(portMTU, float64(p.MTU), l)
	}
}

func (b *builder) hardware(p *counters.PortTotals, l labels) {
	h := &p.Hardware
	if h.Path == counters.SafeAfterMismatch || len(h.Samples) > 0 {
		b.set(layoutValid, oneIf(h.Path != counters.SafeAfterMismatch), l)
	}
	if h.Withheld != "" {
		b.set(fileRefused, 1, l, "file", "hw_counters")
	}
	if len(h.Samples) == 0 {
		return
	}
	if h.Path == counters.SafeAfterMismatch || h.Path == counters.SafeUntilProven {
		b.set(safePath, 1, l)
	}
	if len(p.Held) > 0 {
		b.set(heldTotals, float64(len(p.Held)), l)
	}
	b.addCounters(nameList{kind: portTotals, optional: h.Layout.Optional, files: p.Files.Names, refused: p.Refused}, p.Counters, l)
	if !b.content.NoOptional {
		for _, name := range h.Layout.Optional {
			b.set(optionalEnabled, oneIf(slices.Contains(h.Enabled, name)), l, "counter", name)
		}
	}
	b.dynamic(p, l)
}

func (b *builder) dynamic(p *counters.PortTotals, l labels) {
	h := &p.Hardware
	b.set(dynamicCounters, float64(p.Dynamic.Valid), l, "status", "valid")
	b.set(dynamicCounters, float64(p.Dynamic.Mismatched), l, "status", "mismatched")
	b.set(dynamicCounters, float64(p.Dynamic.Unreadable), l, "status", "unreadable")
	b.set(dynamicCounters, float64(p.Dynamic.Unchecked), l, "status", "unchecked")
	for _, binding := range []rdmanl.Binding{rdmanl.BindNone, rdmanl.BindAuto, rdmanl.BindManual} {
		b.set(counterMode, oneIf(h.Binding == binding), l, "mode", binding.String())
	}
	b.set(autoMask, oneIf(h.Mask&rdmanl.ByType != 0), l, "criteria", "type")
	b.set(autoMask, oneIf(h.Mask&rdmanl.ByPID != 0), l, "criteria", "pid")
	if b.content.NoSums {
		return
	}
	for _, sum := range p.Sums {
		qpType := string(sum.QPType)
		if qpType == "" {
			qpType = "any"
		}
		b.addCounters(nameList{kind: qpTypeSums, optional: h.Layout.Optional}, sum.Values, b.with(l, "qp_type", qpType))
	}
}

// qpScrapeStatus adds rdma_qp_scrape_status, which rdma_exporter gives only for
// a port in auto mode by type. A failed read keeps the last known mask.
func (b *builder) qpScrapeStatus(p *counters.PortTotals, l labels) {
	h := &p.Hardware
	if b.content.NoSums || h.Mask != rdmanl.ByType {
		return
	}
	status := "ok"
	switch {
	case len(h.Samples) == 0:
		status = "error"
	case p.Dynamic.Unreadable > 0:
		status = "overflow"
	}
	for _, result := range []string{"ok", "overflow", "error"} {
		b.set(scrapeStatus, oneIf(result == status), l, "result", result)
	}
}

// addCounters adds one series for each counter in values. It fills in list.names.
func (b *builder) addCounters(list nameList, values counters.Values, l labels) {
	list.names = values.Names
	for i, m := range b.cachedMappings(list) {
		if m.family != nil && (!b.content.NoOptional || !slices.Contains(list.optional, values.Names[i])) {
			b.add(m.family, b.with(l, m.labels...), float64(values.Numbers[i]))
		}
	}
}

func (b *builder) link(d counters.Device, p *counters.Port, l labels) {
	link := p.Link
	if link == nil {
		return
	}
	b.set(portState, float64(link.State), l)
	b.set(physicalState, float64(link.PhysicalState), l)
	if p.Role == role.Plane {
		return
	}
	b.set(portInfo, 1, l, "netdev", link.Netdev, "link_layer", link.Layer, "state", link.State.String(),
		"phys_state", link.PhysicalState.String(), "link_width", link.Width, "link_speed", link.Speed,
		"pci_addr", d.Address, "is_vf", strconv.FormatBool(d.Role == counters.Virtual), "pf_device", d.Parent)
	if link.BytesPerSecond > 0 {
		b.set(portRate, link.BytesPerSecond, l)
	}
	for _, m := range link.Members {
		b.set(bondMemberUp, oneIf(m.Up), l, "netdev", m.Netdev)
	}
}

func (b *builder) files(p *counters.Port, l labels) {
	b.addCounters(nameList{kind: fileTotals}, p.Files, l)
	for name, value := range p.Files.All() {
		// The kernel counts data in 4-byte words. Multiplying as floats cannot overflow.
		switch name {
		case catalog.XmitData:
			b.set(xmitBytes, float64(value)*catalog.WordSize, l)
		case catalog.RcvData:
			b.set(rcvBytes, float64(value)*catalog.WordSize, l)
		}
		if catalog.Saturated(name, value, p.Files.Names) {
			b.set(saturated, 1, l, "counter", name)
		}
	}
	for _, name := range p.Refused {
		b.set(fileRefused, 1, l, "file", name)
	}
}

func (b *builder) netdevs(netdevs []counters.Netdev, l labels) {
	for _, n := range netdevs {
		netdev := b.with(l, "netdev", n.Name)
		for name, value := range n.All() {
			if m := b.ethtoolMapping(name); m.family != nil {
				b.add(m.family, b.with(netdev, m.labels...), float64(value))
			}
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
