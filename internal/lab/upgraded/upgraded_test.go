//go:build lab

// Package upgraded upgrades the deb of release 0.1.0 under real systemd: see make
// upgrade-test.
package upgraded

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/rdmastatd/rdmastatd/internal/lab"
)

const (
	configFile = "/etc/rdmastatd/config.yml"
	config     = "collector:\n  owners: true\nread.timeout: 30s\nexpect: ['ports=2,rate=400']\nfail-on: [packet_seq_err=100]"
	writes     = "rx_write_requests"
)

func TestUpgradeFrom010(t *testing.T) {
	p := lab.Alike(t, 2, lab.Spec{})[0].Port(1)
	daemon := &lab.Daemon{Address: "127.0.0.1:9879"}
	wantTotals := func(version string, ofJob float64) {
		t.Helper()
		m, err := daemon.TryScrape()
		lab.Must(t, err)
		m.Want(t, 1, "rdmastatd_build_info", "version", version)
		m.Want(t, float64(p.Truth()[writes]), "rdma_"+writes+"_total", p.Labels()...)
		m.Want(t, ofJob, "rdma_owner_"+writes+"_total", "owner", "9")
	}
	check := func(want int, firstLine string, args ...string) {
		t.Helper()
		if out, code := lab.Output(t, exec.Command("/usr/bin/rdmastatd", append([]string{"check"}, args...)...)); code != want || !strings.HasPrefix(out, firstLine) {
			t.Errorf("check %q exited %d, want %d and %q:\n%s", args, code, want, firstLine, out)
		}
	}

	_ = os.Remove("/usr/sbin/policy-rc.d") // with which a container image forbids starting a service
	lab.InstallDeb(t, "0.1.0")
	lab.WriteFile(t, configFile, config)
	lab.Run(t, "systemctl", "restart", "rdmastatd")
	p.SetAuto("type,pid")
	p.HoldIn("system.slice/slurmstepd.scope/job_9", 1)
	for step := range 3 { // the default and the dynamic counter both wrap
		wantTotals("0.1.0", 2e9*float64(step))
		p.AddTo(p.FirstCounter(), writes, 2e9)
		wantTotals("0.1.0", 2e9*float64(step+1))
		p.Add(writes, 2e9)
	}
	wantTotals("0.1.0", 6e9)
	lab.WriteFile(t, "/run/snapshot.json", lab.Run(t, "/usr/bin/rdmastatd", "snapshot"))
	check(0, "HEALTHY", "--since=/run/baseline.json", "--advance")

	lab.InstallDeb(t, "999.0.0")
	p.AddAll(writes, 5)
	wantTotals("999.0.0", 6e9+5)
	if got := lab.ReadFile(t, configFile); got != config {
		t.Errorf("the configuration is now %q", got)
	}
	check(0, "HEALTHY: 2 ports on 2 devices, 2 active\n", "--from=/run/snapshot.json")
	check(0, "HEALTHY: 2 ports on 2 devices, 2 active\n", "--since=/run/baseline.json")
	p.Add("packet_seq_err", 100)
	check(1, "FAULTY: mlx5_0/1: packet_seq_err rose by 100", "--since=/run/baseline.json", "--advance")
	check(0, "HEALTHY", "--since=/run/baseline.json", "--advance")
}
