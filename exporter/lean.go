package exporter

import (
	"slices"

	"github.com/rdmastatd/rdmastatd/internal/lean"
)

// leanMetrics and the hardware counters of [lean.Counters] are what the shipped alerts and
// the dashboard's fleet row need, with each port's state and bytes. Eight NICs give at
// most 300 series of them.
var leanMetrics = []string{
	buildInfo.name, demoInfo.name, devices.name, finding.name, collectorSuccess.name, deviceInfo.name, ownerInfo.name,
	pcieWidth.name, pcieSpeed.name, pcieErrors.name, healthErrors.name,
	portRole.name, portState.name, portRate.name, portMTU.name, bondMemberUp.name, xmitBytes.name, rcvBytes.name,
	layoutValid.name, safePath.name, heldTotals.name, saturated.name, fileRefused.name,

	// From counters/. On RoCE these are not read.
	"rdma_link_downed_total", "rdma_symbol_error_total", "rdma_port_rcv_errors_total", "rdma_link_error_recovery_total",
	"rdma_local_link_integrity_errors_total", "rdma_excessive_buffer_overrun_errors_total", "rdma_port_xmit_wait_total",
	// From ethtool.
	"rdma_phy_link_down_events_total", "rdma_phy_rx_crc_errors_total", "rdma_phy_rx_pcs_symbol_err_total",
	"rdma_netdev_rx_discards_phy_total", "rdma_roce_pfc_pause_duration_total", "rdma_netdev_global_pause_duration_total",
	"rdma_netdev_pause_storm_events_total", "rdma_pcie_outbound_stalled_seconds_total",
}

// isLean reports whether the lean profile has the metric of one of a list's names. The
// sums by owner are asked for by themselves, so it has those too.
func isLean(metric, name string, list nameList) bool {
	return list.kind == ownerSums || slices.Contains(leanMetrics, metric) ||
		list.kind == portTotals && slices.Contains(lean.Counters(list.names), name)
}
