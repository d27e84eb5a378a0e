package catalog

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// A Group is the source of a counter.
type Group string

// The groups. The first four are mlx5's hardware counters, in wire order.
const (
	Q        Group = "q"
	Cong     Group = "cong"
	ExtPPCNT Group = "ext_ppcnt"
	Optional Group = "optional"
	File     Group = "counters/"
	Ethtool  Group = "ethtool"
)

// A Class says what a rise means for the health of a node.
type Class string

// The classes.
const (
	// Routine events happen on every healthy host.
	Routine Class = "routine"
	// Congestion events show flow control at work.
	Congestion Class = "congestion"
	// PauseTime counts the microseconds for which a link stood still.
	PauseTime Class = "pause"
	// Warning events are errors that a peer or an application can cause.
	Warning Class = "warning"
	// Flap events are losses of the link.
	Flap Class = "flap"
	// Fault events are errors of this node's adapter, cable or optics.
	Fault Class = "fault"
)

// IsError reports whether events of this class are errors of any kind.
func (c Class) IsError() bool { return c == Warning || c == Flap || c == Fault }

// An End is the part of a connection that a rise points to.
type End string

// The ends.
const (
	Inbound   End = "the path to this node"
	Outbound  End = "the path from this node to its peer"
	EitherWay End = "the path between this node and its peer, either way"
	LocalApp  End = "the application on this node"
	PeerApp   End = "the application on the peer"
	Link      End = "this port's cable, optics or switch port"
	Host      End = "this node's adapter or PCIe bus"
)

// A Unit is what a counter counts.
type Unit string

// The units. An entry that names none counts Events.
const (
	Events       Unit = "events"
	Packets      Unit = "packets"
	Bytes        Unit = "bytes"
	Bits         Unit = "bits"
	Words        Unit = "4-byte words"
	Ticks        Unit = "ticks"
	Microseconds Unit = "microseconds"
	Seconds      Unit = "seconds"
	Percent      Unit = "percent"
)

// WordSize is the number of bytes in one of the Words, at any link width.
const WordSize = 4

// An Entry is what is known of one name.
type Entry struct {
	// Name is the kernel's. An Ethtool entry may hold {label} placeholders.
	Name  string
	Group Group
	// Bits is the width on mlx5. A narrow file stops at its maximum, and any
	// other narrow counter wraps.
	Bits  int
	Unit  Unit
	Gauge bool
	Class Class
	// Metric is the whole metric name, where it does not follow from Name.
	Metric  string
	Meaning string
	End     End
	Remedy  string
}

// The names that the rest of the program treats specially.
const (
	XmitData      = "port_xmit_data"
	RcvData       = "port_rcv_data"
	XmitWait      = "port_xmit_wait"
	CorrectedBits = "rx_corrected_bits_phy"
	// CarrierDown is an interface's count of carrier losses in sysfs.
	CarrierDown = "carrier_down_count"
)

// All returns every entry, group by group. The slice must not be modified.
var All = sync.OnceValue(func() []Entry {
	return slices.Concat(
		in(Q, 32, qEntries), in(Cong, 64, congEntries), in(ExtPPCNT, 64, extPPCNTEntries),
		in(Optional, 64, optionalEntries), in(File, 64, fileEntries), in(Ethtool, 64, ethtoolEntries))
})

// in fills in what the entries of a group leave out.
func in(group Group, bits int, entries []Entry) []Entry {
	for i := range entries {
		e := &entries[i]
		e.Group = group
		if e.Bits == 0 {
			e.Bits = bits
		}
		if e.Unit == "" {
			e.Unit = Events
		}
		if e.Class == "" {
			e.Class = Routine
		}
	}
	return entries
}

var byName = sync.OnceValue(func() map[string]*Entry {
	index := map[string]*Entry{}
	for i, e := range All() {
		if e.Group != Ethtool {
			index[e.Name] = &All()[i]
		}
	}
	return index
})

// Lookup returns the entry of a hardware counter or a counters/ file. For an
// unknown name it returns false and a generic entry.
func Lookup(name string) (Entry, bool) {
	if e, ok := byName()[strings.TrimPrefix(name, RepresentorPrefix)]; ok {
		return *e, true
	}
	return Entry{Name: name, Unit: Events, Class: Routine, Gauge: isForeignGauge(name), Meaning: "A value reported by the RDMA driver."}, false
}

// Describe returns the entry of a name from any group, ethtool's included.
func Describe(name string) Entry {
	if s, ok := LookupEthtool(name); ok {
		return *s.Entry
	}
	entry, _ := Lookup(name)
	return entry
}

// Names returns every name in the catalogue, sorted, with ethtool's placeholders
// filled in. The slice must not be modified.
var Names = sync.OnceValue(func() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(statistics())), maps.Keys(byName()))
	slices.Sort(names)
	return slices.Clip(names)
})

// RepresentorPrefix begins each name of a switchdev representor port.
const RepresentorPrefix = "vport_"

// isForeignGauge knows the levels among bnxt_re's, mana's and hfi1's names,
// which nothing on the wire marks.
func isForeignGauge(name string) bool {
	return strings.HasPrefix(name, "active_") || strings.HasPrefix(name, "watermark_") ||
		slices.Contains([]string{"db_fifo_register", "current_rate", "num_qps_congested", "DRIVER_CtxtsOpen"}, name)
}

// IsSetting reports whether a file in hw_counters/ is a control, not a counter.
func IsSetting(name string) bool { return name == "lifespan" || name == "clear_counters" }

// Saturated reports whether a counters/ file has stopped at its maximum. files
// are the names of all the port's files: an adapter without the extended ones
// has 32-bit data and packet counters.
func Saturated(name string, value uint64, files []string) bool {
	if value < 1<<4-1 || value&(value+1) != 0 {
		return false
	}
	e, _ := Lookup(name)
	if e.Bits == 64 && !slices.Contains(files, "unicast_rcv_packets") {
		e.Bits = 32
	}
	return e.Group == File && value == ^uint64(0)>>(64-e.Bits)
}
