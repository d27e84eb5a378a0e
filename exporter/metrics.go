package exporter

// A Metric describes a family whose name does not come from a counter's.
type Metric struct {
	Name string
	// Labels are the label names, separated by spaces.
	Labels string
	Help   string
}

// A name that ends in _total is a counter, and any other a gauge.
var (
	devices   = Metric{"rdma_devices", "", "Number of selected RDMA devices."}
	netnsMode = Metric{"rdma_netns_mode", "mode", "1 for the RDMA namespace mode: shared or exclusive."}
	buildInfo = Metric{"rdmastatd_build_info", "version goversion", "The release that is running."}
	demoInfo  = Metric{"rdmastatd_demo", "", "1 if all values come from the built-in recording, not from this host."}

	collectorSuccess  = Metric{"rdma_collector_success", "device collector", "1 if the collector read all that it should, else 0."}
	collectorDuration = Metric{"rdma_collector_duration_seconds", "device collector", "Time that the collector kept the device busy."}
	readAge           = Metric{"rdma_read_age_seconds", "device", "Time since the device's read began."}
	deviceInfo        = Metric{"rdma_device_info", "device driver pci_addr firmware node_guid board_id", "The device's identity."}
	deviceRole        = Metric{"rdma_device_role", "device role", "1 for the kind of function: pf, vf or unknown."}
	resources         = Metric{"rdma_resources", "device resource", "Number of the device's objects of each kind."}
	ownerInfo         = Metric{"rdma_owner_info", "device owner_kind owner uid", "1 while the owner holds the device."}

	portNamed       = Metric{"rdma_hw_counter_total", "device port name", "A counter whose name gives no valid metric name, or one that is taken."}
	typeNamed       = Metric{"rdma_qp_named_total", "device port qp_type name", "Sum of the dynamic counters for a name that gives no metric name."}
	ownerNamed      = Metric{"rdma_owner_named_total", "device port owner_kind owner name", "An owner's sum for a name that gives no metric name."}
	layoutValid     = Metric{"rdma_layout_valid", "device port", "0 on the safe path after a layout mismatch, else 1."}
	safePath        = Metric{"rdma_safe_path", "device port", "1 while only the q names are read, because a port read could overrun."}
	heldTotals      = Metric{"rdma_held_totals", "device port", "Number of totals that stand still because the kernel's sum is too low."}
	dynamicCounters = Metric{"rdma_dynamic_counters", "device port status", "Number of dynamic counters: valid, mismatched, unreadable or unchecked."}
	counterMode     = Metric{"rdma_qp_counter_mode", "device port mode", "1 for the way that queue pairs are bound: none, auto or manual."}
	autoMask        = Metric{"rdma_qp_auto_mask", "device port criteria", "1 if auto mode splits counters by this criterion: type or pid."}
	dumpStatus      = Metric{"rdma_qp_scrape_status", "device port result", "1 for the result of the dump in auto mode by type: ok, overflow or error."}
	optionalEnabled = Metric{"rdma_optional_counter_enabled", "device port counter", "1 if the optional counter is on, else 0."}

	portInfo = Metric{"rdma_port_info", "device port netdev link_layer state phys_state link_width link_speed pci_addr is_vf pf_device",
		"The port's link and function."}
	portState     = Metric{"rdma_port_state", "device port", "1 down, 2 init, 3 armed, 4 active, 5 active defer."}
	physicalState = Metric{"rdma_port_physical_state", "device port", "1 sleep, 2 polling, 3 disabled, 4 training, 5 link up, 6 recovery, 7 test."}
	portRate      = Metric{"rdma_port_rate_bytes_per_second", "device port", "The line rate of a port that is up, if it is known."}
	xmitBytes     = Metric{"rdma_port_xmit_bytes_total", "device port", "Bytes sent."}
	rcvBytes      = Metric{"rdma_port_rcv_bytes_total", "device port", "Bytes received."}
	saturated     = Metric{"rdma_counter_saturated", "device port counter", "1 for a narrow counter that is stuck at its maximum."}
	fileRefused   = Metric{"rdma_port_file_refused", "device port file", "1 for a file in counters/ that could not be read."}
)

// Metrics lists the families whose names do not come from a counter's.
func Metrics() []Metric {
	return []Metric{
		devices, netnsMode, buildInfo, demoInfo,
		collectorSuccess, collectorDuration, readAge, deviceInfo, deviceRole, resources, ownerInfo,
		portNamed, typeNamed, ownerNamed, layoutValid, safePath, heldTotals, dynamicCounters,
		counterMode, autoMask, dumpStatus, optionalEnabled,
		portInfo, portState, physicalState, portRate, xmitBytes, rcvBytes, saturated, fileRefused,
	}
}
