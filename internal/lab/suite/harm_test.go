//go:build lab

package suite

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/lab"
)

// Opcodes and registers, for the control "only".
const (
	enableHCA       = 0x104
	queryNICContext = 0x754
	queryTraffic    = 0x770
	queryQCounter   = 0x773
	flowControl     = 0x5007
	pcieCounters    = 0x9051
)

// impatient are cards whose driver gives up on a command after 6 s.
func impatient(t *testing.T) (first, second lab.Port) {
	devices := lab.Alike(t, 2, lab.Spec{Timeout: time.Second})
	return devices[0].Port(1), devices[1].Port(1)
}

// hangOnly leaves one kind of command unanswered, and returns a function that
// counts those sent since.
func hangOnly(p lab.Port, opcode int) (sent func() int, off func()) {
	p.Set("only", opcode)
	before := p.Opcodes()[opcode]
	return func() int { return p.Opcodes()[opcode] - before }, p.On(lab.Hang)
}

func TestTimeoutsBackOff(t *testing.T) {
	for _, c := range []struct {
		name, collector string
		opcode, calls   int
	}{
		{"ethtool", "ethtool", pcieCounters, 1},
		{"hardware counters", "hw", queryQCounter, 1},
		{"the state, which hides them", "port", queryNICContext, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			healthy, hung := impatient(t)
			dir, args := lab.TempDir(t), []string{"--poll.interval=1h"}
			if c.collector == "hw" {
				args = append(args, "--no-collector.ethtool") // which has that command too
			}
			d := lab.ServeIn(t, dir, args...)
			d.Scrape()
			sent, off := hangOnly(hung, c.opcode)
			lab.Eventually(t, "the timeout is logged", func() bool { d.Scrape(); return strings.Contains(d.Log(), "timed out") })
			logged := time.Now()

			for range 2 {
				lab.Eventually(t, "only that collector fails", func() bool {
					m, failures := d.Scrape(), 0
					for _, s := range m[success] {
						failures += 1 - int(s.Value)
					}
					wantTruth(t, m, healthy)
					return failures == 1 && m.Is(0, success, "device", hung.Name, "collector", c.collector)
				})
				d.Stop(syscall.SIGKILL)
				d = lab.ServeIn(t, dir, args...)
			}
			// The first pause is 30 s, which a very busy machine can use up.
			if sent() != c.calls && time.Since(logged) < 25*time.Second {
				t.Errorf("%d commands timed out, want %d", sent(), c.calls)
			}

			off()
			hung.Unbind()
			hung.Bind()
			d.Scrape().Want(t, 1, success, "device", hung.Name, "collector", c.collector)
		})
	}
}

// readingChildren counts the live processes that read for a command.
func readingChildren() (n int) {
	threads, _ := filepath.Glob("/proc/[0-9]*/task/*/cmdline")
	seen := map[string]bool{}
	for _, path := range threads {
		cmdline, _ := os.ReadFile(path)
		if process := strings.Split(path, "/")[2]; strings.Contains(string(cmdline), "read-for-parent") && !seen[process] {
			seen[process], n = true, n+1
		}
	}
	return n
}

func TestChecksBesideAHungCardDoNotPileUp(t *testing.T) {
	_, hung := twoPorts(t)
	off := hung.On(lab.Hang)
	var checks []*lab.Process
	for range 3 {
		checks = append(checks, lab.Background(t, lab.Unprivileged(t, "rdmastatd", "check", "--advance", "--since="+lab.TempDir(t)+"/baseline")))
	}
	for _, check := range checks {
		check.Stop(0)
	}
	for range 3 {
		wantExit(t, 2, "^UNKNOWN", "check", "--read.timeout=1s")
	}
	lab.Eventually(t, "one process is left", func() bool { return readingChildren() == 1 })
	off()
	lab.Eventually(t, "none is left", func() bool { return readingChildren() == 0 })
	wantExit(t, 0, "^HEALTHY: 2 ", "check")
}

func TestChecksKeepToTheBackOff(t *testing.T) {
	_, hung := impatient(t)
	sent, _ := hangOnly(hung, pcieCounters)
	check := func() string {
		return wantExit(t, 0, "^HEALTHY: warning", "check", shortWait, "--advance", "--since="+lab.TempDir(t)+"/baseline")
	}
	lab.Eventually(t, "check knows of the timeout", func() bool { return strings.Contains(check(), "the firmware timed out (ethtool)") })
	if out := check(); sent() != 1 || strings.Contains(out, "mlx5_0") {
		t.Errorf("%d commands timed out, and check says:\n%s", sent(), out)
	}
}

func TestSlowCardDoesNotGetTheRTNLLock(t *testing.T) {
	for _, flag := range []string{"--collector.port", "--no-collector.port"} {
		healthy, slow := twoPorts(t)
		d := lab.Serve(t, flag, "--read.timeout=1m", "--poll.interval=1h")
		d.Scrape()
		before := slow.Opcodes()[flowControl]
		slow.SetCommandTime(30_000)
		m := d.Scrape()
		wantTruth(t, m, slow)
		m.Want(t, 0, success, "device", slow.Name, "collector", "ethtool")
		m.Want(t, 1, success, "device", healthy.Name, "collector", "ethtool")
		if calls := slow.Opcodes()[flowControl] - before; calls > 0 {
			t.Errorf("with %s, ethtool sent %d commands", flag, calls)
		}
		slow.SetCommandTime(0)
		d.Scrape().Want(t, 1, success, "device", slow.Name, "collector", "ethtool")
		d.Stop(syscall.SIGTERM)
	}
}

func TestHastyScraperCostsAPatientOneNothing(t *testing.T) {
	healthy, hung := twoPorts(t)
	d := lab.Serve(t, "--read.timeout=1m", "--device.exclude="+hung.Name)
	d.Scrape()
	sent, off := hangOnly(hung, pcieCounters)
	lab.Background(t, exec.Command("ethtool", "-S", hung.Netdev()))
	lab.Eventually(t, "ethtool holds the lock", func() bool { return sent() > 0 })

	patient := make(chan bool)
	go func() {
		m, _ := d.TryScrape()
		patient <- m.Is(1, success, "device", healthy.Name, "collector", "ethtool")
	}()
	d.Scrape(timeoutHeader, "0.5")
	if off(); !<-patient {
		t.Error("the patient scrape has no ethtool series")
	}
}

// A card holds devlink's lock from the start of a reset to its end.
func TestResetDelaysNoOtherCard(t *testing.T) {
	healthy, crashed := twoPatientPorts(t)
	d := lab.Serve(t, "--read.timeout=1h")
	d.Scrape()
	sent, off := hangOnly(crashed, enableHCA)
	crashed.Set("fatal", 1)
	lab.Eventually(t, "the reset is stuck", func() bool { return sent() > 0 })
	for range 3 {
		healthy.Add(seqErr, 1)
		m := d.Scrape()
		wantTruth(t, m, healthy)
		m.Want(t, 1, "rdma_health_ok", "device", healthy.Name, "reporter", "fw_fatal")
		m.Want(t, 1, success, "device", healthy.Name, "collector", "adapter")
	}
	off()
	lab.Eventually(t, "the crash is counted", func() bool {
		return d.Scrape().Is(1, "rdma_health_errors_total", "device", crashed.Name, "reporter", "fw_fatal")
	})
	crashed.Up()
}

func TestDebugLog(t *testing.T) {
	onePort(t)
	d := lab.Serve(t, "--log.level=debug")
	d.Scrape()
	wantLines(t, d, 1, "msg=read device=mlx5_0 collector=ethtool scrape=true")
}
