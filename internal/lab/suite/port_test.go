//go:build lab

package suite

import (
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rdmastatd/rdmastatd/internal/lab"
)

// knowsNDR reports whether sysfs can name a 400G port's rate. Where it cannot,
// only an Ethernet interface knows it.
func knowsNDR() bool { return lab.KernelSince(5, 11) }

func TestPortCollector(t *testing.T) {
	devices := lab.Devices(t, lab.Spec{}, lab.Spec{InfiniBand: true})
	d := lab.Serve(t)
	for i, layer := range []string{"Ethernet", "InfiniBand"} {
		p := devices[i].Port(1)
		management := 1 + i // QP1, and on InfiniBand QP0
		p.Hold(3)
		p.Add("port_xmit_data", 1<<40)
		p.Add("link_downed", 1000)
		p.Add("symbol_error", 255)
		m := d.Scrape()
		m.Want(t, 1<<40, "rdma_port_xmit_data_total", p.Labels()...)
		m.Want(t, 1<<42, "rdma_port_xmit_bytes_total", p.Labels()...)
		m.Want(t, 0, "rdma_vl15_dropped_total", p.Labels()...)
		m.Want(t, 1, "rdma_counter_saturated", p.Labels()...)
		m.Want(t, 1, "rdma_counter_saturated", p.Labels("counter", "link_downed")...)
		speed := "400 Gb/sec"
		if layer == "InfiniBand" && !knowsNDR() {
			speed = ""
			m.WantNone(t, "rdma_port_rate_bytes_per_second", p.Labels()...)
		} else {
			m.Want(t, 50e9, "rdma_port_rate_bytes_per_second", p.Labels()...)
		}
		m.Want(t, 1, "rdma_port_info", p.Labels("link_layer", layer, "state", "ACTIVE", "phys_state", "LINK_UP", "link_speed", speed,
			"netdev", []string{"eth0", ""}[i], "pci_addr", p.Address, "is_vf", "false")...)
		m.Want(t, 1, "rdma_device_info", "device", p.Name, "driver", "mlx5_core", "firmware", "28.43.1014", "board_id", "MT_0000000838",
			"node_guid", lab.ReadFile(t, "/sys/class/infiniband/"+p.Name+"/node_guid"))
		m.Want(t, float64(3+management), "rdma_resources", "device", p.Name, "resource", "qp")
		m.Want(t, 1, "rdma_netns_mode", "mode", "shared")

		p.SetDown(true)
		m = d.Scrape()
		m.Want(t, 1, "rdma_port_state", p.Labels()...)
		const polling, disabled = 2, 3
		m.Want(t, []float64{disabled, polling}[i], "rdma_port_physical_state", p.Labels()...)
	}

	m := lab.Serve(t, "--no-collector.port", "--no-collector.resources").Scrape()
	for _, name := range []string{"rdma_port_info", "rdma_link_downed_total", "rdma_resources"} {
		m.WantNone(t, name)
	}
	m.Want(t, 0, "rdma_phy_rx_crc_errors_total", "netdev", "eth0")
}

func TestEthtoolNamesMove(t *testing.T) {
	p := onePort(t)
	for priority := range 8 {
		p.Add("rx_prio"+strconv.Itoa(priority)+"_pause", uint64(10+priority))
		p.Add("rx_prio"+strconv.Itoa(priority)+"_marked", uint64(20+priority))
	}
	p.Add("tx_global_pause_duration", 99)
	d := lab.Serve(t)
	for _, mask := range []int{1 << 3, 1 << 4, 1<<0 | 1<<7, 0, 1 << 3} {
		p.SetPFC(mask)
		m := d.Scrape()
		for priority := range 8 {
			labels := p.Labels("netdev", "eth0", "priority", strconv.Itoa(priority))
			m.Want(t, float64(20+priority), "rdma_netdev_prio_ecn_marked_total", labels...)
			if labels = append(labels, "direction", "rx"); mask&(1<<priority) != 0 {
				m.Want(t, float64(10+priority), "rdma_roce_pfc_pause_frames_total", labels...)
			} else {
				m.WantNone(t, "rdma_roce_pfc_pause_frames_total", labels...)
			}
		}
		if got := m.Is(99, "rdma_netdev_global_pause_duration_total", "direction", "tx"); got != (mask == 0) {
			t.Errorf("with mask %d, global pause is shown: %v", mask, got)
		}
	}
}

// The namespaces of the DaemonSet, and of one that leaves out hostNetwork.
func TestInAContainer(t *testing.T) {
	p := onePort(t)
	p.SetAuto("type,pid")
	p.HoldIn("system.slice/train.service", 1)
	p.AddAll(seqErr, 4)
	binary := lab.Unprivileged(t, "rdmastatd").Path
	inside := func(namespaces []string, args ...string) *exec.Cmd {
		command := append(namespaces, "--mount", "--cgroup", "--ipc", "--uts", "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
			"--bounding-set=-all", "--pdeathsig=KILL", "--no-new-privs", binary, "--collector.owners")
		return exec.Command("unshare", append(command, args...)...)
	}
	for owner, namespaces := range map[string][]string{"train.service": nil, "unknown": {"--pid", "--kill-child", "--mount-proc"}} {
		address := lab.Address()
		d := lab.Listening(t, address, inside(namespaces, "--web.listen-address="+address, "--state.dir="+lab.TempDir(t)))
		m := d.Scrape()
		wantTruth(t, m, p)
		m.Want(t, 4, "rdma_owner_packet_seq_err_total", "owner", owner)
		m.Want(t, 1, success, "collector", "ethtool")
		d.Stop(syscall.SIGKILL)
	}

	out, code := lab.Output(t, exec.Command("unshare", "--net", "--mount", "sh", "-c", "mount -t sysfs sysfs /sys && "+binary+" top --interval=10ms && "+binary+" check"))
	want, text := 0, "HEALTHY"
	if !lab.KernelSince(5, 16) { // where only sysfs can list the names without a port read, which could overrun
		want, text = 2, "needs sysfs from the device's network namespace"
	}
	if code != want || !strings.Contains(out, text) {
		t.Errorf("in another network namespace, exit code %d:\n%s", code, out)
	}
}
