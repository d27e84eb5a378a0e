//go:build lab

package suite

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/lab"
)

// lateNames are the catalogued names that older drivers lack, each with the
// first kernel that has it.
var lateNames = map[string][2]int{
	"cc_rx_ce_pkts": {5, 16}, "cc_rx_cnp_pkts": {5, 16}, "cc_tx_cnp_pkts": {5, 16},
	"rx_dct_connect":                 {6, 6},
	"req_transport_retries_exceeded": {6, 11}, "req_rnr_retries_exceeded": {6, 11},
	"rdma_tx_packets": {6, 15}, "rdma_tx_bytes": {6, 15}, "rdma_rx_packets": {6, 15}, "rdma_rx_bytes": {6, 15},
}

func driverHas(name string) bool {
	since := lateNames[name]
	return lab.KernelSince(since[0], since[1])
}

// The driver and its headers decide where a field is and how wide, so a count
// past 2^32 tests the catalogue's width as well as its name.
const past32Bits = 1 << 32

func TestCatalogueOfEthtool(t *testing.T) {
	p := onePort(t)
	counts := map[string]uint64{}
	names := slices.DeleteFunc(slices.Clone(catalog.Names()), func(name string) bool { return catalog.Describe(name).Group != catalog.Ethtool })
	for i, name := range names {
		if !strings.Contains(name, "_global_") {
			counts[name] = past32Bits + uint64(i)
			p.Add(name, counts[name])
		}
	}
	// The driver lists either the priorities' pause counters, or priority 0's as the global ones.
	for mask, hidden := range map[int]*regexp.Regexp{0xff: regexp.MustCompile(`_global_`), 0: regexp.MustCompile(`_prio\d_pause`)} {
		p.SetPFC(mask)
		m := lab.Serve(t, "--read.timeout=1m").Scrape()
		for _, name := range slices.DeleteFunc(slices.Clone(names), hidden.MatchString) {
			s, _ := catalog.LookupEthtool(name)
			labels := p.Labels()
			for _, l := range s.Labels {
				labels = append(labels, l.Name, l.Value)
			}
			count := counts[strings.Replace(name, "_global_", "_prio0_", 1)]
			m.Want(t, float64(count&(1<<s.Bits-1)), s.Metric, labels...)
		}
	}
}

func TestCatalogueOfRDMA(t *testing.T) {
	p := onePort(t)
	var entries []catalog.Entry
	var optional []string
	for _, e := range catalog.All() {
		if e.Group != catalog.Ethtool {
			entries = append(entries, e)
		}
		if e.Group == catalog.Optional && driverHas(e.Name) {
			optional = append(optional, e.Name)
		}
	}
	if len(optional) > 0 {
		lab.Run(t, "rdma", "statistic", "set", "link", p.String(), "optional-counters", strings.Join(optional, ","))
	}

	// These files are the vport counters under other names.
	source := map[string]string{
		"port_xmit_packets": "", "unicast_xmit_packets": "tx_vport_rdma_unicast_packets", "multicast_xmit_packets": "tx_vport_rdma_multicast_packets",
		"port_rcv_packets": "", "unicast_rcv_packets": "rx_vport_rdma_unicast_packets", "multicast_rcv_packets": "rx_vport_rdma_multicast_packets",
	}
	const count = past32Bits + 3
	for _, e := range entries {
		if from, derived := source[e.Name]; from != "" {
			p.Add(from, count)
		} else if !derived && driverHas(e.Name) {
			p.Add(e.Name, count)
		}
	}

	m := lab.Serve(t, "--read.timeout=1m").Scrape() // whose first read can know of no wrap
	for _, e := range entries {
		metric, most := metricOf(e), uint64(1)<<e.Bits-1
		switch from, derived := source[e.Name]; {
		case !driverHas(e.Name):
			m.WantNone(t, metric)
		case derived && from == "": // unicast and multicast
			m.Want(t, 2*count, metric)
		case e.Group == catalog.File:
			m.Want(t, float64(min(count, most)), metric)
		default:
			m.Want(t, float64(count&most), metric)
		}
	}
}

// metricOf returns the metric of a port's counter, by the rule in the manual.
func metricOf(e catalog.Entry) string {
	switch {
	case e.Group == catalog.Optional && e.Metric != "":
		return e.Metric
	case e.Gauge:
		return "rdma_" + strings.ToLower(e.Name)
	}
	return "rdma_" + strings.ToLower(e.Name) + "_total"
}

func TestRulesAndPanelsNameRealMetrics(t *testing.T) {
	devices := lab.Alike(t, 2, lab.Spec{})
	p, odd := devices[0].Port(1), devices[1].Port(1)
	hold(p, 1)
	p.Add("link_downed", 255) // for rdma_counter_saturated
	odd.SetPFC(0)             // for the global pause counters
	odd.On(lab.FailPMA)       // for rdma_port_file_refused
	m := lab.Serve(t, "--collector.owners", "--read.timeout=1m").Scrape()
	absent := []string{
		"rdma_bond_member_up",                  // This host has no bond.
		"rdma_held_totals",                     // It is set only while reads are set aside.
		"rdma_pcie_errors_total",               // It needs a function with PCIe error reporting.
		"rdma_owner_", "rdma_owner_NAME_total", // These stand for many, in a pattern and a comment.
	}

	for _, file := range []string{"prometheus/rdmastatd.rules.yml", "grafana/rdmastatd.json"} {
		// A recorded series has a colon in its name.
		names := regexp.MustCompile(`[\w:]*\brdma(statd)?_[\w:]+`).FindAllString(lab.ReadFile(t, deploy+file), -1)
		names = slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, ":") || slices.Contains(absent, name) })
		if len(names) == 0 {
			t.Errorf("%s names no metric", file)
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			if len(m[name]) == 0 && driverHas(strings.TrimSuffix(strings.TrimPrefix(name, "rdma_"), "_total")) {
				t.Errorf("%s uses %s, which the scrape lacks", file, name)
			}
		}
	}
}
