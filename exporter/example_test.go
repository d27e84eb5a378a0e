package exporter_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/exporter"
)

// Add the host's RDMA metrics to those of another program.
func ExampleNewCollector() {
	collector := exporter.NewCollector(exporter.CollectorConfig{
		Options:  counters.Options{Link: true, Files: true, Ethtool: true, Resources: true, KeepOpen: true},
		StateDir: "/var/lib/my-agent/rdma",
	})
	defer collector.Close()
	prometheus.MustRegister(collector)

	http.Handle("/metrics", promhttp.Handler())
	log.Print(http.ListenAndServe("localhost:8080", nil))
}

func ExampleNewServer() {
	server, err := exporter.NewServer(exporter.Config{
		Scrape: func(context.Context) (counters.Report, error) { return counters.Report{}, nil },
	})
	if err != nil {
		log.Fatal(err)
	}
	response := httptest.NewRecorder()
	server.Handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics?name[]=rdma_devices", nil))
	fmt.Print(response.Body)
	// Output:
	// # HELP rdma_devices Number of selected RDMA devices.
	// # TYPE rdma_devices gauge
	// rdma_devices 0
}
