package exporter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/monitor"
	"github.com/rdmastatd/rdmastatd/internal/owner"
	"github.com/rdmastatd/rdmastatd/internal/scan"
)

// CollectorConfig sets up a [Collector]. The zero value exports the hardware
// counters of every device. A duration of zero or less means its default.
type CollectorConfig struct {
	Content
	// Options say which devices and collectors to read, and where to log.
	Options counters.Options
	// Timeout is the longest that a scrape waits for the devices. Keep it below
	// Prometheus's scrape timeout. The default is 5 s.
	Timeout time.Duration
	// PollInterval is the longest that the hardware counters go unread, so that no
	// wrap is missed between scrapes. The default is 5 s.
	PollInterval time.Duration
	// StateDir is where the totals are saved, so that they survive a restart of the
	// program. Its subdirectory calls is the default for Options.JournalDir. No
	// other Collector or daemon may use it. If it is empty, nothing is saved.
	StateDir string
	// Owners chooses the sums by owner, and OwnerInterval is how often they are
	// sampled between scrapes, by default every second. Both apply only if
	// Options.Owners is set.
	Owners        counters.OwnerLimits
	OwnerInterval time.Duration
}

// A Collector is a [prometheus.Collector] for the RDMA devices of this host. It
// gives the same series and the same exact totals as the rdmastatd daemon. It is
// safe for concurrent use.
type Collector struct {
	monitor *monitor.Monitor
	stop    context.CancelFunc
	// stopped is closed when polling has ended and the state is saved.
	stopped chan struct{}

	// mu guards builder and the families that it returns.
	mu      sync.Mutex
	builder *builder
}

// NewCollector returns a Collector, which polls the devices in the background
// until [Collector.Close].
func NewCollector(config CollectorConfig) *Collector {
	options := config.Options
	if options.JournalDir == "" && config.StateDir != "" {
		options.JournalDir = filepath.Join(config.StateDir, "calls")
	}
	log := cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	monitorConfig := monitor.Config{
		Source: scan.Live{Host: counters.NewHost(options)}, Collectors: options.Collectors(),
		Timeout: positiveOr(config.Timeout, 5*time.Second), Poll: positiveOr(config.PollInterval, 5*time.Second),
		State: monitor.OpenState(config.StateDir, owner.Host.BootID(), log), Log: log, Selects: options.Select,
	}
	var intervals monitor.Intervals
	if options.Owners {
		monitorConfig.Owners, intervals.Sample = config.Owners, positiveOr(config.OwnerInterval, time.Second)
	}

	ctx, stop := context.WithCancel(context.Background())
	c := &Collector{monitor: monitor.New(monitorConfig), stop: stop, stopped: make(chan struct{}), builder: newBuilder(config.Content)}
	go func() {
		defer close(c.stopped)
		c.monitor.Run(ctx, intervals)
	}()
	return c
}

func positiveOr(d, fallback time.Duration) time.Duration {
	if d > 0 {
		return d
	}
	return fallback
}

// Close stops polling and saves the totals. It does not wait for a device that
// hangs. Afterwards the Collector gives no series. Close may be called again.
func (c *Collector) Close() {
	c.stop()
	<-c.stopped
}

// Describe implements [prometheus.Collector]. It sends nothing, which makes this
// an unchecked collector, because the drivers decide which metrics exist.
func (c *Collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements [prometheus.Collector]. A device that fails or hangs loses
// only its own series, and shows in rdma_collector_success. The registry gets an
// error only if the devices cannot be listed.
func (c *Collector) Collect(ch chan<- prometheus.Metric) {
	report, err := c.monitor.Scrape(context.Background())
	if errors.Is(err, context.Canceled) { // by Close
		return
	} else if err != nil {
		err = fmt.Errorf("list RDMA devices: %w", err)
		ch <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		return
	}
	for _, m := range c.metrics(report) {
		ch <- m
	}
}

// metrics copies the report's series out of the builder's memory, which the next
// scrape overwrites while a registry may still be reading these.
func (c *Collector) metrics(report counters.Report) (metrics []prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, family := range c.builder.build(report, time.Now()) {
		metrics = appendConstMetrics(metrics, family)
	}
	return metrics
}

func appendConstMetrics(metrics []prometheus.Metric, family *dto.MetricFamily) []prometheus.Metric {
	var desc *prometheus.Desc
	var descNames []string
	for _, series := range family.Metric {
		names, values := make([]string, len(series.Label)), make([]string, len(series.Label))
		for i, label := range series.Label {
			names[i], values[i] = label.GetName(), label.GetValue()
		}
		// A Desc is costly to make, so series with the same label names share one.
		if desc == nil || !slices.Equal(names, descNames) {
			desc, descNames = prometheus.NewDesc(family.GetName(), family.GetHelp(), names, nil), names
		}
		valueType, value := prometheus.GaugeValue, series.GetGauge().GetValue()
		if family.GetType() == dto.MetricType_COUNTER {
			valueType, value = prometheus.CounterValue, series.GetCounter().GetValue()
		}
		metric, err := prometheus.NewConstMetric(desc, valueType, value, values...)
		if err != nil {
			metric = prometheus.NewInvalidMetric(desc, err)
		}
		metrics = append(metrics, metric)
	}
	return metrics
}
