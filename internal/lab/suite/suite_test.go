//go:build lab

// Package suite tests the built program against the lab's true counts.
package suite

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rdmastatd/rdmastatd/internal/lab"
	"github.com/rdmastatd/rdmastatd/internal/scraped"
)

const (
	seqErr    = "packet_seq_err"
	writes    = "rx_write_requests"
	cnpSent   = "np_cnp_sent"
	success   = "rdma_collector_success"
	firstID   = 4 // of a RoCE port's dynamic counters
	shortWait = "--read.timeout=2s"
)

func total(name string) string { return "rdma_" + name + "_total" }
func sum(name string) string   { return "rdma_qp_" + name + "_total" }

func isOptional(name string) bool {
	return strings.HasPrefix(name, "cc_") || strings.HasPrefix(name, "rdma_")
}

func isWide(name string) bool {
	return strings.HasPrefix(name, "rp_") || strings.HasPrefix(name, "np_") || name == "rx_icrc_encapsulated"
}

func onePort(t *testing.T) lab.Port { return lab.Alike(t, 1, lab.Spec{})[0].Port(1) }

func twoPorts(t *testing.T) (first, second lab.Port) {
	devices := lab.Alike(t, 2, lab.Spec{})
	return devices[0].Port(1), devices[1].Port(1)
}

// hold gives a port n dynamic counters, with ids from firstID.
func hold(p lab.Port, n int) (holders []*lab.Process) {
	p.SetAuto("type,pid")
	for range n {
		holders = append(holders, p.Hold(2))
	}
	return holders
}

func wantTruth(t *testing.T, m scraped.Metrics, p lab.Port) {
	t.Helper()
	for name, want := range p.Truth() {
		if !isOptional(name) {
			m.Want(t, float64(want), total(name), p.Labels()...)
		}
	}
}

func wantExit(t *testing.T, want int, pattern string, args ...string) string {
	t.Helper()
	out, code := lab.Rdmastatd(t, args...)
	if code != want || !regexp.MustCompile(pattern).MatchString(out) {
		t.Errorf("rdmastatd %q exited %d, want %d and %q:\n%s", args, code, want, pattern, out)
	}
	return out
}

func wantLines(t *testing.T, d *lab.Daemon, want int, text string) {
	t.Helper()
	lab.Eventually(t, fmt.Sprintf("the log has %q", text), func() bool { return strings.Count(d.Log(), text) >= want })
	if got := strings.Count(d.Log(), text); got != want {
		t.Errorf("the log has %q %d times, want %d", text, got, want)
	}
}

// commandsOfAScrape returns the least that a few scrapes cost. A first scrape
// costs more, and the driver may send a command of its own.
func commandsOfAScrape(d *lab.Daemon, p lab.Port) int {
	var costs []int
	for range 3 {
		before := p.Commands()
		p.AddAll(seqErr, 1)
		d.Scrape()
		p.AwaitQuiet() // for a read that outlasts its scrape
		costs = append(costs, p.Commands()-before)
	}
	return slices.Min(costs)
}

// fixedNames returns the number of the port's hardware counters that are not optional.
func fixedNames(p lab.Port) (n int) {
	for name := range p.Truth() {
		if !isOptional(name) {
			n++
		}
	}
	return n
}

// iproute2 returns a port's hardware counters as the rdma command shows them.
func iproute2(t *testing.T, link string) map[string]float64 {
	var links []map[string]any
	lab.Must(t, json.Unmarshal([]byte(lab.Run(t, "rdma", "-j", "statistic", "show", "link", link)), &links))
	values := map[string]float64{}
	for name, value := range links[0] {
		if number, ok := value.(float64); ok && name != "port" && name != "ifindex" {
			values[name] = number
		}
	}
	return values
}

// A watch checks the promise of exactness at each of its scrapes.
type watch struct {
	t    *testing.T
	port lab.Port
	last map[string]float64
}

func newWatch(t *testing.T, p lab.Port) *watch { return &watch{t, p, map[string]float64{}} }

// scrape wants every total and sum to be no lower than before, and no higher
// than the truth.
func (w *watch) scrape(d *lab.Daemon) scraped.Metrics {
	w.t.Helper()
	m := d.Scrape()
	for name, truth := range w.port.Truth() {
		if len(m.Find(total(name), w.port.Labels()...)) == 0 && !isOptional(name) && !isWide(name) {
			w.t.Fatalf("%s is missing", total(name))
		}
		if part, whole := m.Find(sum(name), w.port.Labels()...), m.Find(total(name), w.port.Labels()...); len(part) > 0 && part[0].Value > whole[0].Value {
			w.t.Fatalf("%v is above %v", part, whole)
		}
		for _, metric := range []string{total(name), sum(name)} {
			for _, s := range m.Find(metric, w.port.Labels()...) {
				if s.Value < w.last[metric] || s.Value > float64(truth) {
					w.t.Fatalf("%s = %.0f; it was %.0f and the truth is %d", metric, s.Value, w.last[metric], truth)
				}
				w.last[metric] = s.Value
			}
		}
	}
	return m
}

// settle wants the truth after two quiet reads.
func (w *watch) settle(d *lab.Daemon) scraped.Metrics {
	w.t.Helper()
	w.scrape(d)
	m := w.scrape(d)
	wantTruth(w.t, m, w.port)
	return m
}
