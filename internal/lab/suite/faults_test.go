//go:build lab

package suite

import (
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/lab"
	"github.com/rdmastatd/rdmastatd/internal/scraped"
)

const timeoutHeader = "X-Prometheus-Scrape-Timeout-Seconds"

// wantSilent wants a device to have failed, with no value of its own.
func wantSilent(t *testing.T, m scraped.Metrics, p lab.Port) {
	t.Helper()
	for _, collector := range []string{"hw", "port", "ethtool"} {
		m.Want(t, 0, success, "device", p.Name, "collector", collector)
	}
	for name := range m {
		if name != portRole && name != "rdma_finding" && name != "rdma_port_mtu_bytes" { // which need no firmware
			m.WantNone(t, name, p.Labels()...)
		}
	}
}

func waitForRecovery(t *testing.T, d *lab.Daemon, p lab.Port) {
	t.Helper()
	p.Add(seqErr, 1)
	lab.Eventually(t, p.Name+" is back", func() bool {
		m := d.Scrape()
		return m.Is(float64(p.Truth()[seqErr]), total(seqErr), p.Labels()...) &&
			m.Is(1, success, "device", p.Name, "collector", "port") && m.Is(1, success, "device", p.Name, "collector", "ethtool")
	})
}

// twoPatientPorts is twoPorts with a driver that does not give up on a command
// while a slow machine runs the test.
func twoPatientPorts(t *testing.T) (first, second lab.Port) {
	devices := lab.Alike(t, 2, lab.Spec{Timeout: 15 * time.Minute})
	return devices[0].Port(1), devices[1].Port(1)
}

func TestHang(t *testing.T) {
	healthy, hung := twoPatientPorts(t)
	// A scrape that waited for this timeout would run into the lab's own.
	d := lab.Serve(t, "--read.timeout=1h")
	d.Scrape()
	off := hung.On(lab.Hang)
	wantSilent(t, d.Scrape(timeoutHeader, "4"), hung)

	descriptors, commands := d.Descriptors(), hung.Commands()
	for range 30 {
		healthy.Add(seqErr, 1)
		m := d.Scrape()
		wantTruth(t, m, healthy)
		m.Want(t, 1, success, "device", healthy.Name, "collector", "ethtool")
		wantSilent(t, m, hung)
	}
	if now := d.Descriptors(); now > descriptors+2 || hung.Commands() != commands || d.Status("Threads") > 24 {
		t.Errorf("%d descriptors became %d, with %d threads and %d more commands", descriptors, now, d.Status("Threads"), hung.Commands()-commands)
	}
	wantExit(t, 2, "^UNKNOWN: mlx5_1: cannot read", "check", shortWait)
	wantExit(t, 1, "^FAULTY: mlx5_1: unreadable; expected ports=2, found 1", "check", shortWait, "--expect=ports=2", "--unknown-ok")
	wantExit(t, 0, "did not answer in time", "snapshot", shortWait)
	wantExit(t, 0, `(?s)mlx5_0/1 +ACTIVE.*! mlx5_1 +HUNG`, "top")

	off()
	waitForRecovery(t, d, hung)
	wantLines(t, d, 1, "does not answer")
	wantLines(t, d, 1, "answers again")
}

func TestSuccessorBindsBesideAStuckDaemon(t *testing.T) {
	healthy, hung := twoPatientPorts(t)
	dir := lab.TempDir(t)
	d := lab.ServeIn(t, dir, shortWait)
	wrapOnce(t, healthy, d)
	defer hung.On(lab.Hang)()
	d.Scrape()
	d.Signal(syscall.SIGTERM)
	lab.Eventually(t, "the listener is closed", func() bool { return !lab.Accepts(d.Address) })

	successor := lab.Listening(t, d.Address, lab.Unprivileged(t, "rdmastatd", shortWait, "--web.listen-address="+d.Address, "--state.dir="+dir))
	wantTruth(t, successor.Scrape(), healthy)
}

func TestSlowReadIsServedOnce(t *testing.T) {
	p := onePort(t)
	d := lab.Serve(t, "--read.timeout=1s", "--no-collector.ethtool", "--poll.interval=1h")
	commands := commandsOfAScrape(d, p)
	p.Add(seqErr, 5)
	p.SetCommandTime(100_000)
	before := p.Commands()
	d.Scrape().WantNone(t, total(seqErr))
	lab.Eventually(t, "the read has ended", func() bool { return p.Commands() >= before+commands })
	var m scraped.Metrics
	lab.Eventually(t, "it is served", func() bool { m = d.Scrape(); return m.Is(float64(p.Truth()[seqErr]), total(seqErr)) })
	if age := m["rdma_read_age_seconds"][0].Value; age < 0.1*float64(commands) {
		t.Errorf("a read of %d commands at 0.1 s is %v s old", commands, age)
	}
	d.Scrape().WantNone(t, total(seqErr))
	p.SetCommandTime(0)
}

func TestFloodLeavesTheFirmwareIdleHalfOfTheTime(t *testing.T) {
	p := onePort(t)
	const commandTime = 2 * time.Millisecond
	p.SetCommandTime(int(commandTime.Microseconds()))
	d := lab.Serve(t, "--read.timeout=1m")
	commandsEach := commandsOfAScrape(d, p)
	before, began := p.Commands(), time.Now()
	var scrapers sync.WaitGroup
	const clients, scrapes = 12, 8
	for range clients {
		scrapers.Go(func() {
			for range scrapes {
				if _, err := lab.Get(d.URL()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	scrapers.Wait()
	// A slower machine only lowers the share. The last read has not had its pause.
	commands := p.Commands() - before
	if busy := time.Duration(commands-commandsEach) * commandTime; busy > time.Since(began)/2 {
		t.Errorf("the firmware was busy for %v of %v", busy, time.Since(began))
	}
	if commands >= clients*scrapes*commandsEach/2 {
		t.Errorf("%d scrapes took %d commands, so they did not share reads", clients*scrapes, commands)
	}
}

// wantBackOff wants many scrapes to make few tries. Each wait is longer than
// the last, so the bound holds however long the scrapes take.
func wantBackOff(t *testing.T, d *lab.Daemon, p lab.Port, perScrape, perTry int) {
	t.Helper()
	const scrapes, mostTries = 40, 12
	before := p.Commands()
	for range scrapes {
		_, err := lab.Get(d.URL())
		lab.Must(t, err)
	}
	if tries := (p.Commands() - before - scrapes*perScrape) / perTry; tries > mostTries {
		t.Errorf("%d scrapes made %d tries", scrapes, tries)
	}
}

func TestFail(t *testing.T) {
	healthy, failing := twoPorts(t)
	hold(failing, 1)
	failing.AddAll(seqErr, 5)
	d := lab.Serve(t)
	d.Scrape()
	off := failing.On(lab.Fail)
	m := d.Scrape()
	wantSilent(t, m, failing)
	wantTruth(t, m, healthy)
	wantBackOff(t, d, failing, 0, 3)
	wantExit(t, 2, "^UNKNOWN: mlx5_1/1: cannot read the hardware counters", "check")
	off()
	waitForRecovery(t, d, failing)
	wantLines(t, d, 1, "read fails")
	wantLines(t, d, 1, "read works again")
}

func TestRefusedFiles(t *testing.T) {
	p := onePort(t)
	p.Add("port_rcv_data", 3)
	d := lab.Serve(t, "--no-collector.ethtool", "--poll.interval=1h")
	off := p.On(lab.FailPMA)
	m := d.Scrape()
	wantTruth(t, m, p)
	m.Want(t, 12, "rdma_port_rcv_bytes_total")
	m.WantNone(t, "rdma_symbol_error_total")
	m.Want(t, 1, "rdma_port_file_refused", "file", "symbol_error")
	m.Want(t, 0, success, "collector", "port")
	wantBackOff(t, d, p, 15, 13)
	wantExit(t, 0, "^HEALTHY: warning: mlx5_0/1: 13 port counters refused", "check")
	off()
	lab.Eventually(t, "the files are back", func() bool { return d.Scrape().Is(1, success, "collector", "port") })
}

func TestEndlessDump(t *testing.T) {
	p := onePort(t)
	p.SetAuto("pid")
	p.Hold(1000) // fits a dump and not a get
	p.Hold(3000)
	p.Hold(2)
	p.AddAll(seqErr, 10)
	d := lab.Serve(t)
	for range 3 {
		m := d.Scrape()
		wantTruth(t, m, p)
		m.Want(t, 20, sum(seqErr))
		m.Want(t, 2, "rdma_dynamic_counters", "status", "valid")
		m.Want(t, 1, "rdma_dynamic_counters", "status", "unreadable")
	}
	if peak := d.Status("VmHWM"); peak > 64<<10 {
		t.Errorf("peak memory is %d KiB", peak)
	}
	wantExit(t, 0, "^HEALTHY: 1 port", "check") // since this kernel makes no short counters
}

func TestStuckRTNL(t *testing.T) {
	healthy, hung := twoPatientPorts(t)
	lab.SoftRoCE(t)
	d := lab.Serve(t, "--read.timeout=1h", "--device.exclude="+hung.Name)
	d.Scrape()
	off := hung.On(lab.Hang)
	defer off()
	before := hung.Commands()
	lab.Background(t, exec.Command("ip", "link", "set", hung.Netdev(), "mtu", "9000"))
	lab.Eventually(t, "ip holds the lock", func() bool { return hung.Commands() > before })

	for _, timeout := range []string{"4", "", ""} {
		healthy.Add(seqErr, 1)
		m := d.Scrape(timeoutHeader, timeout)
		wantTruth(t, m, healthy)
		m.Want(t, 1, success, "device", healthy.Name, "collector", "port")
		if lab.KernelSince(7, 3) { // where ethtool does without the lock
			m.Want(t, 0, "rdma_phy_rx_crc_errors_total", healthy.Labels()...)
		} else {
			m.Want(t, 0, success, "device", healthy.Name, "collector", "ethtool")
			m.WantNone(t, "rdma_phy_rx_crc_errors_total")
		}
		m.Want(t, 0, "rdma_sent_pkts_total", "device", "rxe0") // whose state needs the lock
	}
	off()
	waitForRecovery(t, d, healthy)
}

func TestDriverUpgrade(t *testing.T) {
	p := onePort(t)
	d := lab.Serve(t, "--poll.interval=1h")
	wrapOnce(t, p, d)
	lab.Run(t, "rmmod", "mlx5_ib")
	t.Cleanup(func() { lab.Run(t, "modprobe", "mlx5_ib") })

	for range 2 {
		d.Scrape().Want(t, 0, "rdma_devices")
	}
	wantLines(t, d, 1, "no RDMA device")
	wantExit(t, 2, "^UNKNOWN: no RDMA device", "check")
	lab.Run(t, "modprobe", "mlx5_ib")
	p.Up()
	p.Add(writes, 5) // under the same name
	wantTruth(t, d.Scrape(), p)
}
