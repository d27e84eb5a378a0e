package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/role"
	"github.com/rdmastatd/rdmastatd/internal/interval"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

type (
	// An edit changes a healthy device, whose port is p.
	edit func(r *counters.Reading, p *counters.Port)
	// A part adds a PCI function to a read of the host.
	part func(*snapshot.Snapshot)
	// reads are a host's reads, a second apart.
	reads [][]part
)

// card is an InfiniBand device with one active port at 400 Gb/s, before the edits.
func card(name string, edits ...edit) part {
	return func(s *snapshot.Snapshot) {
		r := counters.Reading{Time: s.Time, Device: counters.Device{Name: name, Address: "pci-" + name, Registration: uint64(name[0]), Driver: "mlx5_core", Firmware: "28.1"},
			Results: []counters.Result{{Collector: counters.CollectHardware}, {Collector: counters.CollectPort}},
			Ports:   []counters.Port{{Number: 1, Role: role.Uplink, Link: &counters.Link{Layer: "InfiniBand", State: rdmanl.PortActive}}}}
		for _, e := range append([]edit{rate(400)}, edits...) {
			e(&r, &r.Ports[0])
		}
		s.Readings = append(s.Readings, r)
	}
}

func cardA(edits ...edit) []part { return []part{card("a", edits...)} }

func other(name string, status counters.FunctionStatus, reporters ...counters.Reporter) part {
	return func(s *snapshot.Snapshot) {
		s.OtherFunctions = append(s.OtherFunctions, counters.Function{Address: "pci-" + name, Status: status, Reporters: reporters})
	}
}

func down(_ *counters.Reading, p *counters.Port)     { p.Link.State = rdmanl.PortDown }
func roce(_ *counters.Reading, p *counters.Port)     { p.Link.Layer, p.MTU = counters.Ethernet, 1500 }
func inPod(_ *counters.Reading, p *counters.Port)    { p.Link.Lent, p.Link.State = true, rdmanl.PortDown }
func hidden(_ *counters.Reading, p *counters.Port)   { p.Hidden = true }
func noState(_ *counters.Reading, p *counters.Port)  { p.Link = nil }
func refused(_ *counters.Reading, p *counters.Port)  { p.Refused = []string{"symbol_error"} }
func reloaded(r *counters.Reading, _ *counters.Port) { r.Device.Registration += 1000 }
func renamed(r *counters.Reading, _ *counters.Port)  { r.Device.Name = "renamed" }
func vf(r *counters.Reading, p *counters.Port)       { r.Device.ParentAddress, p.Role = "pci-z", role.VF }
func hung(r *counters.Reading, p *counters.Port)     { r.Ports = nil; failed("hw")(r, p) }

func noHardware(r *counters.Reading, p *counters.Port) { p.Hardware.Error = "EIO"; failed("hw")(r, p) }
func withheld(r *counters.Reading, p *counters.Port) {
	p.Hardware.Withheld = "unsafe"
	failed("hw")(r, p)
}
func switchdev(r *counters.Reading, p *counters.Port) { p.Number, p.Function = 9, r.Device.Address }

// secondDown adds a port that is down.
func secondDown(r *counters.Reading, _ *counters.Port) {
	r.Ports = append(r.Ports, counters.Port{Number: 2, Role: role.Uplink, Link: &counters.Link{State: rdmanl.PortDown}})
}

func rate(gbps float64) edit {
	return func(_ *counters.Reading, p *counters.Port) {
		p.Link.BytesPerSecond, p.Link.Speed = gbps*1e9/8, fmt.Sprint(gbps, " Gb/sec")
	}
}

func failed(c counters.Collector) edit {
	return func(r *counters.Reading, _ *counters.Port) {
		r.Results = append(slices.DeleteFunc(r.Results, func(x counters.Result) bool { return x.Collector == c }), counters.Result{Collector: c, Error: "EIO"})
	}
}

func file(name string, n uint64) edit {
	return func(_ *counters.Reading, p *counters.Port) {
		p.Files.Names, p.Files.Numbers = append(p.Files.Names, name), append(p.Files.Numbers, n)
	}
}

func flaps(n uint64) edit   { return file("link_downed", n) }
func symbols(n uint64) edit { return file("symbol_error", n) }

func ethtool(name string, n uint64) edit {
	return func(_ *counters.Reading, p *counters.Port) {
		p.Netdevs = []counters.Netdev{{Name: "eth0", Values: counters.Values{Names: []string{name}, Numbers: []uint64{n}}}}
	}
}

func carrier(n uint32) edit {
	return func(_ *counters.Reading, p *counters.Port) { p.Link.CarrierDowns = &n }
}

// hardware gives the port one hardware counter, out_of_buffer, and some dynamic counters.
func hardware(path counters.Path, dump counters.Dump) edit {
	return func(_ *counters.Reading, p *counters.Port) {
		names := []string{"out_of_buffer"}
		p.Hardware = counters.Hardware{Path: path, Samples: []counters.Values{{Names: names, Numbers: []uint64{0}}}, Dumps: []counters.Dump{dump}}
		p.Hardware.Layout.Names = names
	}
}

func bond(secondIsUp bool) edit {
	return func(r *counters.Reading, p *counters.Port) {
		p.Link.Layer, p.Link.Members = counters.Ethernet, []counters.BondMember{{Address: r.Device.Address, Up: true}, {Address: "pci-m", Up: secondIsUp}}
	}
}

// pcie adds a link whose ends both support 32 GT/s and 16 lanes.
func pcie(speed float64, width int) edit {
	return func(r *counters.Reading, _ *counters.Port) {
		r.Adapter.PCIe = append(r.Adapter.PCIe, counters.PCIeLink{Speed: speed, Width: width, MaxSpeed: 32, PeerSpeed: 32, MaxWidth: 16, PeerWidth: 16})
	}
}

func noBridge(r *counters.Reading, _ *counters.Port) { r.Adapter.PCIe[0].NoPeer = true }

func sensor(celsius, critical float64) edit {
	return func(r *counters.Reading, _ *counters.Port) {
		r.Adapter.Sensors = []counters.Sensor{{Celsius: celsius, Critical: critical}}
	}
}

func reporter(name string, healthy bool, errors uint64) edit {
	return func(r *counters.Reading, _ *counters.Port) {
		r.Adapter.Reporters = []counters.Reporter{{Name: name, Healthy: healthy, Errors: errors}}
	}
}

// judge returns the verdict on the last read. Each of the criteria is an expectation,
// fail-on=NAME[=N] or cable=PORT.
func (all reads) judge(t *testing.T, criteria string) Verdict {
	t.Helper()
	var j Judge
	for word := range strings.FieldsSeq(criteria) {
		var err error
		switch key, value, _ := strings.Cut(word, "="); key {
		case "cable":
			j.Cable, err = ParseCable(value)
		case "fail-on":
			j.FailOn = append(j.FailOn, Threshold{})
			j.FailOn[len(j.FailOn)-1], err = ParseThreshold(value)
		default:
			j.Expect = append(j.Expect, Expectation{})
			j.Expect[len(j.Expect)-1], err = ParseExpectation(word)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	since, now := new(interval.Interval), counters.Report{}
	for i, parts := range all {
		s := snapshot.Snapshot{Time: time.Unix(int64(i), 0)}
		for _, add := range parts {
			add(&s)
		}
		now = since.Add(s)
		j.Observe(now)
	}
	if len(all) == 1 {
		since = nil
	}
	return j.Verdict(now, since)
}

// brief lists a verdict's findings in their order, with a star on each event.
func brief(v Verdict) string {
	var list []string
	for _, f := range v.Findings {
		s := strings.Join(strings.Fields(fmt.Sprint(f.Severity, " ", f.Rule, " ", Place(f.Device, f.Port), " ", f.Counter)), " ")
		if f.Event {
			s += "*"
		}
		list = append(list, s)
	}
	return strings.Join(list, "; ")
}

type table []struct {
	name, criteria string
	reads          reads
	want           string
}

func (cases table) run(t *testing.T) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			if got := brief(c.reads.judge(t, c.criteria)); got != c.want {
				t.Errorf("the findings are %q, want %q", got, c.want)
			}
		})
	}
}

var a, b, aDown, bDown, bLent = card("a"), card("b"), card("a", down), card("b", down), other("b", counters.Lent)

func TestEachStateHasItsSeverity(t *testing.T) {
	short := hardware(counters.PortRead, counters.Dump{Counters: []counters.Dynamic{{QPs: 1}}})
	table{
		{"a port that may have no cable is no fault", "", reads{{a, bDown}}, ""},
		{"errors of the past are no fault", "", reads{cardA(flaps(3), symbols(9), reporter("fw_fatal", true, 2))}, ""},
		{"every uplink is down", "", reads{{aDown, bDown}}, "fault all-ports-down a/1"},
		{"the last active port goes down", "", reads{{aDown, b}, {aDown, bDown}}, "fault all-ports-down b/1; fault port-down b/1"},
		{"a port stays down", "", reads{{a, b}, {a, bDown}, {a, bDown}}, "fault port-down b/1"},
		{"a port stays below its best rate", "", reads{{a}, cardA(rate(200)), cardA(rate(200))}, "fault port-slower a/1"},
		{"an unknown rate is not slower", "", reads{{a}, cardA(rate(0))}, ""},
		{"another link layer has its own best rate", "", reads{{a}, cardA(roce, rate(200))}, ""},
		{"the only device goes", "", reads{{a}, {}}, "fault device-gone a"},
		{"a renamed device has not gone", "", reads{{a}, cardA(renamed)}, ""},
		{"a device that hangs has not gone", "", reads{{a}, cardA(hung)}, "unknown unreadable a"},
		{"a hung device hides no other's loss", "", reads{{a, b}, cardA(hung)}, "fault device-gone b; unknown unreadable a"},
		{"an unused card that goes hides no fault", "", reads{{aDown, bDown}, {aDown}}, "fault all-ports-down a/1; warning device-gone b"},
		{"each port of a card has its own past", "", reads{cardA(secondDown), cardA(secondDown)}, ""},
		{"an uplink keeps its past in switchdev mode", "", reads{{a, b}, {a, card("b", switchdev, down)}}, "fault port-down b/9"},
		{"there is no device", "", reads{{}}, "unknown no-device"},
		{"there are only virtual functions", "", reads{cardA(vf, down, failed("hw"))}, "warning no-device"},
		{"every device is lent", "", reads{{b}, {bLent}}, ""},
		{"a lent device comes back down", "", reads{{a, b}, {a, bLent}, {a, bDown}}, ""},
		{"a device comes back down from a guest", "", reads{{a, b}, {a, other("b", counters.OtherDriver)}, {a, bDown}}, ""},
		{"only the lent device is forgotten", "", reads{{a, b}, {other("a", counters.Excluded), bLent}, {aDown, b}}, "fault port-down a/1"},
		{"an interface is in a pod", "", reads{{a}, cardA(inPod)}, ""},
		{"an interface comes back down from a pod", "", reads{{a, b}, {a, card("b", inPod)}, {a, bDown}}, ""},
		{"a member of a bond is down", "", reads{cardA(bond(true)), cardA(bond(false), rate(200))}, "fault bond-member-down a/1"},
		{"a function joins a bond", "", reads{{card("a", roce), card("m", roce)}, cardA(bond(true))}, ""},
		{"the members of a hung bond have not gone", "", reads{cardA(bond(true)), cardA(hung)}, "unknown unreadable a"},
		{"a dynamic counter is short", "", reads{cardA(short)}, "fault layout a/1"},
		{"a virtual function has a short counter", "", reads{{a, card("v", vf, short)}}, "fault layout v/1"},
		{"the short counter went during the read", "", reads{cardA(hardware(counters.SafeAfterMismatch, counters.Dump{}))}, "fault layout a/1"},
		{"an old kernel has shown no counter", "", reads{cardA(hardware(counters.SafeUntilProven, counters.Dump{}))}, "warning layout a/1"},
		{"an old kernel cannot send a counter", "", reads{cardA(hardware(counters.SafeUntilProven, counters.Dump{Unreadable: []uint32{1}}))}, "unknown unreadable a/1"},
		{"a sensor is at its limit", "", reads{{card("a", sensor(105, 105)), card("b", sensor(104, 105)), card("c", sensor(120, 0))}}, "fault temperature a"},
		{"the firmware has not recovered", "", reads{{card("a", reporter("fw_fatal", false, 1)), card("b", reporter("tx", false, 1))}}, "fault firmware a"},
		{"a narrow link cannot carry the rate", "", reads{cardA(pcie(32, 8))}, "fault pcie a"},
		{"a slow link can carry the rate", "", reads{{card("a", pcie(16, 16), rate(200)), b}}, "warning pcie a"},
		{"the line code counts", "", reads{{card("a", pcie(5, 8), rate(33)), card("b", pcie(5, 8), rate(32))}}, "fault pcie a; warning pcie b"},
		{"the worst link counts", "", reads{cardA(pcie(16, 16), pcie(8, 8), pcie(32, 8), rate(200))}, "fault pcie a"},
		{"unknown values of a link are not judged", "", reads{cardA(pcie(0, 16), pcie(32, 0))}, ""},
		{"only the width counts with no bridge", "", reads{{card("a", pcie(8, 16), noBridge), card("b", pcie(32, 8), noBridge)}}, "fault pcie b"},
		{"the hardware counters cannot be read", "", reads{cardA(failed("hw"), failed("port"))}, "unknown unreadable a"},
		{"they are withheld by choice", "", reads{cardA(withheld)}, ""},
		{"the state cannot be read", "", reads{cardA(noState, failed("port"))}, "unknown unreadable a/1"},
		{"the files and ethtool cannot be read", "", reads{cardA(failed("port"), failed("ethtool"))}, "warning unreadable a; warning unreadable a"},
		{"a file is refused", "", reads{cardA(refused, failed("port"))}, "warning unreadable a/1"},
		{"counters are saturated", "", reads{cardA(symbols(65535), file("port_xmit_wait", 1<<32-1))}, "warning saturated a/1 symbol_error"},
	}.run(t)
}

func TestExpectationsAreMetAndSayWhichPortsMatter(t *testing.T) {
	hot := sensor(105, 105)
	table{
		{"every property is met", "ports=1,rate=400,link=roce,device=pci-a,mtu=1500,pcie=32x16,firmware=28.1", reads{cardA(roce, pcie(32, 16))}, ""},
		{"a card is missing", "ports=2", reads{{a}}, "fault expectation"},
		{"a port is down", "ports=2", reads{{a, bDown}}, "fault expectation b/1"},
		{"a port is unreadable", "ports=1", reads{cardA(hung)}, "fault expectation a; unknown unreadable a"},
		{"an active port has no counters", "ports=1", reads{cardA(noHardware)}, "fault expectation a/1; unknown unreadable a/1"},
		{"one of two is unmet", "ports=2,link=ib ports=1,link=roce", reads{{a, b, card("c", roce)}, {a, bDown, card("c", roce)}}, "fault port-down b/1; fault expectation b/1"},
		{"an unknown rate excuses no other mismatch", "ports=1,rate=400,link=roce", reads{cardA(rate(0))}, "fault expectation"},
		{"a higher rate is wrong too", "ports=1,rate=200", reads{{a}}, "fault expectation a/1"},
		{"the link layer is wrong", "ports=1,link=roce", reads{{a}}, "fault expectation"},
		{"the MTU is wrong", "ports=1,mtu=9000", reads{cardA(roce)}, "fault expectation a/1"},
		{"the firmware is unknown", "ports=1,firmware=28.2", reads{cardA(func(r *counters.Reading, _ *counters.Port) { r.Device.Firmware = "" })}, "unknown expectation a/1"},
		{"the firmware is wrong", "ports=1,firmware=28.2", reads{{a}}, "fault expectation a/1"},
		{"a link above the card is too weak", "ports=1,pcie=32x16", reads{cardA(pcie(32, 16), pcie(32, 8))}, "fault pcie a; fault expectation a/1"},
		{"pcie replaces the rule", "ports=1,pcie=16x16", reads{cardA(pcie(32, 8))}, ""},
		{"no other key replaces the rule", "ports=1", reads{cardA(pcie(32, 8))}, "fault pcie a"},
		{"the rate cannot be told", "ports=2,rate=400", reads{{a, card("b", rate(0))}}, "unknown expectation b/1"},
		{"the MTU and the link cannot be told", "ports=1,mtu=9000 ports=1,pcie=32x16", reads{{a, b}}, "unknown expectation a/1; unknown expectation b/1"},
		{"a port meets only one", "ports=1 ports=1,rate=400", reads{{a}}, "fault expectation"},
		{"their order does not matter", "ports=1 ports=1,rate=400", reads{{a, card("b", rate(200))}}, ""},
		{"no other port stands in for a named one", "ports=1,device=b", reads{{a, bDown}}, "fault expectation b/1"},
		{"the port that went down is blamed", "ports=2", reads{{aDown, b, card("c")}, {aDown, bDown, card("c")}}, "fault port-down b/1; fault expectation b/1"},
		{"a healthy port with another job is not blamed", "ports=2,rate=400", reads{{a, card("b", roce, rate(25))}}, "fault expectation"},
		{"a lent device counts", "ports=2,rate=400", reads{{a, bLent}}, ""},
		{"a lent device of the right kind counts", "ports=2,link=ib", reads{{a, b}, {a, bLent}}, ""},
		{"a lent interface counts at any rate", "ports=1,rate=200,mtu=9000", reads{cardA(roce, inPod)}, ""},
		{"a lent device of another kind does not count", "ports=2,link=ib", reads{{a, card("b", roce)}, {a, bLent}}, "fault expectation"},
		{"an excluded device does not count", "ports=2", reads{{a, other("b", counters.Excluded)}}, "fault expectation"},
		{"a port that fits none gives only warnings", "ports=1,link=ib", reads{{a, card("b", roce, hot, bond(false))}}, "warning temperature b; warning bond-member-down b/1"},
		{"a hung device is remembered to fit none", "ports=1,link=ib", reads{{a, card("b", roce)}, {a, card("b", hung)}}, "warning unreadable b"},
		{"a crash of an active spare matters", "ports=1", reads{{a, card("b", reporter("fw_fatal", true, 0))}, {a, card("b", reporter("fw_fatal", true, 1))}}, "fault firmware b fw_fatal*"},
		{"an active spare matters", "ports=1", reads{{a, card("b", hot)}}, "fault temperature b"},
		{"spares that are down or gone do not matter", "ports=1", reads{{a, b, card("c")}, {a, bDown}}, "warning device-gone c; warning port-down b/1"},
		{"a needed device that is gone matters", "ports=2", reads{{a, b}, {a}}, "fault device-gone b; fault expectation"},
	}.run(t)
}

func TestEachEventAndBlindSpotHasItsSeverity(t *testing.T) {
	rises := func(name string, by uint64) reads { return reads{cardA(file(name, 1)), cardA(file(name, 1+by))} }
	fatal := func(errors uint64) []part { return cardA(reporter("fw_fatal", true, errors)) }
	released := hardware(counters.PortRead, counters.Dump{Counters: []counters.Dynamic{{Values: counters.Values{Names: []string{"out_of_buffer"}, Numbers: []uint64{0}}}}})
	held := reads{cardA(hardware(counters.PortRead, counters.Dump{})), cardA(released)}
	table{
		{"nothing rises", "fail-on=symbol_error", reads{cardA(flaps(3), symbols(9)), cardA(flaps(3), symbols(9))}, ""},
		{"the firmware crashes", "", reads{fatal(1), fatal(2)}, "fault firmware a fw_fatal*"},
		{"it crashed before the first read", "", reads{fatal(1), fatal(1)}, ""},
		{"it crashes after its count began anew", "", reads{fatal(3), fatal(1)}, "fault firmware a fw_fatal*"},
		{"it crashes while lent", "", reads{fatal(0), {other("a", counters.Lent, counters.Reporter{Name: "fw_fatal", Healthy: true, Errors: 1})}}, "fault firmware a fw_fatal*"},
		{"another reporter counts an error", "", reads{cardA(reporter("tx", true, 0)), cardA(reporter("tx", true, 1))}, "warning firmware a tx*"},
		{"two counters show one flap", "", reads{cardA(flaps(0), ethtool("link_down_events_phy", 0)), cardA(flaps(1), ethtool("link_down_events_phy", 1))}, "fault rise a/1 link_downed*"},
		{"the carrier stands in", "", reads{cardA(carrier(0)), cardA(carrier(1))}, "fault rise a/1 carrier_down_count*"},
		{"the wire overrules the carrier", "", reads{cardA(flaps(0), carrier(0)), cardA(flaps(0), carrier(1))}, ""},
		{"a port was down at one read", "", reads{cardA(flaps(0)), cardA(flaps(0), down), cardA(flaps(0))}, "fault port-down a/1*"},
		{"only its interface was down", "", reads{cardA(roce, flaps(0)), cardA(roce, flaps(0), down), cardA(roce, flaps(0))}, ""},
		{"its wire was down too", "", reads{cardA(roce, flaps(0)), cardA(roce, flaps(0), down), cardA(roce, flaps(1))}, "fault port-down a/1*; fault rise a/1 link_downed*"},
		{"its wire has no counter", "", reads{cardA(roce, symbols(0)), cardA(roce, down), cardA(roce)}, "fault port-down a/1*"},
		{"integrity errors rise", "", rises("local_link_integrity_errors", 1), "fault rise a/1 local_link_integrity_errors*"},
		{"buffer overruns rise", "", rises("excessive_buffer_overrun_errors", 1), "fault rise a/1 excessive_buffer_overrun_errors*"},
		{"traffic rises", "fail-on=symbol_error", rises("port_xmit_data", 9), ""},
		{"a rise is below its threshold", "fail-on=symbol_error=5", rises("symbol_error", 4), "warning rise a/1 symbol_error*"},
		{"a rise reaches its threshold", "fail-on=symbol_error=5", rises("symbol_error", 5), "fault fail-on a/1 symbol_error*"},
		{"a threshold has the metric's name", "fail-on=rdma_symbol_error_total", rises("symbol_error", 1), "fault fail-on a/1 symbol_error*"},
		{"nothing is compared across a reload", "", reads{cardA(flaps(0)), cardA(flaps(1), reloaded)}, "warning baseline a*"},
		{"a flap saturates the only counter of them", "", rises("link_downed", 254), "fault rise a/1 link_downed*; warning saturated a/1 link_downed"},
		{"it stays saturated", "", reads{cardA(flaps(255)), cardA(flaps(255))}, "unknown saturated a/1 link_downed; warning saturated a/1 link_downed"},
		{"a namespace hides flaps", "", reads{cardA(hidden), cardA(hidden)}, "unknown unreadable a/1; warning unreadable a/1"},
		{"a counter that decides is lost", "", reads{cardA(flaps(0), symbols(0)), cardA(failed("port"))}, "unknown unreadable a/1 link_downed; warning unreadable a"},
		{"a counter of faults is lost", "", reads{cardA(file("local_link_integrity_errors", 0)), cardA(failed("port"))}, "unknown unreadable a/1 local_link_integrity_errors; warning unreadable a"},
		{"only another file is lost", "", reads{cardA(flaps(0), symbols(0)), cardA(flaps(0), failed("port"))}, "warning unreadable a"},
		{"the baseline lacks a counter", "", reads{{a}, cardA(symbols(0), flaps(0))}, "warning baseline a/1 link_downed"},
		{"it lacks a threshold's counter", "fail-on=symbol_error", reads{{a}, cardA(flaps(0), symbols(0))}, "unknown baseline a/1 symbol_error"},
		{"a threshold's counter is saturated", "fail-on=symbol_error", reads{cardA(symbols(65535)), cardA(symbols(65535))}, "unknown saturated a/1 symbol_error; warning saturated a/1 symbol_error"},
		{"a threshold's collector is off", "fail-on=rx_crc_errors_phy", reads{{a}, {a}}, "unknown fail-on rx_crc_errors_phy"},
		{"a threshold is one of ethtool's", "fail-on=rx_crc_errors_phy", reads{cardA(ethtool("rx_crc_errors_phy", 0)), cardA(ethtool("rx_crc_errors_phy", 1))}, "fault fail-on a/1 rx_crc_errors_phy*"},
		{"this node lacks a threshold's counter", "fail-on=out_of_buffer", reads{{a}, {a}}, ""},
		{"a total is held as a job ends", "", held, ""},
		{"a threshold's total is held", "fail-on=out_of_buffer", held, "unknown unreadable a/1 out_of_buffer"},
	}.run(t)
}

func TestACableIsJudgedAloneAndStrictly(t *testing.T) {
	clean, slow, crc := cardA(symbols(0)), cardA(symbols(0), rate(200)), cardA(roce, ethtool("rx_crc_errors_phy", 0))
	table{
		{"other ports are not judged", "cable=a/1 ports=8", reads{{clean[0], b}, {clean[0], bDown}}, ""},
		{"nor is the card's other port", "cable=a/1", reads{cardA(symbols(0), secondDown), cardA(symbols(0), secondDown)}, ""},
		{"corrected bits are no errors", "cable=a", reads{cardA(symbols(0), ethtool("rx_corrected_bits_phy", 0)), cardA(symbols(0), ethtool("rx_corrected_bits_phy", 9))}, ""},
		{"it fits no expectation", "cable=a ports=1,link=roce,rate=100", reads{clean, cardA(symbols(1))}, "fault cable a/1 symbol_error*"},
		{"its device hangs", "cable=a/1", reads{clean, cardA(hung)}, "unknown cable a; unknown unreadable a"},
		{"one error is a fault", "cable=pci-a", reads{clean, cardA(symbols(1))}, "fault cable a/1 symbol_error*"},
		{"the port is down", "cable=a", reads{cardA(symbols(0), down), cardA(symbols(0), down)}, "fault all-ports-down a/1; fault cable a/1"},
		{"it is below the baseline's rate", "cable=a", reads{clean, slow}, "fault port-slower a/1"},
		{"it is below the expected rate", "cable=a ports=1,rate=400", reads{slow, slow}, "fault cable a/1"},
		{"an expected rate replaces the baseline's", "cable=a ports=1,rate=200", reads{clean, slow}, ""},
		{"its rate cannot be told", "cable=a ports=1,rate=400", reads{clean, cardA(symbols(0), rate(0))}, "unknown cable a/1"},
		{"flaps alone say too little", "cable=a", reads{cardA(flaps(0)), cardA(flaps(0))}, "unknown cable a/1"},
		{"RoCE needs ethtool", "cable=a", reads{cardA(roce, symbols(0)), cardA(roce, symbols(0))}, "unknown cable a/1"},
		{"RoCE has ethtool", "cable=a", reads{crc, crc}, ""},
		{"its errors are saturated", "cable=a", reads{cardA(symbols(65535)), cardA(symbols(65535))}, "unknown saturated a/1 symbol_error; warning saturated a/1 symbol_error"},
	}.run(t)
}

func TestTheWeightiestFindingGivesTheVerdict(t *testing.T) {
	for want, r := range map[string]reads{
		"HEALTHY: 2 ports on 2 devices, 1 active":                   {{a, bDown}},
		"HEALTHY: warning: a: the ethtool collector failed":         {cardA(failed("ethtool"))},
		"UNKNOWN: b: cannot read the hardware counters (+1 more)":   {{card("a", hidden), card("b", hung)}},
		"FAULTY: b/1: the rate fell from 400 to 100 Gb/s (+1 more)": {{a, b}, {card("a", hung), card("b", rate(100))}},
	} {
		if got := r.judge(t, "").Summary(); got != want {
			t.Errorf("the summary is %q, want %q", got, want)
		}
	}
}

func TestOnlyTheFaultOfAnEventIsHeldAndARepeatRenewsIt(t *testing.T) {
	flap := func(device string) Finding {
		return Finding{Severity: Fault, Rule: RuleRise, Device: device, Event: true}
	}
	var j Judge
	for _, step := range []struct {
		minute int64
		found  []Finding
		want   string
	}{
		{0, []Finding{flap("a"), flap("b"), {Severity: Fault, Rule: RulePCIe}, {Severity: Warning, Rule: RuleRise, Event: true}}, "fault rise a*; fault rise b*; fault pcie; warning rise*"},
		{10, []Finding{flap("b")}, "fault rise b*; fault rise a*"},
		{29, nil, "fault rise b*; fault rise a*"},
		{30, nil, "fault rise b*"},
		{40, nil, ""},
	} {
		v := Verdict{Findings: step.found}
		if j.Hold(&v, time.Unix(60*step.minute, 0), 30*time.Minute); brief(v) != step.want {
			t.Errorf("at minute %d the findings are %q, want %q", step.minute, brief(v), step.want)
		}
	}
}

func TestACableTestGivesItsTrafficAndBitErrorRate(t *testing.T) {
	at := func(n uint64) []part {
		return cardA(file("port_xmit_data", n), file("port_rcv_data", 2*n), ethtool("rx_corrected_bits_phy", n))
	}
	v := reads{at(0), at(0), at(800)}.judge(t, "cable=a")
	if len(v.Cables) != 1 {
		t.Fatalf("the cables are %v", v.Cables)
	}
	c := v.Cables[0]
	if got, want := fmt.Sprintf("%g %d %d %.1e", c.Seconds, *c.Sent, *c.Received, *c.BitErrorRate), "2 3200 6400 1.0e-09"; got != want {
		t.Errorf("the seconds, bytes and rate are %s, want %s", got, want)
	}
}

func TestAJudgeReportsAnEventOnce(t *testing.T) {
	var j Judge
	var since interval.Interval
	for _, step := range []struct {
		errors uint64
		want   string
	}{{0, ""}, {1, "fault firmware a fw_fatal*"}, {1, ""}} {
		var s snapshot.Snapshot
		card("a", reporter("fw_fatal", true, step.errors))(&s)
		now := since.Add(s)
		j.Observe(now)
		if got := brief(j.Verdict(now, &since)); got != step.want {
			t.Errorf("the findings are %q, want %q", got, step.want)
		}
	}
}

func TestMalformedCriteriaAreRefused(t *testing.T) {
	for s := range strings.FieldsSeq("rate=400 ports=-1 ports=1,ports=2 ports=1,speed=1 ports=1,rate=0 ports=1,rate=inf ports=1,link=eth ports=1,device=( ports=1,mtu=0 ports=1,pcie=32 ports=1,pcie=x16") {
		if _, err := ParseExpectation(s); err == nil {
			t.Errorf("the expectation %s is accepted", s)
		}
	}
	for _, s := range []string{"/1", "a/0", "a/x"} {
		if _, err := ParseCable(s); err == nil {
			t.Errorf("the cable %s is accepted", s)
		}
	}
	for _, s := range []string{"=1", "a=0", "a=x"} {
		if _, err := ParseThreshold(s); err == nil {
			t.Errorf("the threshold %s is accepted", s)
		}
	}
}
