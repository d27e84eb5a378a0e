//go:build lab

package suite

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/lab"
)

// The tests in this file inject no fault.

func TestIdleCounterBesideABusyDefault(t *testing.T) {
	p := onePort(t)
	hold(p, 1)
	p.AddTo(firstID, writes, 4.056e9)
	p.Add(writes, 3.8e9)
	d := lab.Serve(t)
	for range 5 {
		wantTruth(t, d.Scrape(), p)
		p.Add(writes, 2.4e8)
	}
}

func TestJobEnds(t *testing.T) {
	p := onePort(t)
	ranks := hold(p, 64)
	p.AddAll(writes, 3e9)
	p.AddAll(seqErr, 1000)
	const patient = "--read.timeout=1m"
	d, w := lab.Serve(t, patient, "--no-collector.ethtool"), newWatch(t, p)
	since := []string{"check", patient, "--no-collector.ethtool", "--advance", "--since=" + lab.TempDir(t) + "/baseline"}
	wantExit(t, 0, "^HEALTHY: 1 ", since...)
	w.settle(d)

	p.SetCommandTime(500)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for _, rank := range ranks {
			time.Sleep(45 * time.Millisecond)
			rank.Signal(syscall.SIGKILL)
		}
	}()
	checked := make(chan string)
	go func() {
		out, _ := lab.Unprivileged(t, "rdmastatd", since...).CombinedOutput()
		checked <- string(out)
	}()
	lab.Eventually(t, "the job has ended", func() bool { return w.scrape(d).Is(0, "rdma_dynamic_counters", "status", "valid") })
	<-ended
	if out := <-checked; !strings.HasPrefix(out, "HEALTHY: 1 ") {
		t.Errorf("meanwhile, check says:\n%s", out)
	}
	w.settle(d).Want(t, 64*3e9, sum(writes))
	p.Add(seqErr, 2)
	wantExit(t, 0, "^HEALTHY: warning: mlx5_0/1: packet_seq_err rose by 2\n", since...)
}

func TestPause(t *testing.T) {
	p, dir := onePort(t), lab.TempDir(t)
	d, w := lab.ServeIn(t, dir), newWatch(t, p)
	p.Add(writes, 2e9)
	w.settle(d)
	d.Stop(syscall.SIGTERM)
	p.Add(writes, 4.2e9)
	d = lab.ServeIn(t, dir)
	w.settle(d)

	hold(p, 8)
	for range 13 { // in which the default counter wraps, and then each dynamic one
		p.AddAll(writes, 333e6)
		w.scrape(d)
	}
	d.Stop(syscall.SIGKILL)
	p.AddAll(writes, 3e9)
	d = lab.ServeIn(t, dir)
	w.settle(d)
	d.Stop(syscall.SIGKILL)
	p.Add(writes, 3e9)
	w.settle(lab.ServeIn(t, dir)).Want(t, 8*(13*333e6+3e9), sum(writes))
}

// The default counter gains 400 million a second, and nobody scrapes.
func TestSmallMessages(t *testing.T) {
	plain, many := twoPorts(t)
	hold(many, 12)
	d := lab.Serve(t)
	d.Scrape()
	before := many.Commands()
	// A step is never made up for, so a busy machine lowers the rate.
	const step, steps = 100 * time.Millisecond, 170
	began := time.Now()
	for range steps {
		plain.Add(writes, 40e6)
		many.Add(writes, 40e6)
		time.Sleep(step)
	}
	polls := int(time.Since(began) / (5 * time.Second))
	if commands, fullRead := many.Commands()-before, 12*len(many.Truth()); commands > (polls+1)*fullRead/2 {
		t.Errorf("%d polls took %d commands", polls, commands)
	}
	m := d.Scrape()
	wantTruth(t, m, plain)
	wantTruth(t, m, many)
}

func TestFailedPollIsRetried(t *testing.T) {
	p := onePort(t)
	off := p.On(lab.Fail)
	d := lab.Serve(t, "--poll.interval=1h")
	wantLines(t, d, 1, "read fails")
	off()
	wantLines(t, d, 1, "read works again")
}

func TestOptionalCounterBoundToQueuePairs(t *testing.T) {
	lab.NeedKernel(t, 6, 15, "optional counters on queue pairs")
	const name, metric = "rdma_tx_bytes", "rdma_optional_tx_bytes_total"
	p := onePort(t)
	switchOn := func() { lab.Run(t, "rdma", "statistic", "set", "link", p.String(), "optional-counters", name) }
	switchOn()
	lab.Run(t, "rdma", "statistic", "qp", "set", "link", p.String(), "auto", "type,pid", "on", "optional-counters", "on")
	holder := p.Hold(1)
	p.AddTo(firstID, name, 1e12)
	p.Add(name, 500)
	holder.Stop(syscall.SIGKILL)
	d := lab.Serve(t)
	d.Scrape().Want(t, 1e12+500, metric)

	lab.Run(t, "rdma", "statistic", "unset", "link", p.String(), "optional-counters")
	switchOn()
	d.Scrape().Want(t, 1e12+500, metric)
	p.Add(name, 7)
	d.Scrape().Want(t, 1e12+507, metric)
}

func TestFullDisk(t *testing.T) {
	p, dir := onePort(t), lab.TempDir(t)
	lab.Run(t, "mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", dir)
	t.Cleanup(func() { lab.Run(t, "umount", "-l", dir) })
	d := lab.ServeIn(t, dir)
	wrapOnce(t, p, d)
	_ = os.WriteFile(dir+"/filler", make([]byte, 64<<10), 0o600) // which fails
	wrapOnce(t, p, d)
	d.Stop(syscall.SIGKILL)
	d = lab.ServeIn(t, dir)
	wantTruth(t, d.Scrape(), p)

	hold(p, 40) // so that the file outgrows its blocks
	p.AddAll("roce_slow_restart_trans", 1)
	d.Scrape()
	wantLines(t, d, 1, "cannot keep the state file")
	if _, err := os.Stat(dir + "/state.jsonl"); err == nil {
		t.Error("the stale file is still there")
	}
}
