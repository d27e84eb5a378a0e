package counters_test

import (
	"fmt"
	"log"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
)

// Keep a device's Reader and Ledger to follow its counters over time.
func Example() {
	host := counters.NewHost(counters.Options{})
	devices, err := host.Devices()
	if err != nil {
		log.Fatal(err)
	}
	for _, device := range devices {
		var ledger counters.Ledger
		reader := host.NewReader(&ledger)
		reading := reader.Read(device, counters.Everything, time.Now().Add(5*time.Second))
		reader.Close()
		for _, port := range ledger.Apply(&reading).Ports {
			for name, total := range port.Counters.All() {
				fmt.Println(device.Name, port.Number, name, total)
			}
		}
	}
}

func ExampleLedger() {
	var ledger counters.Ledger
	for _, kernelValue := range []uint64{4_000_000_000, 105_032_704} { // it has wrapped
		totals := ledger.Apply(&counters.Reading{
			Device: counters.Device{Driver: "mlx5_core"},
			Ports: []counters.Port{{Number: 1, Hardware: counters.Hardware{
				Dumps:   []counters.Dump{{}},
				Samples: []counters.Values{{Names: []string{"rx_write_requests"}, Numbers: counters.Numbers{kernelValue}}},
			}}},
		})
		fmt.Println(totals.Ports[0].Counters.Numbers[0])
	}
	// Output:
	// 4000000000
	// 4400000000
}
