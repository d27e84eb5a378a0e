package exporter

import (
	"testing"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	fake "github.com/rdmastatd/rdmastatd/internal/fakekernel"
)

// The lab has only mlx5's names and rdma_rxe's. This takes other drivers' from
// the wire to the scrape.
func TestOddNamesOfOtherDrivers(t *testing.T) {
	port := &fake.Port{
		Names:   []string{"Foo", "foo", "SDMAIdInt1,32", "9lives", "bad\xff", "symbol_error", "port_xmit_bytes", "qp_foo", "active_qps"},
		Default: map[string]uint64{},
	}
	for i, name := range port.Names {
		port.Default[name] = uint64(i + 1)
	}
	k := fake.New(t, &fake.Device{Name: "hfi1_0", Driver: "hfi1", Ports: []*fake.Port{port}})
	k.Write("class/infiniband/hfi1_0/ports/1/counters/symbol_error", "100")

	k.Install()
	host := counters.NewHost(counters.Options{Files: true})
	devices, err := host.Devices()
	must(t, err)
	reader := host.NewReader(nil)
	defer reader.Close()
	reading := reader.Read(devices[0], counters.Everything, time.Now().Add(time.Minute))
	report := counters.Report{Devices: []counters.Totals{new(counters.Ledger).Apply(&reading)}}
	m := parse(t, get(serving(t, Config{}, report), "/metrics").Body)

	for metric, want := range map[string]float64{
		"rdma_foo_total": 2, "rdma_9lives_total": 4, "rdma_symbol_error_total": 100, "rdma_active_qps": 9,
	} {
		m.Want(t, want, metric)
	}
	for name, want := range map[string]float64{"Foo": 1, "SDMAIdInt1,32": 3, `bad\xff`: 5, "symbol_error": 6, "port_xmit_bytes": 7, "qp_foo": 8} {
		m.Want(t, want, "rdma_hw_counter_total", "name", name)
	}
}
