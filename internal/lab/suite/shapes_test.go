//go:build lab

package suite

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/rdmastatd/rdmastatd/internal/lab"
	"github.com/rdmastatd/rdmastatd/internal/scraped"
)

const (
	portRole = "rdma_port_role"
	portRate = "rdma_port_rate_bytes_per_second"
	sent     = "rdma_port_xmit_bytes_total"
	crc      = "rdma_phy_rx_crc_errors_total"
)

// wantSum wants the series of a metric to add up to a value, as sum() would.
func wantSum(t *testing.T, m scraped.Metrics, want float64, name string, labels ...string) {
	t.Helper()
	var got float64
	for _, s := range m.Find(name, labels...) {
		got += s.Value
	}
	if got != want {
		t.Errorf("%s%q adds up to %v, want %v: %v", name, labels, got, want, m.Find(name, labels...))
	}
}

func wantNoFailure(t *testing.T, m scraped.Metrics) {
	t.Helper()
	wantSum(t, m, float64(len(m[success])), success)
	m.WantNone(t, "rdma_finding")
}

// mayReadDeviceCounters reports whether the kernel has the fix for CVE-2023-53393.
func mayReadDeviceCounters() bool { return lab.KernelSince(6, 1) }

func TestSwitchdev(t *testing.T) {
	ordinary := onePort(t)
	d := lab.Serve(t, "--no-device.vfs", "--poll.interval=1h")
	series, cost := d.Scrape(), commandsOfAScrape(d, ordinary)
	uplink := ordinary.Switchdev()
	uplink.Add("port_xmit_data", 1000)
	uplink.Add("rx_crc_errors_phy", 3)
	uplink.Add(seqErr, 5)

	m := d.Scrape()
	m.Want(t, 1, portRole, uplink.Labels("role", "uplink")...)
	wantSum(t, m, 1, portRole)
	wantSum(t, m, 4000, sent)
	m.Want(t, 3, crc, uplink.Labels()...)
	m.Want(t, 50e9, portRate, uplink.Labels()...)
	if mayReadDeviceCounters() {
		wantTruth(t, m, uplink)
		wantNoFailure(t, m)
		for name := range series {
			// The driver lists no optional counters at device level, and fewer ethtool names for an uplink.
			if len(m[name]) == 0 && !strings.Contains(name, "optional") && !strings.HasPrefix(name, "rdma_netdev_") {
				t.Errorf("the uplink lacks %s", name)
			}
		}
	} else {
		m.WantNone(t, total(seqErr))
		m.Want(t, 1, "rdma_port_file_refused", uplink.Labels("file", "hw_counters")...)
	}
	if now := commandsOfAScrape(d, uplink); now > cost*5/4 {
		t.Errorf("a scrape costs %d commands, and %d on an ordinary port", now, cost)
	}

	uplink.SetVFs(2)
	lab.Eventually(t, "the representors show", func() bool { m = d.Scrape(); return len(m.Find(portRole, "role", "representor")) == 2 })
	wantSum(t, m, 4000, sent)
	wantSum(t, m, 1, "rdma_port_info")
	if lab.KernelSince(6, 12) { // where a representor has counters of its own
		m.Want(t, 0, total("vport_"+seqErr), uplink.Port(2).Labels()...)
	}
	wantExit(t, 0, "^HEALTHY: 1 port on 1 device, 1 active", "check", "--expect=ports=1")
	uplink.SetDown(true)
	wantExit(t, 1, "^FAULTY: "+uplink.String()+": DOWN", "check", "--expect=ports=1")
}

func TestBond(t *testing.T) {
	for mode, rate := range map[string]float64{"balance-xor": 100e9, "active-backup": 50e9} {
		t.Run(mode, func(t *testing.T) {
			devices := lab.Devices(t, lab.Spec{}, lab.Spec{SecondPort: true})
			members := []string{devices[0].Netdev(), devices[1].Netdev()}
			d := lab.Serve(t)
			d.Scrape()
			bond := lab.Bond(t, mode, devices[0], devices[1]).Port(1)
			devices[1].Port(1).Add("rx_crc_errors_phy", 3)
			m := d.Scrape()
			wantNoFailure(t, m)
			m.Want(t, rate, portRate, bond.Labels()...)
			m.Want(t, 3, crc, bond.Labels("netdev", members[1])...)

			for dead, device := range devices {
				device.Port(1).SetDown(true)
				lab.Eventually(t, "the bond runs on one member", func() bool {
					m = d.Scrape()
					return m.Is(50e9, portRate, bond.Labels()...) && m.Is(0, "rdma_bond_member_up", bond.Labels("netdev", members[dead])...)
				})
				m.Want(t, 1, "rdma_bond_member_up", bond.Labels("netdev", members[1-dead])...)
				m.Want(t, 1, "rdma_finding", bond.Labels("rule", "bond-member-down", "severity", "fault")...)
				wantExit(t, 1, "^FAULTY: mlx5_bond_0/1: bond member "+members[dead]+" is down\n", "check")
				device.Port(1).SetDown(false)
				lab.Eventually(t, "the member is back", func() bool { return d.Scrape().Is(rate, portRate, bond.Labels()...) })
			}
		})
	}
}

func TestVirtualFunctions(t *testing.T) {
	p := onePort(t)
	vf := p.SetVFs(1)[0].Port(1)
	vf.Add(seqErr, 4)
	m := lab.Serve(t, "--poll.interval=1h").Scrape()
	wantNoFailure(t, m)
	m.Want(t, 1, portRole, vf.Labels("role", "vf")...)
	m.Want(t, 1, "rdma_port_info", vf.Labels("is_vf", "true", "pf_device", p.Name)...)
	m.Want(t, 4, total(seqErr), vf.Labels()...)
	m.WantNone(t, crc, vf.Labels()...)
	vf.AwaitQuiet()
	before := vf.Commands()
	wantExit(t, 1, "^FAULTY: expected ports=2, found 1\n", "check", "--expect=ports=2")
	if cost := vf.Commands() - before; cost > 0 {
		t.Errorf("check sent the virtual function %d commands", cost)
	}
}

// asGuest returns a wrapper under which a virtual function has no physfn link and its
// parent is not listed, which is all that a guest's sysfs does differently.
func asGuest(vf *lab.Device) []string {
	return []string{"unshare", "--mount", "sh", "-ec", `dir=$(realpath "/sys/bus/pci/devices/$0")
		mkdir -p /run/real && mount --bind "$dir" /run/real && mount -t tmpfs tmpfs "$dir"
		for path in /run/real/*; do
			if [ -L "$path" ]; then cp -P "$path" "$dir"; else ln -s "$path" "$dir"; fi
		done
		rm "$dir/physfn" "$dir/infiniband" && mkdir "$dir/infiniband" && mount --bind /run/real/infiniband "$dir/infiniband"
		exec "$@"`, vf.Address}
}

func TestAGuestsVirtualFunctions(t *testing.T) {
	vf := onePort(t).SetVFs(1)[0]
	address := lab.Address()
	d := lab.Listening(t, address, lab.Wrapped(t, asGuest(vf), "--device.include="+vf.Name, "--web.listen-address="+address, "--state.dir="+lab.TempDir(t)))
	m := d.Scrape()
	m.Want(t, 1, portRole, vf.Port(1).Labels("role", "uplink")...)
	m.Want(t, 1, "rdma_port_info", vf.Port(1).Labels("is_vf", "true")...)
	m.WantNone(t, "rdma_pcie_link_width")
	if out, code := lab.Output(t, lab.Wrapped(t, asGuest(vf), "check", "--device.include="+vf.Name, "--expect=ports=1")); code != 0 {
		t.Errorf("exit code %d:\n%s", code, out)
	}
	lab.Run(t, "ip", "link", "set", vf.Netdev(), "down")
	lab.Eventually(t, "the port is missed", func() bool { return d.Scrape().Is(1, "rdma_finding", "rule", "port-down", "severity", "fault") })
}

func TestPlanes(t *testing.T) {
	p := lab.Devices(t, lab.Spec{InfiniBand: true, Planes: 4})[0].Port(1)
	lab.Run(t, "smiadd", "a_planes", p.Name)
	since := []string{"check", "--since=" + lab.TempDir(t) + "/baseline.json", "--advance"}
	wantExit(t, 0, "^HEALTHY: 1 port on 1 device", since...)
	for plane := range 4 {
		p.AddToPlane(plane+1, "port_xmit_data", 250)
	}
	p.Add("link_downed", 1)
	m := lab.Serve(t).Scrape()
	wantNoFailure(t, m)
	wantSum(t, m, 4, portRole, "role", "plane")
	wantSum(t, m, 4000, sent)
	wantSum(t, m, 1, "rdma_link_downed_total")
	wantSum(t, m, 16, "rdma_pcie_link_width")
	wantExit(t, 1, "^FAULTY: mlx5_0/1: link flap: link_downed rose by 1\n", since...)
	wantExit(t, 1, "^FAULTY", "check", "--expect=ports=2")
}

func TestAnInterfaceInAPod(t *testing.T) {
	lent, other := twoPorts(t)
	d := lab.Serve(t)
	since := []string{"check", "--since=" + lab.TempDir(t) + "/baseline.json", "--advance", "--device.include=" + lent.Name}
	wantExit(t, 0, "^HEALTHY: 1 port", since...)
	d.Scrape()

	lab.NewPod(t, false)
	lab.Run(t, "sh", "-ec", fmt.Sprintf("ip link set %s netns pod; ip -n pod link set %[1]s name %s; ip -n pod link set %[2]s up", lent.Netdev(), other.Netdev()))
	other.Add("rx_crc_errors_phy", 7)
	other.SetDown(true)
	other.SetDown(false)
	m := d.Scrape()
	wantNoFailure(t, m)
	m.WantNone(t, crc, lent.Labels()...)
	m.Want(t, 7, crc, other.Labels()...)
	wantExit(t, 0, "^HEALTHY: 1 port", since...)
}

func TestCheckInAPod(t *testing.T) {
	lab.NeedKernel(t, 5, 16, "a way to list the names outside the device's namespace")
	p := lab.Devices(t, lab.Spec{InfiniBand: true})[0].Port(1)
	lab.NewPod(t, false)
	check := func(want int, text string) {
		t.Helper()
		out, code := lab.Output(t, lab.Wrapped(t, []string{"ip", "netns", "exec", lab.Pod}, "check", "--since=/dev/shm/pod.json", "--advance"))
		if code != want || !strings.HasPrefix(out, text) {
			t.Errorf("exit code %d, want %d and %q:\n%s", code, want, text, out)
		}
	}
	check(0, "HEALTHY: warning: mlx5_0/1: this network namespace hides")
	p.Add("link_downed", 1)
	check(2, "UNKNOWN: mlx5_0/1: flaps cannot be seen from this network namespace")
}

// Reading a switchdev device's own counters from another namespace has crashed kernels.
func TestSwitchdevFromAPod(t *testing.T) {
	uplink := onePort(t).Switchdev()
	lab.NewPod(t, false)
	before := uplink.Opcodes()[queryQCounter]
	out, _ := lab.Output(t, lab.Wrapped(t, []string{"ip", "netns", "exec", lab.Pod}, "snapshot"))
	if !strings.Contains(out, `"withheld":`) || !strings.Contains(out, `"number":`+strconv.Itoa(uplink.Number)+`,"role":"uplink"`) || uplink.Opcodes()[queryQCounter] != before {
		t.Errorf("%d queries of the counters:\n%s", uplink.Opcodes()[queryQCounter]-before, out)
	}
}

func TestAdapter(t *testing.T) {
	p, other := twoPorts(t)
	d := lab.Serve(t)
	p.Set("pcie_width", 8)
	p.Set("pcie_generation", 4)
	p.Set("temperature", 71)
	p.Set("module_temperature", 44)
	lab.Run(t, "ip", "link", "set", p.Netdev(), "mtu", "4200")
	p.Up()
	m, device := d.Scrape(), []string{"device", p.Name}
	for name, want := range map[string]float64{
		"rdma_pcie_link_width": 8, "rdma_pcie_link_max_width": 16, "rdma_port_mtu_bytes": 4200,
		"rdma_pcie_link_transfers_per_second": 16e9, "rdma_pcie_link_max_transfers_per_second": 32e9,
	} {
		m.Want(t, want, name, device...)
	}
	m.Want(t, 1, success, append(device, "collector", "adapter")...)
	if lab.KernelSince(6, 12) {
		m.Want(t, 71, "rdma_temperature_celsius", append(device, "sensor", "asic")...)
		m.Want(t, 44, "rdma_temperature_celsius", append(device, "sensor", "Module0")...)
		m.Want(t, 105, "rdma_temperature_critical_celsius", append(device, "sensor", "asic")...)
	}

	p.Crash()
	m = d.Scrape()
	m.Want(t, 1, "rdma_health_errors_total", append(device, "reporter", "fw_fatal")...)
	m.Want(t, 1, "rdma_health_ok", append(device, "reporter", "fw_fatal")...)
	m.Want(t, 0, "rdma_health_errors_total", "device", other.Name, "reporter", "fw_fatal")
	lab.Serve(t, "--no-collector.adapter").Scrape().WantNone(t, "rdma_pcie_link_width")
}
