package exporter

import (
	"runtime"
	"slices"
	"strconv"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/memo"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// Content says what a scrape holds beside the totals, or leaves out of them.
type Content struct {
	Version string
	// Demo marks the values as a recording.
	Demo bool
	// NoOptional leaves out the optional counters, and NoSums the sums by QP type.
	NoOptional, NoSums bool
}

// A collector turns Reports into metric families. It is not safe for
// concurrent use.
type collector struct {
	exposition
	content Content
	plans   memo.Cache[plan]
	ethtool map[string]target
}

func newCollector(content Content) *collector {
	return &collector{content: content, ethtool: map[string]target{}}
}

// collect returns families that are valid until the next call.
func (c *collector) collect(report counters.Report, now time.Time) []*dto.MetricFamily {
	c.reset()
	c.set(buildInfo, 1, nil, "version", c.content.Version, "goversion", runtime.Version())
	if c.content.Demo {
		c.set(demoInfo, 1, nil)
	}
	c.set(devices, float64(len(report.Devices)), nil)
	if report.NetnsMode != "" {
		c.set(netnsMode, 1, nil, "mode", report.NetnsMode)
	}
	for i := range report.Devices {
		c.device(&report.Devices[i], now)
	}
	return c.families()
}

func (c *collector) device(t *counters.Totals, now time.Time) {
	d := t.Reading.Device
	l := c.with(nil, "device", d.Name)
	c.set(readAge, now.Sub(t.Reading.Time).Round(time.Millisecond).Seconds(), l)
	for _, r := range t.Results {
		collector := c.with(l, "collector", string(r.Collector))
		c.set(collectorSuccess, oneIf(r.Error == ""), collector)
		if r.Duration > 0 || r.Error == "" {
			c.set(collectorDuration, float64(r.Duration.Microseconds())/1e6, collector)
		}
	}
	if d.NodeGUID != "" {
		c.set(deviceInfo, 1, l, "driver", d.Driver, "pci_addr", d.Address, "firmware", d.Firmware, "node_guid", d.NodeGUID, "board_id", d.BoardID)
		c.set(deviceRole, 1, l, "role", string(d.Role))
	}
	for resource, count := range t.Reading.Resources.All() {
		c.set(resources, float64(count), l, "resource", resource)
	}
	for _, o := range t.Holders {
		c.set(ownerInfo, 1, l, "owner_kind", string(o.Kind), "owner", o.Name, "uid", o.UID)
	}
	for i := range t.Ports {
		p := &t.Ports[i]
		port := c.with(l, "port", strconv.Itoa(int(p.Number)))
		c.hardware(p, port)
		c.qpScrapeStatus(p, port)
		c.link(d, p.Link, port)
		c.files(p.Port, port)
		c.netdevs(p.Netdevs, port)
	}
}

func (c *collector) hardware(p *counters.PortTotals, l labels) {
	h := &p.Hardware
	if h.Path == counters.SafeAfterMismatch || len(h.Samples) > 0 {
		c.set(layoutValid, oneIf(h.Path != counters.SafeAfterMismatch), l)
	}
	if len(h.Samples) == 0 {
		return
	}
	if h.Path != counters.PortRead {
		c.set(safePath, 1, l)
	}
	if len(p.Held) > 0 {
		c.set(heldTotals, float64(len(p.Held)), l)
	}
	c.named(nameList{series: portSeries, optional: h.Layout.Optional, files: p.Files.Names, refused: p.Refused}, p.Counters, l)
	if !c.content.NoOptional {
		for _, name := range h.Layout.Optional {
			c.set(optionalEnabled, oneIf(slices.Contains(h.Enabled, name)), l, "counter", name)
		}
	}
	c.dynamic(p, l)
}

func (c *collector) dynamic(p *counters.PortTotals, l labels) {
	h := &p.Hardware
	c.set(dynamicCounters, float64(p.Dynamic.Valid), l, "status", "valid")
	c.set(dynamicCounters, float64(p.Dynamic.Mismatched), l, "status", "mismatched")
	c.set(dynamicCounters, float64(p.Dynamic.Unreadable), l, "status", "unreadable")
	c.set(dynamicCounters, float64(p.Dynamic.Unchecked), l, "status", "unchecked")
	for _, binding := range []rdmanl.Binding{rdmanl.BindNone, rdmanl.BindAuto, rdmanl.BindManual} {
		c.set(counterMode, oneIf(h.Binding == binding), l, "mode", binding.String())
	}
	c.set(autoMask, oneIf(h.Mask&rdmanl.ByType != 0), l, "criteria", "type")
	c.set(autoMask, oneIf(h.Mask&rdmanl.ByPID != 0), l, "criteria", "pid")
	for _, sum := range p.Owners {
		c.named(nameList{series: ownerSeries, optional: h.Layout.Optional}, sum.Values,
			c.with(l, "owner_kind", string(sum.Owner.Kind), "owner", sum.Owner.Name))
	}
	if c.content.NoSums {
		return
	}
	for _, sum := range p.Sums {
		qpType := string(sum.QPType)
		if qpType == "" {
			qpType = "any"
		}
		c.named(nameList{series: typeSeries, optional: h.Layout.Optional}, sum.Values, c.with(l, "qp_type", qpType))
	}
}

// qpScrapeStatus adds rdma_qp_scrape_status, which rdma_exporter gives only for
// a port in auto mode by type. A failed read keeps the last known mask.
func (c *collector) qpScrapeStatus(p *counters.PortTotals, l labels) {
	h := &p.Hardware
	if c.content.NoSums || h.Mask != rdmanl.ByType {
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
		c.set(dumpStatus, oneIf(result == status), l, "result", result)
	}
}

// named adds values that are named after their counters.
func (c *collector) named(list nameList, values counters.Values, l labels) {
	list.names = values.Names
	for i, t := range c.targets(list) {
		if !c.content.NoOptional || !slices.Contains(list.optional, values.Names[i]) {
			c.add(t.family, c.with(l, t.labels...), float64(values.Numbers[i]))
		}
	}
}

func (c *collector) link(d counters.Device, link *counters.Link, l labels) {
	if link == nil {
		return
	}
	c.set(portInfo, 1, l, "netdev", link.Netdev, "link_layer", link.Layer, "state", link.State.String(),
		"phys_state", link.PhysicalState.String(), "link_width", link.Width, "link_speed", link.Speed,
		"pci_addr", d.Address, "is_vf", strconv.FormatBool(d.ParentAddress != ""), "pf_device", d.Parent)
	c.set(portState, float64(link.State), l)
	c.set(physicalState, float64(link.PhysicalState), l)
	if link.BytesPerSecond > 0 {
		c.set(portRate, link.BytesPerSecond, l)
	}
}

func (c *collector) files(p *counters.Port, l labels) {
	c.named(nameList{series: portSeries, areFiles: true}, p.Files, l)
	for name, value := range p.Files.All() {
		// Scaled as floats, which cannot overflow.
		switch name {
		case catalog.XmitData:
			c.set(xmitBytes, float64(value)*catalog.WordSize, l)
		case catalog.RcvData:
			c.set(rcvBytes, float64(value)*catalog.WordSize, l)
		}
		if catalog.Saturated(name, value, p.Files.Names) {
			c.set(saturated, 1, l, "counter", name)
		}
	}
	for _, name := range p.Refused {
		c.set(fileRefused, 1, l, "file", name)
	}
}

func (c *collector) netdevs(netdevs []counters.Netdev, l labels) {
	for _, n := range netdevs {
		netdev := c.with(l, "netdev", n.Name)
		for name, value := range n.All() {
			if t := c.ethtoolTarget(name); t.family != nil {
				c.add(t.family, c.with(netdev, t.labels...), float64(value))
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
