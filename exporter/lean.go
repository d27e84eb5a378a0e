package exporter

import (
	"slices"
)

// leanMetrics are what the shipped alerts and the dashboard's fleet row need, with
// each port's state and bytes. Eight NICs give at most 300 series of them.
var leanMetrics = []string{
	buildInfo.name, demoInfo.name, devices.name, finding.name, collectorSuccess.name, deviceInfo.name, ownerInfo.name,
	pcieWidth.name, pcieSpeed.name, pcieErrors.name, healthErrors.name,
	portRole.name, portState.name, portRate.name, portMTU.name, bondMemberUp.name, xmitBytes.name, rcvBytes.name,
	layoutValid.name, safePath.name, heldTotals.name, saturated.name, fileRefused.name,

	// Hardware counters.
	"rdma_packet_seq_err_total", "rdma_out_of_sequence_total", "rdma_local_ack_timeout_err_total",
	retriesExceeded, "rdma_rx_icrc_encapsulated_total", "rdma_rp_cnp_ignored_total",
	// From counters/. On RoCE these are not read.
	"rdma_link_downed_total", "rdma_symbol_error_total", "rdma_port_rcv_errors_total", "rdma_link_error_recovery_total",
	"rdma_local_link_integrity_errors_total", "rdma_excessive_buffer_overrun_errors_total", "rdma_port_xmit_wait_total",
	// From ethtool.
	"rdma_phy_link_down_events_total", "rdma_phy_rx_crc_errors_total", "rdma_phy_rx_pcs_symbol_err_total",
	"rdma_netdev_rx_discards_phy_total", "rdma_roce_pfc_pause_duration_total", "rdma_netdev_global_pause_duration_total",
	"rdma_netdev_pause_storm_events_total", "rdma_pcie_outbound_stalled_seconds_total",
}

const retriesExceeded = "rdma_req_transport_retries_exceeded_total"

// substitutes stand in for retriesExceeded on a driver that lacks it.
var substitutes = []string{
	"rdma_req_cqe_error_total", "rdma_req_cqe_flush_error_total", "rdma_req_remote_access_errors_total", "rdma_req_remote_invalid_request_total",
}

// isLean reports whether the lean profile has a metric of a port with these hardware
// counters. The sums by owner are asked for by themselves, so it has those too.
func isLean(metric string, list nameList) bool {
	return list.kind == ownerSums || slices.Contains(leanMetrics, metric) ||
		slices.Contains(substitutes, metric) && !slices.Contains(list.names, "req_transport_retries_exceeded")
}
