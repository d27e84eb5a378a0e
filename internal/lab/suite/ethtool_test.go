//go:build lab

package suite

import (
	"syscall"
	"testing"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/lab"
	"github.com/rdmastatd/rdmastatd/internal/scraped"
)

const rdmaBytes = "rdma_netdev_vport_rdma_bytes_total"

var sentBytes = []string{"direction", "tx", "traffic", "unicast"}

func TestRefusedTrafficCountersAreLeftOut(t *testing.T) {
	p := onePort(t)
	p.Add("tx_vport_rdma_unicast_bytes", 4e6)
	p.Set("only", queryTraffic)
	for _, flag := range []string{"--collector.port", "--no-collector.port"} {
		d := lab.Serve(t, flag)
		d.Scrape().Want(t, 4e6, rdmaBytes, sentBytes...)
		off := p.On(lab.Fail)
		restarted := lab.Serve(t, flag)
		for _, m := range []scraped.Metrics{d.Scrape(), d.Scrape(), restarted.Scrape(), restarted.Scrape()} {
			m.WantNone(t, rdmaBytes)
			m.Want(t, 0, success, "collector", "ethtool")
			m.Want(t, 0, "rdma_phy_rx_crc_errors_total")
		}
		off()
		d.Scrape().Want(t, 4e6, rdmaBytes, sentBytes...)
		d.Stop(syscall.SIGTERM)
		restarted.Stop(syscall.SIGTERM)
	}
}

func TestEthtoolFollowsAClearingAndAWrap(t *testing.T) {
	p := onePort(t)
	p.Add("tx_vport_rdma_unicast_bytes", 4e6)
	p.Add("rx_crc_errors_phy", 3)
	p.Add("rx_out_of_buffer", 1<<32-1)
	d := lab.Serve(t)
	d.Scrape()
	p.Set("clear", 1)
	p.Add("rx_out_of_buffer", 6)
	m := d.Scrape()
	m.Want(t, 0, rdmaBytes, sentBytes...)
	m.Want(t, 0, "rdma_phy_rx_crc_errors_total")
	m.Want(t, 5, "rdma_netdev_rx_out_of_buffer_total")
	m.Want(t, 1, success, "collector", "ethtool")
}

// When the query of the flow control settings is refused, the driver leaves out
// five values, and the rest move up.
func TestValuesStayUnderTheirNames(t *testing.T) {
	p := onePort(t)
	names := []string{"rx_prio3_pause", "tx_prio3_pause_duration", "rx_prio0_buf_discard", "rx_prio5_marked", "rx_prio7_cong_discard"}
	for i, name := range names {
		p.Add(name, uint64(1000+i))
	}
	truth := p.OtherTruth()
	p.Set("only", flowControl)
	for _, period := range []int{37, 12, 8, 5} {
		p.Set("fail", period)
		d, shown := lab.Serve(t), 0
		for range 12 {
			m := d.Scrape()
			for name, want := range truth {
				s, known := catalog.LookupEthtool(name)
				if !known {
					continue
				}
				var labels []string
				for _, l := range s.Labels {
					labels = append(labels, l.Name, l.Value)
				}
				if len(m.Find(s.Metric, labels...)) > 0 {
					m.Want(t, float64(want), s.Metric, labels...)
					shown++
				}
			}
		}
		if d.Stop(syscall.SIGTERM); period == 37 && shown == 0 {
			t.Error("no value was shown")
		}
	}
	p.Set("fail", 37)
	for range 6 {
		wantExit(t, 0, "^HEALTHY: 1 ", "check", "--window=1ms")
	}
}

func TestCommandsConfirmOnlyNewValuesAndErrors(t *testing.T) {
	p := onePort(t)
	wantReads := func(want int, pattern string, args ...string) {
		t.Helper()
		before := p.Opcodes()[queryQCounter]
		wantExit(t, 0, pattern, args...)
		// The port read queries one q counter, and each read of ethtool's values two.
		if got := (p.Opcodes()[queryQCounter] - before - 1) / 2; got != want {
			t.Errorf("%q read ethtool's values %d times, want %d", args, got, want)
		}
	}
	since := []string{"check", "--advance", "--since=" + lab.TempDir(t) + "/baseline"}
	wantReads(2, "rx_crc_errors_phy", "snapshot")
	wantReads(1, "^HEALTHY: 1 ", since...)
	p.Add("tx_vport_rdma_unicast_bytes", 4e6)
	wantReads(1, "^HEALTHY: 1 ", since...)
	p.Add("rx_crc_errors_phy", 3)
	wantReads(2, "rx_crc_errors_phy rose by 3", since...)
	wantReads(1, "^HEALTHY: 1 ", since...)
}

func TestChangingTheInterfaceIsNoFlap(t *testing.T) {
	p := onePort(t)
	for _, flag := range []string{"--collector.ethtool", "--no-collector.ethtool"} {
		since := []string{"check", flag, "--advance", "--since=" + lab.TempDir(t) + "/baseline"}
		wantExit(t, 0, "^HEALTHY: 1 ", since...)
		before := lab.ReadFile(t, "/sys/class/net/"+p.Netdev()+"/carrier_down_count")
		lab.Run(t, "sh", "-ec", "ip link set $0 mtu 9000; ethtool -G $0 rx 256; ip link set $0 mtu 1500; ethtool -G $0 rx 512", p.Netdev())
		if lab.ReadFile(t, "/sys/class/net/"+p.Netdev()+"/carrier_down_count") == before {
			t.Fatal("the driver kept its carrier")
		}
		wantExit(t, 0, "^HEALTHY: 1 ", since...)
		p.SetDown(true)
		p.SetDown(false)
		wantExit(t, 1, "^FAULTY: mlx5_0/1: link flap: link_down", since...)
	}

	// Without a counter of the wire, the carrier is all that there is.
	p.On(lab.FailPMA)
	since := []string{"check", "--no-collector.ethtool", "--advance", "--since=" + lab.TempDir(t) + "/baseline"}
	wantExit(t, 0, "^HEALTHY", since...)
	p.SetDown(true)
	p.SetDown(false)
	wantExit(t, 1, "^FAULTY: mlx5_0/1: link flap: carrier_down_count", since...)
}

func TestRate(t *testing.T) {
	devices := lab.Devices(t, lab.Spec{}, lab.Spec{InfiniBand: true})
	d := lab.Serve(t)
	for i, device := range devices {
		p := device.Port(1)
		for lanes, width := range map[int]string{4: "4X", 2: "2X"} {
			p.Set("lanes", lanes)
			m := d.Scrape()
			m.Want(t, 1, "rdma_port_info", p.Labels("link_width", width)...)
			if i == 1 && !lab.KernelSince(5, 11) { // it has no name for NDR, and no interface to ask
				m.WantNone(t, "rdma_port_rate_bytes_per_second", p.Labels()...)
			} else {
				m.Want(t, float64(lanes)*12.5e9, "rdma_port_rate_bytes_per_second", p.Labels()...)
			}
		}
		p.Set("lanes", 4)
	}
	wantExit(t, 0, "^HEALTHY", "check", "--expect=ports=1,rate=400,link=roce")
	if !lab.KernelSince(5, 11) {
		wantExit(t, 2, "^UNKNOWN: mlx5_1/1: rate unknown", "check", "--expect=ports=2,rate=400")
	}
	for _, device := range devices {
		p := device.Port(1)
		p.SetDown(true)
		m := d.Scrape()
		m.WantNone(t, "rdma_port_rate_bytes_per_second", p.Labels()...)
		m.Want(t, 1, "rdma_port_info", p.Labels("link_speed", "", "link_width", "")...)
	}
}
