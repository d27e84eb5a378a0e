//go:build lab

package suite

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/lab"
)

// fill adds 4.0e9 to the default counter and to each dynamic one, with reads between.
func fill(w *watch, d *lab.Daemon) {
	for range 8 {
		w.port.AddAll(writes, 500e6)
		w.scrape(d)
	}
}

func TestWraps(t *testing.T) {
	p := onePort(t)
	hold(p, 2)
	d, w := lab.Serve(t), newWatch(t, p)
	fill(w, d)
	p.Add(writes, 400e6) // the default counter, beside others that could explain it
	w.settle(d)
	p.AddAll(writes, 400e6) // both dynamic ones at once
	w.settle(d).Want(t, 8.8e9, sum(writes))
	fill(w, d)
	w.settle(d).Want(t, 16.8e9, sum(writes))
}

func TestWrapsWhileNobodyScrapes(t *testing.T) {
	p, dir := onePort(t), lab.TempDir(t)
	d := lab.ServeIn(t, dir, "--poll.interval=100ms")
	for range 6 {
		p.Add(writes, 2e9)
		polled := p.Commands() + 2*3
		lab.Eventually(t, "a whole poll has followed", func() bool { return p.Commands() >= polled })
	}
	lab.Eventually(t, "the wraps are saved", func() bool {
		state, _ := os.ReadFile(dir + "/state.jsonl")
		return strings.Contains(string(state), `"12000000000"`)
	})
	d.Stop(syscall.SIGKILL)
	wantTruth(t, lab.ServeIn(t, dir).Scrape(), p)
}

func TestFailedQueriesOfDynamicCounters(t *testing.T) {
	for name, setUp := range map[string]func(*watch, *lab.Daemon){
		"the sum is below its counters": func(w *watch, d *lab.Daemon) { hold(w.port, 2); fill(w, d) },
		"another name's is": func(w *watch, d *lab.Daemon) {
			hold(w.port, 1)
			w.port.AddTo(firstID, seqErr, 3)
			fill(w, d)
		},
		"it falls by too little for a wrap": func(w *watch, _ *lab.Daemon) {
			w.port.SetAuto("type")
			w.port.Hold(3000) // too many to dump
			w.port.AddAll(writes, 1e9)
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := onePort(t)
			d, w := lab.Serve(t), newWatch(t, p)
			setUp(w, d)
			w.settle(d)

			off := p.On(lab.FailDynamic)
			if m := w.scrape(d); len(m["rdma_held_totals"]) != 1 {
				t.Error("the totals are not flagged")
			}
			for range 2 {
				p.AddAll(writes, 1e6)
				w.scrape(d)
			}
			off()
			w.settle(d).WantNone(t, "rdma_held_totals")
			wantLines(t, d, 1, "totals are held")
			wantLines(t, d, 1, "totals follow the kernel again")
			p.AddAll(writes, 400e6) // and a real wrap still counts
			w.settle(d)
		})
	}
}

func TestChurn(t *testing.T) {
	p := onePort(t)
	hold(p, 26) // more than one chunk, so that dumps skip and repeat
	p.SetCommandTime(20)
	d, w := lab.Serve(t, "--no-collector.ethtool", "--read.timeout=1m"), newWatch(t, p)
	w.scrape(d)

	stop := make(chan struct{})
	var churn sync.WaitGroup
	until := func(f func()) {
		churn.Go(func() {
			for {
				select {
				case <-stop:
					return
				default:
					f()
				}
			}
		})
	}
	for range 3 {
		until(func() { _ = exec.Command("qphold", p.Name, "1", "150").Run() })
	}
	end := sync.OnceFunc(func() { close(stop); churn.Wait() })
	defer end()

	for range 8 {
		// Events come only before a scrape, so that the truth leaves a spike no room.
		before := w.last[total(writes)]
		for _, name := range []string{writes, seqErr, "out_of_buffer", "req_cqe_error", "roce_slow_restart"} {
			p.AddAll(name, 1000)
		}
		if w.scrape(d); w.last[total(writes)] == before {
			t.Error("the total stood still")
		}
		time.Sleep(50 * time.Millisecond)
	}
	end()
	w.settle(d).Want(t, 26, "rdma_dynamic_counters", "status", "valid")
}

func TestRestart(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		p, dir := onePort(t), lab.TempDir(t)
		hold(p, 1)
		d, w := lab.ServeIn(t, dir), newWatch(t, p)
		fill(w, d)
		p.AddTo(firstID, seqErr, 1)
		w.scrape(d)
		if code := d.Stop(signal); signal == syscall.SIGTERM && code != 0 {
			t.Errorf("exit code %d after SIGTERM", code)
		}

		off := p.On(lab.FailDynamic) // so that the first read is set aside
		d = lab.ServeIn(t, dir)
		w.scrape(d)
		d.Stop(signal)
		off()
		p.AddAll(writes, 900e6) // both wrap while no daemon runs
		d = lab.ServeIn(t, dir)
		w.settle(d).Want(t, 4.9e9, sum(writes))
		d.Stop(signal)
	}
}

// wrapOnce leaves a total that only the saved state can rebuild.
func wrapOnce(t *testing.T, p lab.Port, daemons ...*lab.Daemon) {
	for range 3 {
		p.Add(writes, 2e9)
		for _, d := range daemons {
			wantTruth(t, d.Scrape(), p)
		}
	}
}

func TestStateThatDoesNotApply(t *testing.T) {
	for name, spoil := range map[string]func(p lab.Port, state string) string{
		"another boot": func(_ lab.Port, state string) string {
			return strings.Replace(state, `"boot_id":"`, `"boot_id":"other`, 1)
		},
		"another registration": func(p lab.Port, state string) string {
			p.Unbind()
			p.Bind()
			p.Add(writes, 6e9)
			return state
		},
		"damaged": func(_ lab.Port, state string) string { return strings.Replace(state, "4294967296", "8589934592", 1) },
	} {
		t.Run(name, func(t *testing.T) {
			p, dir := onePort(t), lab.TempDir(t)
			d := lab.ServeIn(t, dir)
			wrapOnce(t, p, d)
			d.Stop(syscall.SIGTERM)
			lab.WriteFile(t, dir+"/state.jsonl", spoil(p, lab.ReadFile(t, dir+"/state.jsonl")+"\n"))

			d = lab.ServeIn(t, dir)
			d.Scrape().Want(t, 6e9-(1<<32), total(writes))
			wantLines(t, d, map[bool]int{true: 1}[name == "damaged"], "state file")
		})
	}
}

func TestUnwritableState(t *testing.T) {
	p := onePort(t)
	d := lab.ServeIn(t, "/proc/nowhere")
	wrapOnce(t, p, d)
	wantLines(t, d, 1, "state file")
}

func TestTwoDaemonsShareAStateDirectory(t *testing.T) {
	p, dir := onePort(t), lab.TempDir(t)
	a, b := lab.ServeIn(t, dir), lab.ServeIn(t, dir)
	wrapOnce(t, p, a, b)
	a.Signal(syscall.SIGTERM)
	b.Stop(syscall.SIGTERM)
	a.Stop(syscall.SIGTERM)
	wantTruth(t, lab.ServeIn(t, dir).Scrape(), p)
}

func TestTwoDaemonsKeepEachOthersTotals(t *testing.T) {
	p, other := twoPorts(t)
	dir := lab.TempDir(t)
	a, b := lab.ServeIn(t, dir, "--device.include="+p.Name), lab.ServeIn(t, dir, "--device.include="+other.Name)
	wrapOnce(t, p, a)
	a.Stop(syscall.SIGKILL)
	wrapOnce(t, other, b)
	b.Stop(syscall.SIGTERM)
	m := lab.ServeIn(t, dir).Scrape()
	wantTruth(t, m, p)
	wantTruth(t, m, other)
}

func TestRenameReloadRemove(t *testing.T) {
	p := onePort(t)
	d := lab.Serve(t)
	wrapOnce(t, p, d)
	p.Rename("rocep0s8")
	p.Add("port_xmit_data", 5)
	m := d.Scrape()
	wantTruth(t, m, p)
	m.Want(t, 5, "rdma_port_xmit_data_total", p.Labels()...)
	m.WantNone(t, total(writes), "device", "mlx5_0")

	p.Add(writes, 2e9) // so that a fall to 5 would pass for a wrap
	d.Scrape()
	p.Unbind()
	p.Bind()
	p.Add(writes, 5)
	wantTruth(t, d.Scrape(), p)

	p.Unbind()
	m = d.Scrape()
	m.Want(t, 0, "rdma_devices")
	m.WantNone(t, total(writes))
	m.WantNone(t, success)
}
