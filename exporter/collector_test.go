package exporter

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/rdmastatd/rdmastatd/counters"
	fake "github.com/rdmastatd/rdmastatd/internal/fakekernel"
	"github.com/rdmastatd/rdmastatd/internal/scraped"
)

func fakeOptions(k *fake.Kernel) counters.Options {
	k.Install()
	return counters.Options{}
}

func pedanticRegistry(t *testing.T, c prometheus.Collector) *prometheus.Registry {
	registry := prometheus.NewPedanticRegistry()
	must(t, registry.Register(c))
	return registry
}

func gather(t *testing.T, c prometheus.Collector) scraped.Metrics {
	t.Helper()
	return parse(t, get(promhttp.HandlerFor(pedanticRegistry(t, c), promhttp.HandlerOpts{}), "/").Body)
}

func TestCollectorKeepsExactTotals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const name, metric, step = "rx_write_requests", "rdma_rx_write_requests_total", 1 << 30
		port := &fake.Port{Names: fake.Fixed, Default: map[string]uint64{}}
		k := fake.New(t, &fake.Device{Name: "mlx5_0", Ports: []*fake.Port{port}})
		// The counter gains one step a poll, and stops after it has wrapped twice.
		start := time.Now()
		k.Before = func(fake.Request) {
			port.Default[name] = min(uint64(time.Since(start)/(5*time.Second)), 9) * step % (1 << 32)
		}
		config := CollectorConfig{Options: fakeOptions(k), StateDir: t.TempDir()}

		c := NewCollector(config)
		time.Sleep(time.Minute + time.Second)
		gather(t, c).Want(t, 9*step, metric, "device", "mlx5_0", "port", "1")

		c.Close()
		c.Close()
		synctest.Wait()
		k.Requests()
		time.Sleep(time.Minute)
		if m, requests := gather(t, c), k.Requests(); len(m) > 0 || len(requests) > 0 {
			t.Errorf("after Close, there are %d metrics and %d requests", len(m), len(requests))
		}

		restarted := NewCollector(config)
		defer restarted.Close()
		gather(t, restarted).Want(t, 9*step, metric)
	})
}

func TestCollectorGivesTheServersSeries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // stops the clock for rdma_read_age_seconds
		content, report := Content{Version: "1.2.3"}, demoReport(t, 4)
		c := &Collector{builder: newBuilder(content)}
		metrics := c.metrics(report)
		c.metrics(demoReport(t, 1)) // must not change the earlier scrape
		registry := pedanticRegistry(t, prometheus.CollectorFunc(func(ch chan<- prometheus.Metric) {
			for _, m := range metrics {
				ch <- m
			}
		}))
		// Gatherers sorts the server's series as a registry does.
		server := prometheus.Gatherers{prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
			return newBuilder(content).build(report, time.Now()), nil
		})}
		text := func(g prometheus.Gatherer) string {
			return get(promhttp.HandlerFor(g, promhttp.HandlerOpts{}), "/").Body.String()
		}
		want := text(server)
		parse(t, strings.NewReader(want)).Want(t, 4, "rdma_devices")
		if diff := cmp.Diff(want, text(registry)); diff != "" {
			t.Errorf("-server +collector:\n%s", diff)
		}
	})
}

func TestCollectorWithAFailingDevice(t *testing.T) {
	k := fake.New(t,
		&fake.Device{Name: "good", Ports: []*fake.Port{{Names: fake.Fixed}}},
		&fake.Device{Name: "bad", Ports: []*fake.Port{{Names: fake.Fixed, Fail: true}}})
	c := NewCollector(CollectorConfig{Options: fakeOptions(k)})
	defer c.Close()
	var scrapers sync.WaitGroup
	for range 4 {
		scrapers.Go(func() {
			m := gather(t, c)
			m.Want(t, 1, "rdma_collector_success", "device", "good")
			m.Want(t, 0, "rdma_collector_success", "device", "bad")
		})
	}
	scrapers.Wait()
}

func TestCollectorReportsAFailedListing(t *testing.T) {
	k := fake.New(t)
	must(t, os.Mkdir(filepath.Join(k.Sysfs, "class"), 0o755))
	must(t, os.Symlink("infiniband", filepath.Join(k.Sysfs, "class/infiniband"))) // a loop
	c := NewCollector(CollectorConfig{Options: fakeOptions(k)})
	defer c.Close()
	if _, err := pedanticRegistry(t, c).Gather(); err == nil || !strings.Contains(err.Error(), "list RDMA devices") {
		t.Errorf("Gather gives the error %v", err)
	}
}
