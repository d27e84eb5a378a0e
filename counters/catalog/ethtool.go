package catalog

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

const checkHostDrops = "Check PFC on the RoCE priority, the PCIe link and memory bandwidth."

var ethtoolEntries = []Entry{
	{Name: "{direction}_prio{priority}_pause", Metric: "rdma_roce_pfc_pause_frames_total", Unit: Packets, Meaning: "PFC pause frames: rx is the fabric pausing this node."},
	{Name: "{direction}_prio{priority}_pause_duration", Metric: "rdma_roce_pfc_pause_duration_total", Unit: Microseconds, Class: PauseTime, Meaning: "Microseconds for which PFC paused the priority."},
	{Name: "{direction=rx}_prio{priority}_pause_transition", Metric: "rdma_roce_pfc_pause_transitions_total", Meaning: "Times that the priority went from paused to running."},
	{Name: "{direction}_global_pause", Metric: "rdma_netdev_global_pause_frames_total", Unit: Packets, Meaning: "Pause frames for the whole link."},
	{Name: "{direction}_global_pause_duration", Metric: "rdma_netdev_global_pause_duration_total", Unit: Microseconds, Class: PauseTime, Meaning: "Microseconds for which the whole link was paused."},
	{Name: "rx_global_pause_transition", Metric: "rdma_netdev_global_pause_transitions_total", Meaning: "Times that the whole link went from paused to running."},
	{Name: "{direction}_pause_ctrl_phy", Metric: "rdma_phy_pause_frames_total", Unit: Packets, Meaning: "Link-level pause frames on the physical port, listed whichever kind of flow control is on."},
	{Name: "tx_pause_storm_{severity}_events", Metric: "rdma_netdev_pause_storm_events_total", Class: Warning, End: Host, Remedy: checkHostDrops,
		Meaning: "Times that this adapter paused the link for too long."},

	{Name: "{direction}_prio{priority}_bytes", Metric: "rdma_netdev_prio_bytes_total", Unit: Bytes, Meaning: "Bytes of the priority on the physical port, RDMA or not."},
	{Name: "rx_prio{priority}_buf_discard", Metric: "rdma_netdev_prio_buf_discard_total", Unit: Packets, Class: Warning, End: Host, Remedy: checkHostDrops,
		Meaning: "Packets dropped because the priority's buffer was full."},
	{Name: "rx_prio{priority}_cong_discard", Metric: "rdma_netdev_prio_cong_discard_total", Unit: Packets, Class: Warning, End: Host, Remedy: checkHostDrops,
		Meaning: "Packets dropped because the host was congested."},
	{Name: "rx_prio{priority}_discards", Metric: "rdma_netdev_prio_discards_total", Unit: Packets, Class: Warning, End: Host, Remedy: checkHostDrops,
		Meaning: "Packets of the priority that the port dropped for lack of a buffer."},
	{Name: "rx_prio{priority}_marked", Metric: "rdma_netdev_prio_ecn_marked_total", Unit: Packets, Class: Congestion, End: Host, Meaning: "Packets that this adapter marked because the host was congested."},
	{Name: "dev_internal_queue_oob", Bits: 32, Metric: "rdma_netdev_dev_out_of_buffer_total", Meaning: "Times that one of the adapter's own queues had no buffer."},
	{Name: "rx_out_of_buffer", Bits: 32, Metric: "rdma_netdev_rx_out_of_buffer_total", Meaning: "Times that an Ethernet receive queue had no buffer."},
	{Name: "rx_discards_phy", Metric: "rdma_netdev_rx_discards_phy_total", Unit: Packets, Class: Warning, End: Host, Remedy: checkHostDrops,
		Meaning: "Incoming packets that the physical port dropped."},
	{Name: "tx_discards_phy", Metric: "rdma_netdev_tx_discards_phy_total", Unit: Packets, Class: Warning, End: Outbound, Remedy: "Check for a flap, then for long pauses.",
		Meaning: "Outgoing packets that the physical port dropped."},

	{Name: "{direction}_vport_rdma_{traffic}_bytes", Metric: "rdma_netdev_vport_rdma_bytes_total", Unit: Bytes, Meaning: "RDMA bytes of this function."},
	{Name: "{direction}_vport_rdma_{traffic}_packets", Metric: "rdma_netdev_vport_rdma_packets_total", Unit: Packets, Meaning: "RDMA packets of this function."},

	{Name: "outbound_pci_stalled_{op}", Bits: 32, Metric: "rdma_pcie_outbound_stalled_percent", Unit: Percent, Gauge: true, End: Host, Meaning: "Share of the last second in which the adapter waited for PCIe."},
	{Name: "outbound_pci_stalled_{op}_events", Bits: 32, Metric: "rdma_pcie_outbound_stalled_seconds_total", Unit: Seconds, End: Host, Meaning: "Seconds in which the adapter waited for PCIe more than 30% of the time."},
	{Name: "outbound_pci_buffer_overflow", Metric: "rdma_pcie_outbound_buffer_overflow_total", Unit: Packets, Class: Warning, End: Host, Remedy: checkHostDrops,
		Meaning: "Packets dropped because the PCIe buffer was full."},
	{Name: "{direction}_pci_signal_integrity", Bits: 32, Metric: "rdma_pcie_signal_integrity_total", Class: Warning, End: Host, Remedy: "Reseat the adapter, or move it to another slot.",
		Meaning: "Signal errors on the PCIe link."},

	{Name: CorrectedBits, Metric: "rdma_phy_rx_corrected_bits_total", Unit: Bits, End: Link, Meaning: "Bits that FEC corrected."},
	{Name: "rx_err_lane_{lane}_phy", Metric: "rdma_phy_rx_err_lane_total", Unit: Bits, End: Link, Meaning: "Bit errors on one lane, before FEC."},
	{Name: "rx_pcs_symbol_err_phy", Metric: "rdma_phy_rx_pcs_symbol_err_total", Class: Warning, End: Link, Remedy: checkCable, Meaning: "Symbol errors that FEC did not correct."},
	{Name: "rx_symbol_err_phy", Metric: "rdma_phy_rx_symbol_err_total", Unit: Packets, Class: Warning, End: Link, Remedy: checkCable, Meaning: "Frames dropped for an invalid symbol."},
	{Name: "rx_crc_errors_phy", Metric: "rdma_phy_rx_crc_errors_total", Unit: Packets, Class: Warning, End: Link, Remedy: checkCable, Meaning: "Frames dropped for a bad checksum."},
	{Name: "link_down_events_phy", Bits: 32, Metric: "rdma_phy_link_down_events_total", Class: Flap, End: Link, Remedy: checkCable, Meaning: "Times that the Ethernet link went down."},
}

// placeholders gives the values of each label in an Ethtool entry's name. A
// name that has only one of them gives it in place, as {direction=rx}.
var placeholders = map[string]string{
	"direction": "rx tx",
	"priority":  "0 1 2 3 4 5 6 7",
	"lane":      "0 1 2 3",
	"op":        "rd wr",
	"severity":  "warning error",
	"traffic":   "unicast multicast",
}

// A Label is one placeholder of an entry's name, filled in.
type Label struct{ Name, Value string }

// A Statistic is one ethtool name: its entry, and the labels that set it apart
// from the entry's other names.
type Statistic struct {
	*Entry
	Labels []Label
}

var statistics = sync.OnceValue(func() map[string]Statistic {
	index := map[string]Statistic{}
	var expand func(name string, s Statistic)
	expand = func(name string, s Statistic) {
		before, rest, ok := strings.Cut(name, "{")
		if !ok {
			index[name] = s
			return
		}
		placeholder, after, _ := strings.Cut(rest, "}")
		label, only, _ := strings.Cut(placeholder, "=")
		for value := range strings.FieldsSeq(cmp.Or(only, placeholders[label])) {
			expand(before+value+after, Statistic{s.Entry, append(slices.Clip(s.Labels), Label{label, value})})
		}
	}
	for i, e := range All() {
		if e.Group == Ethtool {
			expand(e.Name, Statistic{Entry: &All()[i]})
		}
	}
	return index
})

// LookupEthtool returns what is known of an ethtool name. Only known ones are
// read: most of the rest are per-queue noise.
func LookupEthtool(name string) (Statistic, bool) {
	s, ok := statistics()[name]
	return s, ok
}
