//go:build lab

// Package installed tests the deb under real systemd: see make package-test.
package installed

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/lab"
	"github.com/rdmastatd/rdmastatd/internal/scraped"
)

const (
	configFile = "/etc/rdmastatd/config.yml"
	config     = "collector.owners: true\nread.timeout: 2s"
	writes     = "rx_write_requests"
)

func systemctl(t *testing.T, args string) string {
	t.Helper()
	return strings.TrimSpace(lab.Run(t, "systemctl", strings.Fields(args)...))
}

func scrape(t *testing.T) scraped.Metrics {
	t.Helper()
	m, err := (&lab.Daemon{Address: "127.0.0.1:9879"}).TryScrape()
	lab.Must(t, err)
	return m
}

// The steps are one operator's story, and each builds on those before.
func TestInstalled(t *testing.T) {
	devices := lab.Alike(t, 2, lab.Spec{Timeout: 15 * time.Minute}) // so that a hang lasts
	p, other := devices[0].Port(1), devices[1].Port(1)
	wantTruth := func(t *testing.T) {
		t.Helper()
		scrape(t).Want(t, float64(p.Truth()[writes]), "rdma_"+writes+"_total", p.Labels()...)
	}
	step := func(name string, test func(*testing.T)) {
		if !t.Run(name, test) {
			t.Fatal(lab.Run(t, "journalctl", "--no-pager", "-n", "40"))
		}
	}

	step("installing starts it", func(t *testing.T) {
		_ = os.Remove("/usr/sbin/policy-rc.d") // with which a container image forbids that
		lab.InstallDeb(t, "0.0.1")
		systemctl(t, "is-enabled rdmastatd")
		for range 3 {
			p.Add(writes, 2e9)
			wantTruth(t)
		}
		status := lab.ReadFile(t, "/proc/"+systemctl(t, "show --value -p MainPID rdmastatd")+"/status")
		if !strings.Contains(status, "CapBnd:\t0000000000000000") || strings.Contains(status, "Uid:\t0\t") {
			t.Errorf("it has privilege:\n%s", status)
		}
		lab.Run(t, "systemd-analyze", "security", "--threshold=17", "rdmastatd")
	})

	step("the mode is set only once enabled, and again after a reload", func(t *testing.T) {
		lab.Background(t, exec.Command("/lib/systemd/systemd-udevd"))
		lab.Eventually(t, "udev answers", func() bool { return exec.Command("udevadm", "control", "--ping").Run() == nil })
		reload := func() {
			other.Unbind()
			other.Bind()
			lab.Run(t, "udevadm", "settle")
		}
		reload()
		if ran := systemctl(t, "show --value -p InactiveExitTimestampMonotonic rdmastatd-qp-counters"); ran != "0" {
			t.Error("the unit ran before it was enabled")
		}
		systemctl(t, "enable --now rdmastatd-qp-counters")
		reload()
		lab.Eventually(t, "both ports are in auto mode", func() bool {
			return strings.Count(lab.Run(t, "rdma", "statistic", "qp", "mode"), "auto") == 2
		})
	})

	step("owners resolve in the sandbox, and totals survive a restart", func(t *testing.T) {
		lab.WriteFile(t, configFile, config)
		systemctl(t, "restart rdmastatd")
		p.HoldIn("system.slice/slurmstepd.scope/job_9", 1)
		p.AddAll(writes, 5)
		wantTruth(t)
		m := scrape(t)
		m.Want(t, 5, "rdma_owner_"+writes+"_total", "owner", "9")
		for _, s := range m["rdma_collector_success"] {
			if s.Value != 1 {
				t.Errorf("%s is 0", s.Key())
			}
		}
	})

	step("owners resolve although /proc has hidepid", func(t *testing.T) {
		other.HoldIn("system.slice/slurmstepd.scope/job_10", 1)
		lab.Run(t, "mount", "-o", "remount,hidepid=2,gid=4", "/proc")
		defer lab.Run(t, "mount", "-o", "remount,hidepid=0,gid=0", "/proc")
		systemctl(t, "restart rdmastatd")
		scrape(t).Want(t, 1, "rdma_owner_info", "owner", "10")

		// A service that has the host's mount needs the group.
		const dropIn, hostProc = "/run/systemd/system/rdmastatd.service.d", "[Service]\nBindReadOnlyPaths=/proc\n"
		lab.Must(t, os.MkdirAll(dropIn, 0o755))
		defer func() { lab.Must(t, os.RemoveAll(dropIn)) }()
		for group, success := range map[string]float64{"": 0, "4": 1} {
			lab.WriteFile(t, dropIn+"/proc.conf", hostProc+"SupplementaryGroups="+group)
			systemctl(t, "daemon-reload")
			systemctl(t, "restart rdmastatd")
			scrape(t).Want(t, success, "rdma_collector_success", "device", other.Name, "collector", "owners")
		}
	})

	step("a hung device trips no watchdog and stops no restart", func(t *testing.T) {
		const dropIn = "/run/systemd/system/rdmastatd.service.d"
		lab.Must(t, os.MkdirAll(dropIn, 0o755))
		defer func() { lab.Must(t, os.RemoveAll(dropIn)) }()
		lab.WriteFile(t, dropIn+"/quick.conf", "[Service]\nWatchdogSec=6s")
		systemctl(t, "daemon-reload")
		systemctl(t, "restart rdmastatd")
		defer other.On(lab.Hang)()
		scrape(t)
		show := func(property string) string { return systemctl(t, "show --value -p "+property+" rdmastatd") }
		pid, fed := show("MainPID"), map[string]bool{}
		lab.Eventually(t, "the watchdog was fed for longer than its time", func() bool {
			fed[show("WatchdogTimestampMonotonic")] = true
			return len(fed) > 3
		})
		if now := show("MainPID"); now != pid {
			t.Errorf("process %s gave way to %s", pid, now)
		}
		began := time.Now()
		systemctl(t, "restart rdmastatd")
		wantTruth(t)
		t.Logf("serving again after %v", time.Since(began))
	})

	step("an upgrade keeps the configuration and the totals", func(t *testing.T) {
		lab.InstallDeb(t, "0.0.2")
		scrape(t).Want(t, 1, "rdmastatd_build_info", "version", "0.0.2")
		wantTruth(t)
		if got := lab.ReadFile(t, configFile); got != config {
			t.Errorf("the configuration is now %q", got)
		}
	})

	step("the socket starts it", func(t *testing.T) {
		systemctl(t, "disable --now rdmastatd.service")
		systemctl(t, "enable --now rdmastatd.socket")
		wantTruth(t)
	})

	step("the timer's check fails on a flap", func(t *testing.T) {
		systemctl(t, "enable --now rdmastatd-check.timer")
		systemctl(t, "start rdmastatd-check")
		p.Add("link_downed", 1)
		_ = exec.Command("systemctl", "start", "rdmastatd-check").Run()
		if code := systemctl(t, "show --value -p ExecMainStatus rdmastatd-check"); code != "1" {
			t.Errorf("the check exited %s", code)
		}
	})

	step("a purge leaves nothing", func(t *testing.T) {
		lab.Run(t, "dpkg", "--no-triggers", "--purge", "rdmastatd")
		for _, dir := range []string{"/etc", "/etc/systemd/system/*", "/run", "/run/private", "/usr/*", "/usr/share/doc",
			"/usr/lib/systemd/system", "/var/lib", "/var/lib/*/*", "/var/lib/systemd/*/*", "/var/cache"} {
			if left, _ := filepath.Glob(dir + "/*rdmastatd*"); len(left) > 0 {
				t.Errorf("left: %q", left)
			}
		}
		if lab.Accepts("127.0.0.1:9879") {
			t.Error("it still listens")
		}
	})
}
