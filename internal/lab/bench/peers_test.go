//go:build lab

// Package bench measures the product in the lab. It asserts no time, only that
// each scrape is fresh. See docs/performance.md.
package bench

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/rdmastatd/rdmastatd/internal/lab"
)

var (
	rdmaExporter = flag.String("rdma_exporter", "", "path of that peer's binary")
	nodeExporter = flag.String("node_exporter", "", "path of that peer's binary")
	rounds       = flag.Int("rounds", 11, "scrapes of each exporter for each row")
)

const (
	commandMicroseconds = 100
	warmUps             = 3
	// settle lets an exporter finish its garbage collection on its own account.
	settle = 100 * time.Millisecond
)

// A host is one row's set-up.
type host struct {
	name string
	nics int
	// vfs puts each NIC in switchdev mode, with that many virtual functions.
	vfs  int
	spec lab.Spec
	// processes on each port hold qps queue pairs each, in auto mode.
	processes, qps int
	ethtool        bool
	// lean and hwAlone choose the lean profile, and collect[]=hw.
	lean, hwAlone bool
}

func (h host) ethtoolFlag() string {
	if h.ethtool {
		return "--collector.ethtool"
	}
	return "--no-collector.ethtool"
}

func (h host) skipUnlessItFits(t *testing.T) {
	for parameter, need := range map[string]int{"cards": h.nics, "vfs": h.vfs} {
		has, err := strconv.Atoi(lab.ReadFile(t, "/sys/module/connectx/parameters/"+parameter))
		if lab.Must(t, err); has < need {
			t.Skipf("it needs make bench %s=%d", strings.ToUpper(parameter), need)
		}
	}
}

func (h host) build(t *testing.T) []*lab.Device {
	h.skipUnlessItFits(t)
	devices := lab.Alike(t, h.nics, h.spec)
	for _, d := range devices {
		if h.vfs > 0 {
			for _, vf := range d.Switchdev().SetVFs(h.vfs) {
				vf.SetCommandTime(commandMicroseconds)
			}
		}
		if h.processes > 0 {
			d.Port(1).SetAuto("type,pid")
		}
		for range h.processes {
			d.Port(1).Hold(max(h.qps, 4))
		}
		d.SetCommandTime(commandMicroseconds)
	}
	return devices
}

// A cost is that of one scrape or run.
type cost struct {
	wall, cpu time.Duration
	commands  int
	peakKiB   int
}

func (c cost) String() string {
	return fmt.Sprintf("%.1f ms | %.1f ms | %d | %.1f MiB", c.wall.Seconds()*1e3, c.cpu.Seconds()*1e3, c.commands, float64(c.peakKiB)/1024)
}

func middle[T cmp.Ordered](costs []cost, of func(cost) T) T {
	values := make([]T, len(costs))
	for i, c := range costs {
		values[i] = of(c)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func median(costs []cost) cost {
	return cost{
		wall:     middle(costs, func(c cost) time.Duration { return c.wall }),
		cpu:      middle(costs, func(c cost) time.Duration { return c.cpu }),
		commands: middle(costs, func(c cost) int { return c.commands }),
		peakKiB:  costs[len(costs)-1].peakKiB,
	}
}

func commands(devices []*lab.Device) (n int) {
	for _, d := range devices {
		n += d.Commands()
	}
	return n
}

// An exporter is one of those compared.
type exporter struct {
	name string
	*lab.Daemon
	// metric is its name for packet_seq_err.
	metric string
	query  string
	costs  []cost
}

// measure counts an event on every device, and takes the cost of get,
// whose result must show that event.
func (e *exporter) measure(t *testing.T, devices []*lab.Device, get func() ([]byte, error)) {
	for _, d := range devices {
		d.Port(1).AddAll("packet_seq_err", 1)
	}
	commandsBefore, cpuBefore, began := commands(devices), e.CPU(), time.Now()
	body, err := get()
	wall := time.Since(began)
	lab.Must(t, err)
	time.Sleep(settle)
	e.costs = append(e.costs, cost{wall, e.CPU() - cpuBefore, commands(devices) - commandsBefore, e.Status("VmHWM")})

	if unzipped, err := gzip.NewReader(bytes.NewReader(body)); err == nil {
		body, err = io.ReadAll(unzipped)
		lab.Must(t, err)
	}
	for _, d := range []*lab.Device{devices[0], devices[len(devices)-1]} {
		if want := d.Port(1).Truth()["packet_seq_err"]; !shows(t, body, e.metric, d.Name, want) {
			t.Fatalf("%s does not show %s at %d on %s", e.name, e.metric, want, d.Name)
		}
	}
}

// scrape asks as Prometheus does.
func (e *exporter) scrape() ([]byte, error) {
	return lab.Get(e.URL()+e.query, "Accept-Encoding", "gzip")
}

func ours(t *testing.T, args ...string) *exporter {
	// The peers may take so long that it would poll within their turn.
	return &exporter{name: "rdmastatd", Daemon: lab.Serve(t, append(args, "--read.timeout=60s", "--poll.interval=10m")...), metric: "rdma_packet_seq_err_total"}
}

func peers(t *testing.T, h host) (started []*exporter) {
	start := func(name, path, addressFlag, metric string, args ...string) {
		if address := lab.Address(); path != "" {
			cmd := lab.Unprivileged(t, path, append(args, h.ethtoolFlag(), addressFlag+"="+address)...)
			started = append(started, &exporter{name: name, Daemon: lab.Listening(t, address, cmd), metric: metric})
		}
	}
	flags := []string{"--collector.qp-counters"}
	if h.hwAlone { // its cheapest setting
		flags = []string{"--no-collector.qp-counters", "--no-collector.optional-counters"}
	}
	start("rdma_exporter", *rdmaExporter, "--listen-address", "rdma_packet_seq_err_total", append(flags, "--scrape-timeout=60s")...)
	start("node_exporter", *nodeExporter, "--web.listen-address", "node_infiniband_packet_sequence_errors_total",
		"--collector.disable-defaults", "--collector.infiniband", "--web.disable-exporter-metrics")
	return started
}

func TestPeers(t *testing.T) {
	fmt.Println("| Host | Exporter | Wall | CPU | Commands | Peak memory |\n|---|---|---|---|---|---|")
	for _, h := range []host{
		{name: "8 RoCE NICs, defaults", nics: 8, ethtool: true},
		{name: "8 RoCE NICs, lean", nics: 8, ethtool: true, lean: true},
		{name: "8 InfiniBand NICs, lean", nics: 8, spec: lab.Spec{InfiniBand: true}, lean: true},
		{name: "8 RoCE NICs, no ethtool", nics: 8},
		{name: "The same, 8 processes on each", nics: 8, processes: 8},
		{name: "8 RoCE NICs, hw alone", nics: 8, hwAlone: true},
		{name: "64 NICs, no ethtool", nics: 64},
	} {
		t.Run(h.name, func(t *testing.T) { compare(t, h) })
	}
}

func compare(t *testing.T, h host) {
	devices := h.build(t)
	flags := []string{h.ethtoolFlag()}
	if h.lean {
		flags = append(flags, "--metrics.profile=lean")
	}
	exporters := append([]*exporter{ours(t, flags...)}, peers(t, h)...)
	if h.hwAlone {
		exporters[0].query = "?collect[]=hw"
	}
	for range warmUps + *rounds {
		for _, e := range exporters {
			e.measure(t, devices, e.scrape)
		}
	}

	var own, best cost
	for i, e := range exporters {
		c := median(e.costs[warmUps:])
		fmt.Printf("| %s | %s | %v |\n", h.name, e.name, c)
		switch i {
		case 0:
			own = c
		case 1:
			best = c
		default:
			best = cost{min(best.wall, c.wall), min(best.cpu, c.cpu), min(best.commands, c.commands), min(best.peakKiB, c.peakKiB)}
		}
	}
	if len(exporters) > 1 {
		fmt.Printf("| %s | better peer / rdmastatd | %.1f× | %.1f× | %.2f× | %.2f× |\n", h.name, best.wall.Seconds()/own.wall.Seconds(),
			best.cpu.Seconds()/own.cpu.Seconds(), float64(best.commands)/float64(own.commands), float64(best.peakKiB)/float64(own.peakKiB))
	}
}

// shows reports whether a scrape, as text or protobuf, has a port's value.
func shows(t *testing.T, body []byte, metric, device string, want uint64) bool {
	if bytes.HasPrefix(body, []byte("#")) {
		_, rest, _ := bytes.Cut(body, fmt.Appendf(nil, "\n%s{device=%q,port=\"1\"} ", metric, device))
		text, _, _ := bytes.Cut(rest, []byte("\n"))
		value, err := strconv.ParseFloat(string(text), 64)
		return err == nil && value == float64(want)
	}
	for decoder := expfmt.NewDecoder(bytes.NewReader(body), expfmt.NewFormat(expfmt.TypeProtoDelim)); ; {
		var family dto.MetricFamily
		lab.Must(t, decoder.Decode(&family))
		if family.GetName() == metric {
			return slices.ContainsFunc(family.Metric, func(m *dto.Metric) bool {
				return m.Label[0].GetValue() == device && m.Counter.GetValue() == float64(want)
			})
		}
	}
}
