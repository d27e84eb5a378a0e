package rdmanl_test

import (
	"fmt"
	"log"

	"github.com/rdmastatd/rdmastatd/rdmanl"
)

func ExampleClient_Devices() {
	client, err := rdmanl.Dial()
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = client.Close() }()

	devices, err := client.Devices()
	if err != nil {
		log.Print(err)
	}
	for _, device := range devices {
		port, err := client.Port(rdmanl.PortID{Device: device.Index, Port: 1})
		if err != nil {
			log.Print(err)
			continue
		}
		fmt.Printf("%q, firmware %q: %v\n", device.Name, device.Firmware, port.State)
	}
}

func ExampleClient_DynamicCounters() {
	client := rdmanl.New(rdmanl.DialKernel)
	defer func() { _ = client.Close() }()

	dump, err := client.DynamicCounters(rdmanl.PortID{Device: 0, Port: 1})
	if err != nil {
		log.Print(err)
		return
	}
	for _, counter := range dump.Counters {
		for i, name := range counter.Names {
			fmt.Printf("thread %d: %q = %d\n", counter.Thread, name, counter.Values[i])
		}
	}
	fmt.Println(len(dump.Unreadable), "counters are too big for the kernel to send")
}
