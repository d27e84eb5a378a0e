//go:build lab

// Package soak runs the daemon for a long time under random faults: see make soak.
package soak

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/lab"
)

var duration = flag.Duration("duration", 10*time.Minute, "how long to soak")

const (
	busy = "rx_write_requests"
	// unseenLimit keeps what the daemon has yet to see well within its limit.
	unseenLimit = 1e9
	steady      = 3
	// The first ports meet faults. The one after them is healthy, and runs jobs.
	faultyPorts = 3
	// healthyRate is the events of each second on the healthy port.
	healthyRate = 400e6
	ranks       = 16
)

var small = []string{"packet_seq_err", "out_of_sequence", "req_cqe_error"}

type soak struct {
	t     *testing.T
	ports []lab.Port
	end   time.Time
	// seen is each port's total of the busy name, as last scraped.
	seen                                  []atomic.Uint64
	scrapes, values, faults, churns, jobs atomic.Int64
}

func pause(most time.Duration) { time.Sleep(rand.N(most)) }

func (s *soak) count() {
	i := rand.N(faultyPorts)
	p := s.ports[i]
	p.AddAll(small[rand.N(len(small))], 1+rand.Uint64N(1000))
	p.Add("np_cnp_sent", rand.Uint64N(1e9))
	if n := rand.Uint64N(5e8); p.Truth()[busy] < s.seen[i].Load()+unseenLimit {
		if part := rand.Uint32N(steady + 1); part == steady {
			p.Add(busy, n)
		} else {
			p.AddTo(p.FirstCounter()+part, busy, n)
		}
	}
	pause(200 * time.Millisecond)
}

func (s *soak) fault() {
	faults := []lab.Switch{lab.Hang, lab.Fail, lab.FailDynamic, lab.FailDynamic, lab.FailPMA}
	off := s.ports[rand.N(faultyPorts)].On(faults[rand.N(len(faults))])
	s.faults.Add(1)
	pause(4 * time.Second)
	off()
	pause(2 * time.Second)
}

// churn spares the first port, which so can end on the exact truth: the kernel
// loses the last events of a counter that is released while its query fails.
func (s *soak) churn() {
	p := s.ports[1+rand.N(faultyPorts-1)]
	_ = exec.Command("qphold", p.Name, "2", strconv.Itoa(rand.N(300))).Run() // fails with the device
	s.churns.Add(1)
}

// job runs one job on the healthy port. Its ranks start with large counts, which
// the daemon is given time to see, and end 45 ms apart.
func (s *soak) job() {
	p := s.ports[faultyPorts]
	var processes []*lab.Process
	for range ranks {
		processes = append(processes, p.Hold(2))
	}
	// Nobody scrapes after the end, so further counts would go unseen.
	for steps := rand.N(30); steps > 0 && time.Now().Before(s.end); steps-- {
		p.AddAll(busy, unseenLimit/ranks)
		for truth := p.Truth()[busy]; s.seen[faultyPorts].Load() < truth && !s.t.Failed() && time.Now().Before(s.end); {
			time.Sleep(50 * time.Millisecond)
		}
	}
	for _, rank := range processes {
		time.Sleep(45 * time.Millisecond)
		rank.Stop(syscall.SIGKILL)
	}
	s.jobs.Add(1)
}

func (s *soak) smallMessages() {
	// The emulated machine can stall the daemon for longer than a wrap takes.
	if p := s.ports[faultyPorts]; p.Truth()[busy] < s.seen[faultyPorts].Load()+1.5*unseenLimit {
		p.Add(busy, healthyRate/10)
	}
	time.Sleep(time.Second / 10)
}

func (s *soak) scraper(d *lab.Daemon) func() {
	last := map[string]float64{}
	return func() {
		m, err := d.TryScrape()
		if err != nil {
			s.t.Error(err)
		}
		s.scrapes.Add(1)
		for i, p := range s.ports {
			for name, truth := range p.Truth() {
				for _, series := range append(m.Find("rdma_"+name+"_total", p.Labels()...), m.Find("rdma_qp_"+name+"_total", p.Labels()...)...) {
					key := series.Key()
					if series.Value < last[key] || series.Value > float64(truth) {
						s.t.Errorf("%s = %.0f; it was %.0f and the truth is %d", key, series.Value, last[key], truth)
					}
					if last[key] = series.Value; series.Name == "rdma_"+busy+"_total" {
						s.seen[i].Store(uint64(series.Value))
					}
					s.values.Add(1)
				}
			}
		}
		pause(400 * time.Millisecond)
	}
}

func TestSoak(t *testing.T) {
	s := &soak{t: t, seen: make([]atomic.Uint64, faultyPorts+1)}
	for _, device := range lab.Devices(t, lab.Spec{}, lab.Spec{}, lab.Spec{InfiniBand: true}, lab.Spec{}) {
		p := device.Port(1)
		p.SetAuto("type,pid")
		for range steady {
			p.Hold(2)
		}
		p.AddAll("out_of_buffer", 1) // as on a real port, not every name is busy
		p.SetCommandTime(50)
		s.ports = append(s.ports, p)
	}
	d := lab.Serve(t, "--read.timeout=2s", "--collector.owners")
	d.Scrape()

	s.end = time.Now().Add(*duration)
	ctx, cancel := context.WithDeadline(context.Background(), s.end)
	defer cancel()
	var loops sync.WaitGroup
	for _, step := range []func(){s.count, s.fault, s.churn, s.churn, s.churn, s.job, s.smallMessages, s.scraper(d), s.scraper(d)} {
		loops.Go(func() {
			for ctx.Err() == nil && !t.Failed() {
				step()
			}
		})
	}
	type usage struct{ memoryKiB, threads, descriptors int }
	var early, now usage
	for tenth := 1; tenth <= 10 && !t.Failed(); tenth++ {
		time.Sleep(*duration / 10)
		if now = (usage{d.Status("VmRSS"), d.Status("Threads"), d.Descriptors()}); tenth == 3 {
			early = now
		}
		t.Logf("%3d%%: %+v", 10*tenth, now)
	}
	loops.Wait()
	if now.memoryKiB > early.memoryKiB*5/4 || now.threads > early.threads+4 || now.descriptors > early.descriptors+10 {
		t.Errorf("%+v grew to %+v", early, now)
	}

	var behind []string
	defer func() {
		for _, line := range behind {
			t.Log(line)
		}
	}()
	lab.Eventually(t, "every total has caught up", func() bool {
		m := d.Scrape()
		behind = nil
		for i, p := range s.ports {
			churned := i > 0 && i < faultyPorts
			for name, truth := range p.Truth() {
				optional := strings.HasPrefix(name, "cc_") || strings.HasPrefix(name, "rdma_")
				lossy := churned && slices.Contains(small, name)
				if metric := "rdma_" + name + "_total"; !lossy && !optional && !m.Is(float64(truth), metric, p.Labels()...) {
					behind = append(behind, fmt.Sprint(m.Find(metric, p.Labels()...), " of ", truth))
				}
			}
			// A sum that has lost events stays held until it has counted as many again.
			if held := m.Find("rdma_held_totals", p.Labels()...); len(held) > 0 && !churned {
				behind = append(behind, fmt.Sprint(held))
			}
		}
		return behind == nil
	})
	var events uint64
	for _, p := range s.ports {
		events += p.Truth()[busy]
	}
	t.Logf("%d scrapes, %d values checked, %d faults, %d short-lived counters, %d jobs, about %d wraps",
		s.scrapes.Load(), s.values.Load(), s.faults.Load(), s.churns.Load(), s.jobs.Load(), events>>32)
}
