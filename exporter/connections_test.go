package exporter

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
)

func TestIdleConnectionsMakeRoomForAScrape(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	var err error
	server.Config, err = NewServer(Config{Scrape: func(context.Context) (counters.Report, error) { return counters.Report{}, nil }})
	must(t, err)
	server.Config.ReadHeaderTimeout = time.Hour
	server.Start()
	defer server.Close()

	const excess = 10
	var idle []net.Conn
	for range maxIdleConnections + excess {
		conn, err := net.Dial("tcp", server.Listener.Addr().String())
		must(t, err)
		defer func() { _ = conn.Close() }()
		idle = append(idle, conn)
	}
	for i, conn := range idle[:excess] {
		must(t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Fatalf("connection %d was not closed: %v", i, err)
		}
	}
	response, err := http.Get(server.URL + "/metrics")
	must(t, err)
	defer func() { _ = response.Body.Close() }()
	parse(t, response.Body).Want(t, 0, "rdma_devices")
}
