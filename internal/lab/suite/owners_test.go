//go:build lab

package suite

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rdmastatd/rdmastatd/internal/lab"
)

const ownerSeqErr = "rdma_owner_packet_seq_err_total"

func job(id string) string { return "system.slice/slurmstepd.scope/job_" + id + "/step_0/user/task_0" }

func TestOwners(t *testing.T) {
	a, b := twoPorts(t)
	a.SetAuto("type,pid")
	b.SetAuto("type,pid")
	rank := a.HoldIn(job("42"), 1)
	a.HoldIn(job("42"), 1)
	a.HoldIn("kubepods.slice/kubepods-pod0b1c2d3e_1111_2222_3333_444455556666.slice/crio-"+strings.Repeat("ab", 32)+".scope", 1)
	b.HoldIn(job("42"), 1)
	odd := lab.TempDir(t) + "/a\x1b[2J\xff\"\n)"
	lab.Run(t, "cp", "/run/lab/bin/qphold", odd)
	lab.Ready(t, exec.Command(odd, b.Name))
	a.AddAll(seqErr, 100)
	b.AddAll(seqErr, 7)

	dir := lab.TempDir(t)
	d := lab.ServeIn(t, dir, "--collector.owners", "--owners.interval=100ms", "--poll.interval=1h")
	m := d.Scrape()
	m.Want(t, 200, ownerSeqErr, a.Labels("owner_kind", "slurm", "owner", "42")...)
	m.Want(t, 7, ownerSeqErr, b.Labels("owner_kind", "slurm", "owner", "42")...)
	m.Want(t, 100, ownerSeqErr, "owner_kind", "pod", "owner", "0b1c2d3e-1111-2222-3333-444455556666")
	m.Want(t, 7, ownerSeqErr, "owner_kind", "process", "owner", `a\x1b[2J\xff"\x0a)`)
	m.Want(t, 1, "rdma_owner_info", "device", a.Name, "owner", "42", "uid", "0")

	// A rank's last errors, between two scrapes.
	a.AddTo(firstID, seqErr, 5)
	sampled := a.Commands() + 3*3
	lab.Eventually(t, "a whole sample has followed", func() bool { return a.Commands() >= sampled })
	rank.Stop(syscall.SIGKILL)
	d.Scrape().Want(t, 205, ownerSeqErr, a.Labels("owner", "42")...)

	d.Stop(syscall.SIGKILL)
	d = lab.ServeIn(t, dir, "--collector.owners")
	d.Scrape().Want(t, 205, ownerSeqErr, a.Labels("owner", "42")...)
	d.Stop(syscall.SIGTERM)
	for name := range lab.ServeIn(t, dir).Scrape() {
		if strings.HasPrefix(name, "rdma_owner") {
			t.Errorf("without the flag, the scrape has %s", name)
		}
	}
}

func TestOwnersPastTheCap(t *testing.T) {
	p, unbound := twoPorts(t)
	p.SetAuto("pid")
	for i := range 4 {
		p.HoldIn(job(strconv.Itoa(i)), 1)
	}
	unbound.HoldIn("system.slice/nvidia-mps.service", 1)
	p.AddAll(seqErr, 3)
	m := lab.Serve(t, "--collector.owners", "--owners.max=2").Scrape()
	m.Want(t, 6, ownerSeqErr, "owner", "other")
	m.Want(t, 3, ownerSeqErr, "owner", "1")
	m.WantNone(t, ownerSeqErr, "owner", "2")
	m.Want(t, 1, "rdma_owner_info", "device", unbound.Name, "owner_kind", "unit", "owner", "nvidia-mps.service")
}

func TestOwnerOfAMovedProcess(t *testing.T) {
	p := onePort(t)
	p.SetAuto("pid")
	holder := p.HoldIn("system.slice/pbs.service", 1)
	p.AddAll(seqErr, 3)
	d := lab.Serve(t, "--collector.owners")
	d.Scrape().Want(t, 3, ownerSeqErr, "owner", "pbs.service")

	const cgroup = "/sys/fs/cgroup/pbs_jobs.service/jobid/7.head"
	lab.Must(t, os.MkdirAll(cgroup, 0o755))
	lab.WriteFile(t, cgroup+"/cgroup.procs", strconv.Itoa(holder.PID()))
	d.Scrape() // a sample that began before the move must not see the errors
	p.AddAll(seqErr, 5)
	m := d.Scrape()
	m.Want(t, 3, ownerSeqErr, "owner", "pbs.service")
	m.Want(t, 5, ownerSeqErr, "owner_kind", "pbs", "owner", "7.head")
	m.Want(t, 1, "rdma_owner_info", "owner_kind", "pbs", "owner", "7.head")
	m.WantNone(t, "rdma_owner_info", "owner", "pbs.service")
}

func TestOwnersHiddenByProc(t *testing.T) {
	p := onePort(t)
	p.HoldIn(job("42"), 1)
	remount := func(t *testing.T, options string) { lab.Run(t, "mount", "-o", "remount,"+options, "/proc") }
	defer remount(t, "hidepid=0,gid=0")
	for _, hidepid := range []string{"hidepid=1", "hidepid=2"} {
		t.Run(hidepid, func(t *testing.T) {
			remount(t, hidepid+",gid=0")
			d := lab.Serve(t, "--collector.owners")
			d.Scrape()
			if !d.Scrape().Is(0, success, "collector", "owners") {
				t.Fatal("the collector succeeds")
			}
			wantLines(t, d, 1, "SupplementaryGroups=")
			wantExit(t, 0, "", "check", "--collector.owners")

			remount(t, hidepid+",gid="+strconv.Itoa(lab.Nobody))
			m := d.Scrape()
			m.Want(t, 1, success, "collector", "owners")
			m.Want(t, 1, "rdma_owner_info", "owner", "42")
		})
	}
}

func TestOwnerAfterPIDReuse(t *testing.T) {
	p := onePort(t)
	p.SetAuto("pid")
	d := lab.Serve(t, "--collector.owners", "--owners.interval=1h")
	// The kernel hands ids out in order, so no thread gets as far as this one.
	const pid = 4_000_000
	lab.WriteFile(t, "/proc/sys/kernel/pid_max", strconv.Itoa(pid+1))
	for i, id := range []string{"1", "2"} {
		holder := p.HoldAs(pid, job(id), 1)
		p.AddAll(seqErr, uint64(10+i)) // no fall gives the second away
		d.Scrape().Want(t, float64(10+i), ownerSeqErr, "owner", id)
		holder.Stop(syscall.SIGTERM)
	}
	d.Scrape().Want(t, 21, sum(seqErr))
}

func TestQPCountersCommand(t *testing.T) {
	p, other := twoPorts(t)
	lab.SoftRoCE(t)
	asRoot := func(want int, text string, args ...string) {
		t.Helper()
		out, code := lab.Output(t, exec.Command("rdmastatd", append([]string{"qp-counters"}, args...)...))
		if code != want || !strings.Contains(out, text) || strings.Contains(out, "rxe0") {
			t.Errorf("qp-counters %q exited %d, want %d and %q:\n%s", args, code, want, text, out)
		}
	}
	d := lab.Serve(t)
	wantExit(t, 1, "CAP_NET_ADMIN", "qp-counters", "on")
	asRoot(0, "mlx5_0/1: turned on", "on", "--device.exclude="+other.Name)
	wantExit(t, 0, `^mlx5_0/1: on: auto mode by type and pid\nmlx5_1/1: off\n$`, "qp-counters", "status")
	m := d.Scrape()
	m.Want(t, 1, "rdma_qp_auto_mask", p.Labels("criteria", "pid")...)
	m.Want(t, 1, "rdma_qp_auto_mask", p.Labels("criteria", "type")...)
	m.Want(t, 1, "rdma_qp_counter_mode", other.Labels("mode", "none")...)

	p.Hold(1)
	other.SetAuto("type")
	holder := other.Hold(1)
	asRoot(1, "mlx5_1/1: busy", "on")
	holder.Stop(syscall.SIGKILL)
	if !lab.KernelSince(5, 12) { // which cannot go from one mask to another
		asRoot(0, "mlx5_1/1: turned off", "off", "--device.exclude="+p.Name)
	}
	asRoot(0, "mlx5_0/1: already on", "on")
	asRoot(0, "mlx5_1/1: turned off", "off")
	asRoot(0, "mlx5_1/1: already off", "off")
	wantExit(t, 0, `^mlx5_0/1: off: manual mode.*\nmlx5_1/1: off\n$`, "qp-counters", "status")
	d.Scrape().Want(t, 1, "rdma_qp_counter_mode", other.Labels("mode", "none")...)
}

func TestQPCountersWarnsOfUCX(t *testing.T) {
	onePort(t)
	for action, warns := range map[string]bool{"on": true, "off": false, "status": false} {
		var stderr strings.Builder
		cmd := exec.Command("rdmastatd", "qp-counters", action)
		cmd.Stderr = &stderr
		if err := cmd.Run(); err != nil || strings.Contains(stderr.String(), "UCX") != warns {
			t.Errorf("qp-counters %s gave %v and printed %q", action, err, &stderr)
		}
	}
}

func TestQPCountersLeavesOptionalCountersBound(t *testing.T) {
	lab.NeedKernel(t, 6, 15, "optional counters on queue pairs")
	p := onePort(t)
	for criteria, want := range map[string]int{"type,pid": 0, "type": 1} {
		lab.Run(t, "rdma", "statistic", "qp", "set", "link", p.String(), "auto", criteria, "on", "optional-counters", "on")
		before := lab.Run(t, "rdma", "statistic", "qp", "mode")
		out, code := lab.Output(t, exec.Command("rdmastatd", "qp-counters", "on"))
		if after := lab.Run(t, "rdma", "statistic", "qp", "mode"); after != before || code != want {
			t.Errorf("%q became %q, and the command exited %d, want %d:\n%s", before, after, code, want, out)
		}
		wantExit(t, 0, "with optional counters", "qp-counters", "status")
	}
}
