package exporter

// A metricDesc describes a metric with a fixed name, as opposed to one that is
// named after a kernel counter.
type metricDesc struct {
	name string
	// labels are the label names for the manual, separated by spaces.
	labels string
	help   string
}

// A name that ends in _total is a counter, and any other a gauge.
var (
	devices   = metricDesc{"rdma_devices", "", "Number of selected RDMA devices."}
	netnsMode = metricDesc{"rdma_netns_mode", "mode", "1 for the RDMA namespace mode: shared or exclusive."}
	buildInfo = metricDesc{"rdmastatd_build_info", "version goversion", "The release that is running."}
	demoInfo  = metricDesc{"rdmastatd_demo", "", "1 if all values come from the built-in recording, not from this host."}
	finding   = metricDesc{"rdma_finding", "device port rule severity", "1 for each state that rdmastatd check would report."}

	collectorSuccess  = metricDesc{"rdma_collector_success", "device collector", "1 if the collector read all that it should, else 0."}
	collectorDuration = metricDesc{"rdma_collector_duration_seconds", "device collector", "Time that the collector kept the device busy."}
	readAge           = metricDesc{"rdma_read_age_seconds", "device", "Time since the device's read began."}
	deviceInfo        = metricDesc{"rdma_device_info", "device driver pci_addr firmware node_guid board_id", "The device's identity."}
	deviceRole        = metricDesc{"rdma_device_role", "device role", "1 for the kind of function: pf, vf or unknown."}
	resources         = metricDesc{"rdma_resources", "device resource", "Number of the device's objects of each kind."}
	ownerInfo         = metricDesc{"rdma_owner_info", "device owner_kind owner uid", "1 while the owner holds the device."}

	pcieWidth    = metricDesc{"rdma_pcie_link_width", "device", "Lanes of the card's PCIe link."}
	pcieMaxWidth = metricDesc{"rdma_pcie_link_max_width", "device", "Most PCIe lanes that the card supports."}
	pcieSpeed    = metricDesc{"rdma_pcie_link_transfers_per_second", "device", "Speed of each lane of the card's PCIe link."}
	pcieMaxSpeed = metricDesc{"rdma_pcie_link_max_transfers_per_second", "device", "Highest PCIe speed that the card supports."}
	pcieErrors   = metricDesc{"rdma_pcie_errors_total", "device severity", "PCIe errors that the function reported: correctable, nonfatal or fatal."}
	temperature  = metricDesc{"rdma_temperature_celsius", "device sensor", "Temperature of the chip or of a transceiver."}
	critical     = metricDesc{"rdma_temperature_critical_celsius", "device sensor", "The sensor's critical temperature, if it has one."}
	healthOK     = metricDesc{"rdma_health_ok", "device reporter", "0 while a devlink health reporter is in error, else 1."}
	healthErrors = metricDesc{"rdma_health_errors_total", "device reporter", "Errors of a devlink health reporter. fw_fatal counts the firmware's crashes."}

	portFallback    = metricDesc{"rdma_hw_counter_total", "device port name", "A counter whose name gives no valid metric name, or one that is taken."}
	qpTypeFallback  = metricDesc{"rdma_qp_named_total", "device port qp_type name", "Sum of the dynamic counters for a name that gives no metric name."}
	ownerFallback   = metricDesc{"rdma_owner_named_total", "device port owner_kind owner name", "An owner's sum for a name that gives no metric name."}
	layoutValid     = metricDesc{"rdma_layout_valid", "device port", "0 on the safe path after a layout mismatch, else 1."}
	safePath        = metricDesc{"rdma_safe_path", "device port", "1 while only the q names are read, because a port read could overrun."}
	heldTotals      = metricDesc{"rdma_held_totals", "device port", "Number of totals that may lag, because the kernel's last sum could not be used."}
	dynamicCounters = metricDesc{"rdma_dynamic_counters", "device port status", "Number of dynamic counters: valid, mismatched, unreadable or unchecked."}
	counterMode     = metricDesc{"rdma_qp_counter_mode", "device port mode", "1 for the way that queue pairs are bound: none, auto or manual."}
	autoMask        = metricDesc{"rdma_qp_auto_mask", "device port criteria", "1 if auto mode splits counters by this criterion: type or pid."}
	scrapeStatus    = metricDesc{"rdma_qp_scrape_status", "device port result", "1 for the result of reading a port in auto mode by type: ok, overflow if a dynamic counter is unreadable, or error if the read failed."}
	optionalEnabled = metricDesc{"rdma_optional_counter_enabled", "device port counter", "1 if the optional counter is on, else 0."}

	portInfo = metricDesc{"rdma_port_info", "device port netdev link_layer state phys_state link_width link_speed pci_addr is_vf pf_device",
		"The port's link and function."}
	portRole      = metricDesc{"rdma_port_role", "device port role", "1 for what the port is to its host: uplink, vf, representor or plane."}
	bondMemberUp  = metricDesc{"rdma_bond_member_up", "device port netdev", "1 if this member of a bond has its link, else 0."}
	portMTU       = metricDesc{"rdma_port_mtu_bytes", "device port", "The MTU of an Ethernet port's interface."}
	portState     = metricDesc{"rdma_port_state", "device port", "1 down, 2 init, 3 armed, 4 active, 5 active defer."}
	physicalState = metricDesc{"rdma_port_physical_state", "device port", "1 sleep, 2 polling, 3 disabled, 4 training, 5 link up, 6 recovery, 7 test."}
	portRate      = metricDesc{"rdma_port_rate_bytes_per_second", "device port", "The line rate of a port that is up, if it is known."}
	xmitBytes     = metricDesc{"rdma_port_xmit_bytes_total", "device port", "Bytes sent."}
	rcvBytes      = metricDesc{"rdma_port_rcv_bytes_total", "device port", "Bytes received."}
	saturated     = metricDesc{"rdma_counter_saturated", "device port counter", "1 for a narrow counter that is stuck at its maximum."}
	fileRefused   = metricDesc{"rdma_port_file_refused", "device port file", "1 for a file in counters/ that could not be read, and for hw_counters where reading it is not safe."}
)

// fixedMetrics lists every metricDesc, in the order of the manual.
var fixedMetrics = []metricDesc{
	devices, netnsMode, buildInfo, demoInfo, finding,
	collectorSuccess, collectorDuration, readAge, deviceInfo, deviceRole, resources, ownerInfo,
	pcieWidth, pcieMaxWidth, pcieSpeed, pcieMaxSpeed, pcieErrors, temperature, critical, healthOK, healthErrors,
	portFallback, qpTypeFallback, ownerFallback, layoutValid, safePath, heldTotals, dynamicCounters,
	counterMode, autoMask, scrapeStatus, optionalEnabled,
	portInfo, portRole, bondMemberUp, portMTU, portState, physicalState, portRate, xmitBytes, rcvBytes, saturated, fileRefused,
}
