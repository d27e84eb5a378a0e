//go:build lab

package suite

import (
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/rdmastatd/rdmastatd/internal/lab"
	"github.com/rdmastatd/rdmastatd/internal/scraped"
)

// A situation is something that happens to a node between two runs of check --advance,
// and between two scrapes.
type situation struct {
	name string
	// specs are the node's devices, by default two RoCE cards. prepare makes the node
	// what it was at the start.
	specs   []lab.Spec
	prepare func(*node)
	// expect is given to check and to the daemon.
	expect string
	happen func(*node)

	code      int
	firstLine string
	// lasts says that the next run must say the same.
	lasts bool
	// alerts fire within 35 minutes, if the counters go on rising as much every minute.
	// They do in both profiles, and alertInFull only in the full one.
	alerts, alertInFull string
}

type node struct {
	t    *testing.T
	a, b lab.Port
	vf   *lab.Device
}

var (
	infiniBand = []lab.Spec{{InfiniBand: true}, {InfiniBand: true}}
	oneCard    = []lab.Spec{{}, {SecondPort: true}}
	mixed      = []lab.Spec{{InfiniBand: true}, {}}
)

const healthy = "HEALTHY: 2 ports on 2 devices, 2 active\n"

func add(name string, n uint64) func(*node) { return func(h *node) { h.b.Add(name, n) } }
func set(control string, n int) func(*node) { return func(h *node) { h.b.Set(control, n) } }
func pull(h *node)                          { h.b.SetDown(true) }
func flap(h *node)                          { h.b.SetDown(true); h.b.SetDown(false) }
func bond(h *node)                          { lab.Bond(h.t, "balance-xor", h.a.Device, h.b.Device) }
func addVF(h *node)                         { h.vf = h.b.SetVFs(1)[0] }

var situations = []situation{
	// Healthy nodes.
	{name: "a busy port", firstLine: healthy, happen: func(h *node) {
		for name, n := range map[string]uint64{"port_xmit_data": 7e11, cnpSent: 1e5, "rx_corrected_bits_phy": 1e6, "rx_prio3_pause_duration": 1e5} {
			h.b.Add(name, n)
		}
	}},
	{name: "a port without a cable", prepare: pull, firstLine: "HEALTHY: 2 ports on 2 devices, 1 active\n"},
	{name: "errors of the past", prepare: add("link_downed", 9), firstLine: healthy},
	{name: "a saturated port_xmit_wait", specs: infiniBand, prepare: add("port_xmit_wait", 1<<33), firstLine: healthy},
	{name: "a change of the MTU", firstLine: healthy,
		happen: func(h *node) { lab.Run(h.t, "ip", "link", "set", h.b.Netdev(), "mtu", "9000"); h.b.Up() }},
	{name: "a rename", happen: func(h *node) { h.b.Rename("rail1") }, firstLine: healthy},
	{name: "a reload", happen: func(h *node) { h.b.Unbind(); h.b.Bind() }, firstLine: "HEALTHY: warning: mlx5_1: reloaded"},
	{name: "a change to switchdev", happen: func(h *node) { h.b.Switchdev() }, firstLine: "HEALTHY: warning: mlx5_1: reloaded"},
	{name: "a new bond", specs: oneCard, happen: bond, firstLine: "HEALTHY: warning: mlx5_bond_0: reloaded"},
	{name: "the end of a pod", prepare: addVF, firstLine: healthy, happen: func(h *node) { lab.Run(h.t, "ip", "link", "set", h.vf.Netdev(), "down") }},
	{name: "a virtual function removed", prepare: addVF, happen: func(h *node) { h.b.SetVFs(0) }, firstLine: healthy},
	{name: "a device lent to a pod", expect: "ports=2", firstLine: "HEALTHY: 1 port on 1 device, 1 active\n", lasts: true,
		prepare: func(h *node) { lab.NewPod(h.t, true) }, happen: func(h *node) { lab.Run(h.t, "rdma", "dev", "set", h.b.Name, "netns", lab.Pod) }},
	{name: "a management port flaps", specs: mixed, expect: "ports=1,link=ib", happen: flap, firstLine: "HEALTHY: warning: mlx5_1/1: link flap",
		alerts: "RDMALinkFlap"},
	{name: "a front-end function is taken", specs: mixed, expect: "ports=1,link=ib", happen: func(h *node) { h.b.Unbind() },
		firstLine: "HEALTHY: warning: mlx5_1: the device went away", lasts: true, alerts: "RDMADegraded"},
	{name: "a narrow PCIe link that suffices", prepare: set("lanes", 2), happen: set("pcie_width", 8),
		firstLine: "HEALTHY: warning: mlx5_1: PCIe link at 32 GT/s x8", lasts: true, alerts: "RDMADegraded"},

	// Errors that call for a look, and do not drain the node.
	{name: "CRC errors", happen: add("rx_crc_errors_phy", 3000), firstLine: "HEALTHY: warning: mlx5_1/1: rx_crc_errors_phy rose by 3000", alerts: "RDMALinkErrors"},
	{name: "symbol errors", specs: infiniBand, happen: add("symbol_error", 3000), firstLine: "HEALTHY: warning: mlx5_1/1: symbol_error rose by 3000", alerts: "RDMALinkErrors"},
	{name: "receive discards", happen: add("rx_discards_phy", 3000), firstLine: "HEALTHY: warning: mlx5_1/1: rx_discards_phy rose by 3000", alerts: "RDMASlowReceiver"},
	{name: "acknowledgement timeouts", happen: add("local_ack_timeout_err", 3000),
		firstLine: "HEALTHY: warning: mlx5_1/1: local_ack_timeout_err rose by 3000", alerts: "RDMAAckTimeouts"},

	// Broken nodes.
	{name: "every port is down", prepare: func(h *node) { h.a.SetDown(true); pull(h) },
		code: 1, firstLine: "FAULTY: mlx5_0/1: DOWN; 0 of 2 ports active", lasts: true, alerts: "RDMAPortDown"},
	{name: "a port goes down", happen: pull, code: 1, firstLine: "FAULTY: mlx5_1/1: the port went from ACTIVE to DOWN", lasts: true, alerts: "RDMAPortDown RDMALinkFlap"},
	{name: "a port was down from the start", prepare: pull, expect: "ports=2",
		code: 1, firstLine: "FAULTY: mlx5_1/1: DOWN; expected ports=2, found 1", lasts: true, alerts: "RDMAExpectationUnmet"},
	{name: "a port halves its rate", happen: set("lanes", 2), code: 1, firstLine: "FAULTY: mlx5_1/1: the rate fell from 400 to 200 Gb/s", lasts: true, alerts: "RDMAPortSlower"},
	{name: "a port was slow from the start", prepare: set("lanes", 2), expect: "ports=2,rate=400",
		code: 1, firstLine: "FAULTY: mlx5_1/1: 200 Gb/sec; expected ports=2,rate=400, found 1", lasts: true, alerts: "RDMAExpectationUnmet"},
	{name: "a wrong MTU", prepare: func(h *node) { lab.Run(h.t, "ip", "link", "set", h.a.Netdev(), "mtu", "9000"); h.a.Up() }, expect: "ports=2,mtu=9000",
		code: 1, firstLine: "FAULTY: mlx5_1/1: MTU 1500; expected", lasts: true, alerts: "RDMAExpectationUnmet"},
	{name: "a flap", happen: flap, code: 1, firstLine: "FAULTY: mlx5_1/1: link flap: link_downed rose by 1\n", alerts: "RDMALinkFlap"},
	{name: "link integrity errors", specs: infiniBand, happen: add("local_link_integrity_errors", 2),
		code: 1, firstLine: "FAULTY: mlx5_1/1: local_link_integrity_errors rose by 2", alerts: "RDMALinkErrors"},
	{name: "a flap past link_downed's end", prepare: add("link_downed", 255), happen: flap,
		code: 1, firstLine: "FAULTY: mlx5_1/1: link flap: link_down_events_phy rose by 1", alerts: "RDMALinkFlap", alertInFull: "RDMACounterSaturated"},
	{name: "a device goes", happen: func(h *node) { h.b.Unbind() }, code: 1, firstLine: "FAULTY: mlx5_1: the device went away", lasts: true, alerts: "RDMADeviceLost"},
	{name: "a bond loses a member", specs: oneCard, prepare: bond, happen: pull,
		code: 1, firstLine: "FAULTY: mlx5_bond_0/1: bond member eth1 is down", lasts: true, alerts: "RDMAPortDown RDMALinkFlap"},
	{name: "the firmware crashes", happen: func(h *node) { h.b.Crash(); h.b.Up() }, code: 1, firstLine: "FAULTY: mlx5_1: the firmware crashed", alerts: "RDMAFirmwareCrashed"},
	{name: "PCIe at half width", happen: set("pcie_width", 8), code: 1, firstLine: "FAULTY: mlx5_1: PCIe link at 32 GT/s x8", lasts: true, alerts: "RDMAAdapterFault"},
	{name: "the card overheats", prepare: func(h *node) { lab.NeedKernel(h.t, 6, 12, "hwmon") }, happen: set("temperature", 106),
		code: 1, firstLine: "FAULTY: mlx5_1: asic is at 106 C", lasts: true, alerts: "RDMAAdapterFault"},
	{name: "a short dynamic counter", happen: func(h *node) { h.b.On(lab.ShortDynamic); hold(h.b, 1) },
		code: 1, firstLine: "FAULTY: mlx5_1/1: layout mismatch", lasts: true, alerts: "RDMALayoutMismatch"},

	// Nodes that cannot be judged.
	{name: "flaps that nothing counts", specs: infiniBand, prepare: add("link_downed", 255), happen: flap,
		code: 2, firstLine: "UNKNOWN: mlx5_1/1: link_downed is saturated, so flaps cannot be seen", lasts: true, alerts: "RDMACounterSaturated"},
	{name: "firmware that refuses", happen: func(h *node) { h.b.On(lab.Fail) },
		code: 2, firstLine: "UNKNOWN: mlx5_1/1: cannot read the hardware counters", lasts: true, alerts: "RDMACollectorFailing"},
}

// wholeScrape waits for a scrape in which no collector has failed, as one can while a
// device is coming up. An old kernel's switchdev uplink never has hardware counters.
func wholeScrape(t *testing.T, d *lab.Daemon) (m scraped.Metrics) {
	t.Helper()
	lab.Eventually(t, "every collector succeeds", func() bool {
		m = d.Scrape()
		return !slices.ContainsFunc(m[success], func(s scraped.Series) bool {
			withheld := s.Labels["collector"] == "hw" && m.Is(1, "rdma_port_file_refused", "device", s.Labels["device"], "file", "hw_counters")
			return s.Value == 0 && !withheld
		})
	})
	return m
}

func TestSituations(t *testing.T) {
	history := newHistory(t)
	for _, s := range situations {
		t.Run(s.name, func(t *testing.T) {
			specs := s.specs
			if specs == nil {
				specs = make([]lab.Spec, 2)
			}
			devices := lab.Devices(t, specs...)
			h := &node{t: t, a: devices[0].Port(1), b: devices[1].Port(1)}
			if s.prepare != nil {
				s.prepare(h)
			}
			flags := []string{"--read.timeout=1m"}
			if s.expect != "" {
				flags = append(flags, "--expect="+s.expect)
			}
			check := append([]string{"check", "--advance", "--since=" + lab.TempDir(t) + "/baseline.json"}, flags...)
			daemons := map[string]*lab.Daemon{s.name: lab.Serve(t, flags...), s.name + ", lean": lab.Serve(t, append(flags, lean)...)}
			lab.Rdmastatd(t, check...)
			before := map[string]scraped.Metrics{}
			for instance, d := range daemons {
				before[instance] = wholeScrape(t, d)
			}
			if s.happen != nil {
				s.happen(h)
			}
			for instance, d := range daemons {
				if s.alerts == "RDMACollectorFailing" {
					history.add(instance, before[instance], d.Scrape())
				} else {
					history.add(instance, before[instance], wholeScrape(t, d))
				}
				for alert := range strings.FieldsSeq(s.alerts) {
					history.expect(instance, "alertname", alert)
				}
			}
			if s.alertInFull != "" {
				history.expect(s.name, "alertname", s.alertInFull)
			}

			out, code := lab.Rdmastatd(t, check...)
			if code != s.code || !strings.HasPrefix(out, s.firstLine) {
				t.Errorf("exit code %d, want %d and %q:\n%s", code, s.code, s.firstLine, out)
			}
			if s.code == 0 && !s.lasts {
				return
			}
			if out, code = lab.Rdmastatd(t, check...); s.lasts != (code == s.code && strings.HasPrefix(out, s.firstLine)) || !s.lasts && code != 0 {
				t.Errorf("the next run exits %d:\n%s", code, out)
			}
		})
	}
	history.evaluate(t, `group by (instance, alertname) (max_over_time(ALERTS{alertstate="firing"}[1h]))`)
}

func TestTheDaemonRemembersItsUplinks(t *testing.T) {
	_, p := twoPorts(t)
	dir := lab.TempDir(t)
	d := lab.ServeIn(t, dir)
	lab.Eventually(t, "the uplinks are saved, with no scrape", func() bool { _, err := os.Stat(dir + "/uplinks.json"); return err == nil })
	d.Stop(syscall.SIGKILL)
	p.SetDown(true)
	d = lab.ServeIn(t, dir)
	d.Scrape().Want(t, 1, "rdma_finding", p.Labels("rule", "port-down", "severity", "fault")...)
	lab.Must(t, os.Remove(dir+"/uplinks.json"))
	d.Scrape().WantNone(t, "rdma_finding")
}

// atOnce runs n checks side by side, and returns their outputs in order.
func atOnce(t *testing.T, n int, args ...string) []string {
	outputs := make([]string, n)
	var checks sync.WaitGroup
	for i := range outputs {
		cmd := lab.Unprivileged(t, "rdmastatd", args...)
		checks.Go(func() { out, _ := cmd.CombinedOutput(); outputs[i] = string(out) })
	}
	checks.Wait()
	slices.Sort(outputs)
	return outputs
}

func TestChecksAtOnce(t *testing.T) {
	p := onePort(t)
	since := []string{"check", "--since=" + lab.TempDir(t) + "/baseline.json", "--advance", "--read.timeout=1m"}
	wantExit(t, 0, "^HEALTHY", since...)
	p.Add("link_downed", 1)
	if outputs := atOnce(t, 4, since...); !strings.HasPrefix(outputs[0], "FAULTY") || !strings.HasPrefix(outputs[1], "HEALTHY") {
		t.Errorf("want one report of the flap: %q", outputs)
	}

	const counters = 16
	hold(p, counters)
	before := p.Commands()
	wantExit(t, 0, "^HEALTHY", "check", "--expect=ports=1", "--read.timeout=1m")
	if cost := p.Commands() - before; cost > 5*counters {
		t.Errorf("a check without a baseline costs %d commands", cost)
	}
	// The values now take longer than the check may, and the port's state does not.
	p.SetCommandTime(40_000)
	wantExit(t, 2, "^UNKNOWN: mlx5_0: cannot read the hardware counters", append(since[:3:3], "--expect=ports=1", "--read.timeout=12s")...)
	p.SetCommandTime(0)
}

func TestCable(t *testing.T) {
	for _, spec := range []lab.Spec{{}, {InfiniBand: true}} {
		if spec.InfiniBand {
			lab.Run(t, "modprobe", "ib_ipoib")
			t.Cleanup(func() { lab.Run(t, "modprobe", "-r", "ib_ipoib") })
		}
		p := lab.Devices(t, spec)[0].Port(1)
		baseline := lab.TempDir(t) + "/before.json"
		out, _ := lab.Rdmastatd(t, "snapshot", "--read.timeout=1m")
		lab.WriteFile(t, baseline, out)
		cable := []string{"check", "--cable=" + p.Name, "--since=" + baseline, "--read.timeout=1m"}
		p.Add("port_xmit_data", 1e9)
		p.Add("rx_corrected_bits_phy", 1e6)
		want := `^HEALTHY: 1 port(?s:.*)sent 4.00 GB`
		if knowsNDR() {
			want += `.*\nBit error rate before FEC: \d.\de-0[5-8]`
		}
		wantExit(t, 0, want, cable...)
		p.Add("rx_crc_errors_phy", 1)
		wantExit(t, 1, "^FAULTY: mlx5_0/1: .* rose by 1", cable...)
	}
}
