package exporter_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/exporter"
)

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
