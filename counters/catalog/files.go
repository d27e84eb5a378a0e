package catalog

const (
	checkCable = "Clean and reseat the cable and optics; replace them if it goes on."
	checkPKeys = "Compare the job's partition key with the subnet manager's."
)

var fileEntries = []Entry{
	{Name: XmitData, Unit: Words, Meaning: "Data sent, in 4-byte words."},
	{Name: RcvData, Unit: Words, Meaning: "Data received, in 4-byte words."},
	{Name: "port_xmit_packets", Unit: Packets, Meaning: "Packets sent."},
	{Name: "port_rcv_packets", Unit: Packets, Meaning: "Packets received."},
	{Name: "unicast_xmit_packets", Unit: Packets, Meaning: "Unicast packets sent."},
	{Name: "unicast_rcv_packets", Unit: Packets, Meaning: "Unicast packets received."},
	{Name: "multicast_xmit_packets", Unit: Packets, Meaning: "Multicast packets sent."},
	{Name: "multicast_rcv_packets", Unit: Packets, Meaning: "Multicast packets received."},
	{Name: XmitWait, Bits: 32, Unit: Ticks, Class: Congestion, End: Outbound, Meaning: "Ticks in which the port had data to send and could not."},
	{Name: "link_downed", Bits: 8, Class: Flap, End: Link, Remedy: checkCable, Meaning: "Times that the link could not recover and went down."},
	{Name: "link_error_recovery", Bits: 8, Class: Warning, End: Link, Remedy: checkCable, Meaning: "Times that the link retrained without going down."},
	{Name: "symbol_error", Bits: 16, Class: Warning, End: Link, Remedy: checkCable, Meaning: "Minor errors seen on the link's lanes."},
	{Name: "port_rcv_errors", Bits: 16, Unit: Packets, Class: Warning, End: Link, Remedy: checkCable, Meaning: "Packets that arrived damaged or malformed."},
	{Name: "local_link_integrity_errors", Bits: 4, Class: Fault, End: Link, Remedy: checkCable,
		Meaning: "Times that physical errors passed the link's threshold."},
	{Name: "excessive_buffer_overrun_errors", Bits: 4, Class: Fault, End: Host,
		Meaning: "Runs of flow control periods in which the receive buffer overran.",
		Remedy:  "Check the adapter's PCIe link, and that its MTU and firmware suit the switch."},
	{Name: "port_rcv_remote_physical_errors", Bits: 16, Unit: Packets, Class: Warning, End: Inbound,
		Meaning: "Packets that an earlier hop had marked as bad.", Remedy: "Look for the upstream link with symbol errors."},
	{Name: "port_rcv_switch_relay_errors", Bits: 16, Unit: Packets, Class: Warning, End: Inbound,
		Meaning: "Packets dropped because they could not be forwarded.", Remedy: "Check the subnet manager's routes."},
	{Name: "port_xmit_discards", Bits: 16, Unit: Packets, Class: Warning, End: Outbound,
		Meaning: "Outgoing packets dropped while the port was down or congested.", Remedy: "Check for a flap, then for a blocked switch port."},
	{Name: "port_xmit_constraint_errors", Bits: 8, Unit: Packets, Class: Warning, End: LocalApp, Remedy: checkPKeys,
		Meaning: "Outgoing packets stopped by a partition check."},
	{Name: "port_rcv_constraint_errors", Bits: 8, Unit: Packets, Class: Warning, End: PeerApp, Remedy: checkPKeys,
		Meaning: "Incoming packets stopped by a partition check."},
	{Name: "VL15_dropped", Bits: 16, Unit: Packets, Class: Warning, End: Inbound,
		Meaning: "Subnet management packets dropped for lack of a buffer.", Remedy: "Look for a tool that floods the fabric with queries."},
}

// Carrier describes [CarrierDown], which only check reads.
var Carrier = Entry{
	Name: CarrierDown, Unit: Events, Class: Flap, End: Link, Remedy: checkCable,
	Meaning: "Times that the port's network interface lost its carrier.",
}
