//go:build lab

package suite

import (
	"bytes"
	"strings"
	"testing"

	"github.com/rdmastatd/rdmastatd/internal/lab"
)

func TestCheckExpectations(t *testing.T) {
	devices := lab.Devices(t, lab.Spec{Ports: 2}, lab.Spec{InfiniBand: true})
	devices[0].Port(2).SetDown(true)
	devices[0].Port(1).Add("link_downed", 3)
	wantExit(t, 0, "^HEALTHY: 3 ports", "check")
	wantExit(t, 0, "^HEALTHY", "check", "--expect=ports=1,rate=400", "--expect=ports=1,link=roce")
	wantExit(t, 1, "^FAULTY: mlx5_0/2: DOWN; expected ports=3, found 2", "check", "--expect=ports=3")
	wantExit(t, 1, "^FAULTY", "check", "--expect=ports=1,rate=800")
}

func TestCheckSince(t *testing.T) {
	p, other := twoPorts(t)
	since := []string{"check", "--since=" + lab.TempDir(t) + "/baseline.json", "--advance"}
	step := func(code int, pattern string) {
		t.Helper()
		wantExit(t, code, pattern, since...)
	}
	p.Add(seqErr, 1<<32-2)
	step(0, "^HEALTHY: 2 ports")

	p.Rename("renamed")
	p.Add(seqErr, 5)
	step(0, "^HEALTHY: warning: renamed/1: packet_seq_err rose by 5\n")
	p.Add("link_downed", 1)
	off := p.On(lab.Fail)
	step(2, "^UNKNOWN: renamed/1")
	off()
	step(1, "^FAULTY: renamed/1: link flap: link_downed rose by 1")
	step(0, "^HEALTHY: 2 ports")

	other.SetDown(true)
	other.SetDown(false)
	step(1, "^FAULTY: mlx5_1/1: link flap: carrier_down_count")
	other.SetDown(true)
	step(1, "^FAULTY: mlx5_1/1: the port went from ACTIVE to DOWN")

	p.Unbind()
	p.Bind()
	step(0, "^HEALTHY: warning: mlx5_0: reloaded: the baseline no longer applies\n")
	other.Unbind()
	step(1, "^FAULTY: mlx5_1: the device went away")
}

func TestCheckWindow(t *testing.T) {
	p := onePort(t)
	cmd := lab.Unprivileged(t, "rdmastatd", "check", "--window=1s", "--fail-on=symbol_error=2")
	var out bytes.Buffer
	cmd.Stdout = &out
	lab.Must(t, cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	lab.Eventually(t, "check has ended", func() bool {
		p.Add("symbol_error", 2)
		select {
		case <-done:
			return true
		default:
			return false
		}
	})
	if cmd.ProcessState.ExitCode() != 1 || !strings.HasPrefix(out.String(), "FAULTY: mlx5_0/1: symbol_error rose by") {
		t.Errorf("exit code %d:\n%s", cmd.ProcessState.ExitCode(), &out)
	}
}
