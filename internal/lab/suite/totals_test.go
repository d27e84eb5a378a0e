//go:build lab

package suite

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/vishvananda/netlink"

	"github.com/rdmastatd/rdmastatd/internal/lab"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

func TestTotalsAndSums(t *testing.T) {
	devices := lab.Devices(t, lab.Spec{}, lab.Spec{InfiniBand: true}, lab.Spec{InfiniBand: true, SecondPort: true})
	d := lab.Serve(t)
	for _, p := range []lab.Port{devices[0].Port(1), devices[2].Port(1)} {
		holders := hold(p, 3)
		p.AddAll(seqErr, 7)
		p.AddTo(p.FirstCounter(), seqErr, 100)
		p.Add(cnpSent, 1<<40)
		check := func(valid float64) {
			m := d.Scrape()
			wantTruth(t, m, p)
			m.Want(t, 121, sum(seqErr), p.Labels("qp_type", "RC")...)
			m.WantNone(t, sum(cnpSent))
			m.Want(t, valid, "rdma_dynamic_counters", p.Labels("status", "valid")...)
			m.Want(t, 1, "rdma_layout_valid", p.Labels()...)
			for name, value := range iproute2(t, p.String()) {
				m.Want(t, value, total(name), p.Labels()...)
			}
		}
		check(3)
		holders[0].Stop(syscall.SIGKILL)
		check(2)
	}
	m := d.Scrape()
	wantTruth(t, m, devices[1].Port(1))
	m.WantNone(t, sum(seqErr), devices[1].Port(1).Labels()...)
	wantExit(t, 0, `^HEALTHY: 3 ports on 3 devices, 3 active\n$`, "check")
}

// onlyQP returns the number of the port's one RC queue pair.
func onlyQP(t *testing.T, p lab.Port) string {
	out := lab.Run(t, "rdma", "resource", "show", "qp", "link", p.String(), "type", "RC")
	found := regexp.MustCompile(`lqpn (\d+)`).FindAllStringSubmatch(out, -1)
	if len(found) != 1 {
		t.Fatalf("the queue pairs are:\n%s", out)
	}
	return found[0][1]
}

func TestSumsInEveryMode(t *testing.T) {
	for mode, qpType := range map[string]string{"manual": "any", "type": "RC", "pid": "any", "type,pid": "RC"} {
		t.Run(mode, func(t *testing.T) {
			p, dir := onePort(t), lab.TempDir(t)
			if mode != "manual" {
				p.SetAuto(mode)
			}
			bind := func() *lab.Process {
				holder := p.Hold(1)
				if mode == "manual" {
					lab.Run(t, "rdma", "statistic", "qp", "bind", "link", p.String(), "lqpn", onlyQP(t, p))
				}
				return holder
			}
			d := lab.ServeIn(t, dir)
			want := func(value float64) { d.Scrape().Want(t, value, sum(seqErr), p.Labels("qp_type", qpType)...) }

			holder := bind()
			p.AddTo(firstID, seqErr, 100)
			want(100)
			holder.Stop(syscall.SIGKILL)
			holder = bind() // the same id, between two scrapes
			p.AddTo(firstID, seqErr, 30)
			want(130)
			d.Stop(syscall.SIGKILL)
			holder.Stop(syscall.SIGKILL)
			d = lab.ServeIn(t, dir)
			want(130)
			bind()
			p.AddTo(firstID, seqErr, 500)
			want(630)
		})
	}
}

func TestShortCounter(t *testing.T) {
	for _, infiniBand := range []bool{false, true} {
		devices := lab.Devices(t, lab.Spec{InfiniBand: infiniBand}, lab.Spec{InfiniBand: infiniBand, SecondPort: true})
		p, healthy, dir := devices[0].Port(1), devices[1].Port(1), lab.TempDir(t)
		d := lab.ServeIn(t, dir)
		d.Scrape()
		off := p.On(lab.ShortDynamic)
		holders := hold(p, 2)
		off()
		w := newWatch(t, p)
		for range 4 { // through a wrap of each part
			p.AddAll(writes, 600e6)
			w.scrape(d)
			p.AddAll(writes, 600e6)
			p.AddAll(seqErr, 3)
			m := w.scrape(d)
			for name, truth := range p.Truth() {
				if m.WantNone(t, sum(name)); isWide(name) || isOptional(name) {
					m.WantNone(t, total(name), p.Labels()...)
				} else {
					m.Want(t, float64(truth), total(name), p.Labels()...)
				}
			}
			m.Want(t, 0, "rdma_layout_valid", p.Labels()...)
			m.Want(t, 2, "rdma_dynamic_counters", p.Labels("status", "mismatched")...)
			m.Want(t, 1, "rdma_layout_valid", healthy.Labels()...)
			wantTruth(t, m, healthy)
		}
		wantLines(t, d, 1, "layout mismatch")
		cong, missing := 4, "rp_cnp_ignored"
		if infiniBand {
			cong, missing = 0, "rx_icrc_encapsulated"
		}
		wantExit(t, 1, fmt.Sprintf(`(?s)^FAULTY: mlx5_0/1: layout mismatch.*%d q \+ %d cong \+ 1 ext_ppcnt.*missing: [\w, ]*%s.*ec16b6bbdab1`,
			fixedNames(p)-cong-1, cong, missing), "check")
		wantExit(t, 0, `"safe-mismatch"`, "snapshot")

		for _, h := range holders {
			h.Stop(syscall.SIGKILL)
		}
		d.Stop(syscall.SIGKILL)
		d = lab.ServeIn(t, dir)
		w.scrape(d).Want(t, 0, "rdma_layout_valid", p.Labels()...) // the next counter would be short too
		lab.Run(t, "rdma", "statistic", "qp", "set", "link", p.String(), "auto", "off")
		w.settle(d).Want(t, 1, "rdma_layout_valid", p.Labels()...)
		if n := p.Overruns(); n != 0 {
			t.Errorf("the kernel overran %d times", n)
		}
		d.Stop(syscall.SIGTERM)
	}
}

func TestOptionalCounter(t *testing.T) {
	lab.NeedKernel(t, 5, 16, "optional counters")
	p := onePort(t)
	hold(p, 1)
	d := lab.Serve(t)
	const name = "cc_rx_ce_pkts"
	for _, count := range []uint64{9, 4} { // it starts from 0 again
		m := d.Scrape()
		m.WantNone(t, total(name))
		m.Want(t, 0, "rdma_optional_counter_enabled", "counter", name)

		lab.Run(t, "rdma", "statistic", "set", "link", p.String(), "optional-counters", name)
		p.Add(name, count)
		m = d.Scrape()
		m.Want(t, float64(count), total(name))
		m.Want(t, 1, "rdma_optional_counter_enabled", "counter", name)
		m.Want(t, 1, "rdma_layout_valid")
		m.Want(t, 1, "rdma_dynamic_counters", "status", "valid")
		wantExit(t, 0, "^HEALTHY: 1 port", "check")
		lab.Run(t, "rdma", "statistic", "unset", "link", p.String(), "optional-counters")
	}
}

func TestExcludedDeviceGetsNoCommand(t *testing.T) {
	kept, excluded := twoPorts(t)
	hold(excluded, 1)
	file := lab.TempDir(t) + "/config.yml"
	lab.WriteFile(t, file, "device:\n  exclude: ["+excluded.Name+"]\n")
	before := excluded.Commands()
	for _, filter := range []string{"--device.exclude=" + excluded.Address, "--device.include=.*_0", "--exclude-devices=mlx5_1,x", "--config.file=" + file} {
		d := lab.Serve(t, filter, "--collector.owners")
		m := d.Scrape()
		wantTruth(t, m, kept)
		m.Want(t, 1, "rdma_devices")
		d.Stop(syscall.SIGTERM)
		wantExit(t, 0, "1 port on 1 device", "check", filter)
	}
	wantExit(t, 0, `(?s)^HEALTHY.*"mlx5" matches no device`, "check", "--device.exclude=mlx5", "--device.include=mlx5_0")
	if n := excluded.Commands() - before; n != 0 {
		t.Errorf("the excluded device got %d commands", n)
	}
}

func TestCommandsOfAScrape(t *testing.T) {
	p := onePort(t)
	d := lab.Serve(t, "--poll.interval=1h", "--read.timeout=1m", "--no-collector.ethtool")
	want := func(commands int) {
		t.Helper()
		if got := commandsOfAScrape(d, p); got != commands {
			t.Errorf("a scrape took %d commands, want %d", got, commands)
		}
	}
	const portRead, files, stateAndRate = 3, 21, 4
	plain := portRead + files + stateAndRate
	if lab.KernelSince(6, 12) {
		plain += 2 // the temperatures
	}
	want(plain)

	// What ethtool costs differs from driver to driver, so its own command is the measure.
	before := p.Commands()
	lab.Run(t, "ethtool", "-S", p.Netdev())
	most := p.Commands() - before
	if got := commandsOfAScrape(lab.Serve(t, "--poll.interval=1h", "--read.timeout=1m"), p) - plain; got <= 0 || got > most {
		t.Errorf("the ethtool collector took %d commands, and ethtool -S %d", got, most)
	}

	hold(p, 2)
	want(plain + 2*(fixedNames(p)+2))
}

func TestOddDeviceName(t *testing.T) {
	p := onePort(t)
	p.Add(seqErr, 4)
	p.Rename("a\"b\x1b\xfe")
	lab.Serve(t).Scrape().Want(t, 4, total(seqErr), "device", `a"b\x1b\xfe`)
	if out := wantExit(t, 0, `a"b\\x1b\\xfe/1`, "top", "--interval=10ms"); strings.Contains(out, "\x1b") {
		t.Errorf("top sent an escape:\n%q", out)
	}
}

func TestRealTraffic(t *testing.T) {
	lab.Devices(t)
	lab.SoftRoCE(t)
	perftest := []string{"-d", "rxe0", "-x", "1", "-F", "-n", "50", "-s", "4096"}
	lab.Background(t, exec.Command("ib_write_bw", perftest...))
	lab.Eventually(t, "perftest listens", func() bool { return lab.Run(t, "ss", "-Hltn", "sport", "18515") != "" })
	lab.Run(t, "ib_write_bw", append(perftest, "192.0.2.1")...)

	m, want := lab.Serve(t).Scrape(), iproute2(t, "rxe0/1")
	if want["sent_pkts"] < 50 {
		t.Fatalf("perftest sent nothing: %v", want)
	}
	for name, value := range want {
		m.Want(t, value, total(name), "device", "rxe0")
	}
	m.Want(t, 4, "rdma_port_state")
	// Only the newest rdma_rxe has counters/.
	if text, err := os.ReadFile("/sys/class/infiniband/rxe0/ports/1/counters/port_xmit_data"); err != nil {
		m.WantNone(t, "rdma_port_xmit_bytes_total")
	} else {
		words, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
		lab.Must(t, err)
		m.Want(t, 4*words, "rdma_port_xmit_bytes_total")
	}
	for _, s := range m[success] {
		if s.Value != 1 {
			t.Errorf("%s failed", s.Key())
		}
	}
}

func TestClientAgreesWithAnotherLibrary(t *testing.T) {
	p := onePort(t)
	p.Add(writes, 12345)
	link, err := netlink.RdmaLinkByName(p.Name)
	lab.Must(t, err)
	want, err := netlink.RdmaPortStatisticList(link, 1)
	lab.Must(t, err)

	client, err := rdmanl.Dial()
	lab.Must(t, err)
	defer func() { lab.Must(t, client.Close()) }()
	devices, err := client.Devices()
	lab.Must(t, err)
	if got, want := fmt.Sprint(devices[0].Index, devices[0].Firmware), fmt.Sprint(link.Attrs.Index, link.Attrs.FirmwareVersion); got != want {
		t.Errorf("the device is %s, want %s", got, want)
	}
	counters, err := client.PortCounters(rdmanl.PortID{Device: devices[0].Index, Port: 1})
	lab.Must(t, err)
	got := map[string]uint64{}
	for i, name := range counters.Names {
		got[name] = counters.Values[i]
	}
	if diff := cmp.Diff(want.Statistics, got); diff != "" || got[writes] != 12345 {
		t.Errorf("counters differ (-theirs +ours):\n%s", diff)
	}
}
