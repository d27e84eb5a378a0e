package diagnose

import "regexp"

// A Cause is the part of a cluster that held a port back.
type Cause string

// The causes, in the order in which they are looked for. An earlier one can explain
// what would otherwise point to a later one.
const (
	Cable       Cause = "cable"
	Host        Cause = "host"
	Fabric      Cause = "fabric"
	Peer        Cause = "peer"
	Application Cause = "application"
)

var causes = []Cause{Cable, Host, Fabric, Peer, Application}

// plainName matches a port's name that a shell takes as it is.
var plainName = regexp.MustCompile(`^[\w.:/-]+$`)

// action says what to do about a cause on a port.
func (c Cause) action(port string) string {
	if !plainName.MatchString(port) {
		port = "DEVICE"
	}
	return map[Cause]string{
		Cable:       "Reseat the cable, then test it under load: rdmastatd check --cable=" + port + " --window=10m",
		Host:        "Check this node's PCIe link, NUMA placement and memory bandwidth.",
		Fabric:      "Look for congestion or drops on the switches along this rail.",
		Peer:        "Look among the job's other nodes for one that is slow or dead.",
		Application: "Tell the job's owner that it posts receives late or makes bad requests.",
	}[c]
}

// A limit is how often something must happen to be worth naming. The zero value
// is passed by a single event.
type limit struct {
	perSecond float64
	// perPacket is a share of the packets in the busier direction, so that a busy
	// port is allowed more. A port without traffic is held to perSecond alone.
	perPacket float64
	// unlessFull says that this is how a full link is shared, and so holds nothing
	// back if the port ran at nearly its line rate.
	unlessFull bool
}

// The limits. docs/report.md has the same reasons, and the dashboard the same numbers.
var (
	// One is enough for what ends a queue pair or stops the link.
	once = limit{}
	// InfiniBand allows a link about 120 symbol errors an hour, and a clean Ethernet
	// link with FEC has none.
	damage = limit{perSecond: 120.0 / 3600}
	// A lost packet makes the sender repeat all that was in flight, about a thousand
	// packets at 400 Gb/s. One in a million so costs a thousandth of the bandwidth.
	loss = limit{perSecond: 1, perPacket: 1e-6}
	// A timeout stalls a queue pair for tens of milliseconds to seconds.
	timeouts = limit{perSecond: 0.1}
	// Congestion control keeps a busy, healthy link just short of marking packets. At
	// one mark in a hundred, senders spend most of their time slowed down.
	marks = limit{perSecond: 1000, perPacket: 0.01, unlessFull: true}
	// The length of a tick depends on the adapter. At a few nanoseconds, one for each
	// packet is about as long a wait as the pause that counts on RoCE.
	waits = limit{perSecond: 1e6, perPacket: 1, unlessFull: true}
	// The adapter counts the seconds in which it waited for PCIe 30% of the time.
	stalls = limit{perSecond: 0.1}
)

const (
	// maxPause is the share of the time for which a link may be paused. The job loses
	// as much, and it is where operators open a ticket.
	maxPause = 0.05
	// fullLink is the share of the line rate that is left after the headers of large
	// packets and the gaps between them, with a margin.
	fullLink = 0.9
	// maxPacket is RDMA's largest MTU. It gives the fewest packets that some bytes took.
	maxPacket = 4096
)

// A sign is a group of counters that points to a cause, once one of them passes a limit.
type sign struct {
	cause Cause
	limit limit
	// counters are names, or for ethtool those of catalogue entries.
	counters []string
	// explainedBy are the causes that would also give this sign.
	explainedBy []Cause
}

// lossCounters count packets that had to be sent again.
var lossCounters = []string{"packet_seq_err", "out_of_sequence", "implied_nak_seq_err", "roce_adp_retrans"}

var signs = []sign{
	{Cable, once, []string{"link_downed", "link_down_events_phy", "link_error_recovery", "local_link_integrity_errors"}, nil},
	{Cable, damage, []string{"symbol_error", "port_rcv_errors", "rx_crc_errors_phy", "rx_pcs_symbol_err_phy", "rx_symbol_err_phy"}, nil},

	{Host, once, []string{"tx_pause_storm_{severity}_events", "excessive_buffer_overrun_errors"}, nil},
	{Host, loss, []string{"rx_discards_phy", "rx_prio{priority}_buf_discard", "rx_prio{priority}_cong_discard", "outbound_pci_buffer_overflow"}, nil},
	{Host, stalls, []string{"outbound_pci_stalled_{op}_events"}, nil},
	{Host, marks, []string{"rx_prio{priority}_marked"}, nil},

	{Fabric, marks, []string{"rp_cnp_handled"}, nil},
	{Fabric, marks, []string{"np_ecn_marked_roce_packets", "np_cnp_sent"}, []Cause{Host}},
	{Fabric, waits, []string{"port_xmit_wait"}, []Cause{Cable}},
	{Fabric, loss, lossCounters, []Cause{Cable, Host}},
	{Fabric, loss, []string{"port_xmit_discards", "tx_discards_phy"}, []Cause{Cable}},
	{Fabric, damage, []string{"rx_icrc_encapsulated", "port_rcv_remote_physical_errors"}, []Cause{Cable}},

	// With no sign of trouble on the way, it is the other end that does not answer.
	{Peer, timeouts, []string{"local_ack_timeout_err"}, []Cause{Cable, Host, Fabric}},
	{Peer, once, []string{"req_transport_retries_exceeded"}, []Cause{Cable, Host, Fabric}},
	{Peer, loss, []string{"rnr_nak_retry_err"}, nil},
	{Peer, once, []string{"req_rnr_retries_exceeded"}, nil},

	{Application, loss, []string{"out_of_buffer"}, nil},
	{Application, once, []string{"req_remote_access_errors", "req_remote_invalid_request", "resp_remote_access_errors", "resp_local_length_error"}, nil},
}
