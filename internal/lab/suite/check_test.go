//go:build lab

package suite

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/lab"
)

func TestCheckExpectations(t *testing.T) {
	devices := lab.Devices(t, lab.Spec{}, lab.Spec{SecondPort: true}, lab.Spec{InfiniBand: true})
	devices[1].Port(1).SetDown(true)
	devices[0].Port(1).Add("link_downed", 3)
	wantExit(t, 0, "^HEALTHY: 3 ports", "check")
	wantExit(t, 1, "^FAULTY: mlx5_1/1: DOWN; expected ports=3, found 2", "check", "--expect=ports=3")
	wantExit(t, 0, "^HEALTHY", "check", "--expect=ports=1,rate=400,link=roce")
	wantExit(t, 1, "^FAULTY", "check", "--expect=ports=1,rate=800,link=roce")
	// Only the InfiniBand port is left to meet the rate.
	code, verdict := 0, "^HEALTHY"
	if !knowsNDR() {
		code, verdict = 2, "^UNKNOWN"
	}
	wantExit(t, code, verdict, "check", "--expect=ports=1,rate=400", "--expect=ports=1,link=roce")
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
	step(1, "^FAULTY: mlx5_1/1: link flap: link_downed rose by 1")
	other.SetDown(true)
	step(1, "^FAULTY: mlx5_1/1: the port went from ACTIVE to DOWN")
	step(1, "^FAULTY: mlx5_1/1: the port went from ACTIVE to DOWN")
	other.SetDown(false)

	p.Unbind()
	p.Bind()
	step(0, "^HEALTHY: warning: mlx5_0: reloaded: the baseline no longer applies\n")
	other.Unbind()
	step(1, "^FAULTY: mlx5_1: the device went away")
}

func TestCheckAfterARenameOutOfTheFilters(t *testing.T) {
	p, _ := twoPorts(t)
	since := []string{"check", "--since=" + lab.TempDir(t) + "/baseline.json", "--advance", "--device.include=mlx5_.*"}
	wantExit(t, 0, "^HEALTHY: 2 ports", since...)
	p.Rename("renamed")
	wantExit(t, 0, "^HEALTHY: 1 port", since...)
}

func TestCheckWindow(t *testing.T) {
	p := lab.Devices(t, lab.Spec{InfiniBand: true})[0].Port(1)
	cmd := lab.Unprivileged(t, "rdmastatd", "check", "--window=10s", "--fail-on=rx_write_requests=6000000000", "--fail-on=symbol_error=2")
	var out bytes.Buffer
	cmd.Stdout = &out
	// A read is whole once its commands have begun and stopped again.
	awaitRead := func(before int) {
		lab.Eventually(t, "check has read", func() bool {
			now := p.Commands()
			time.Sleep(200 * time.Millisecond)
			return now > before+20 && p.Commands() == now
		})
	}
	before := p.Commands()
	lab.Must(t, cmd.Start())
	awaitRead(before)
	for _, down := range []bool{true, false, false} {
		p.SetDown(down)
		p.Add("rx_write_requests", 2e9)
		p.Add("symbol_error", 2)
		awaitRead(p.Commands())
	}
	_ = cmd.Wait()
	if got := out.String(); cmd.ProcessState.ExitCode() != 1 ||
		!strings.HasPrefix(got, "FAULTY: mlx5_0/1: the port went from ACTIVE to DOWN") ||
		!strings.Contains(got, "fault: mlx5_0/1: rx_write_requests rose by 6000000000") ||
		!strings.Contains(got, "fault: mlx5_0/1: symbol_error rose by 6") {
		t.Errorf("exit code %d:\n%s", cmd.ProcessState.ExitCode(), got)
	}
}
