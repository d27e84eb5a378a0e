package counters

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/devlink"
	"github.com/rdmastatd/rdmastatd/internal/kernel"
	"github.com/rdmastatd/rdmastatd/internal/schedule"
	"github.com/rdmastatd/rdmastatd/internal/sysfs"
)

// maxHealthWait is the longest wait for devlink, whose lock a card holds for the
// whole of a reset.
const maxHealthWait = time.Second

var errResetting = errors.New("devlink does not answer; the card may be in a reset")

// functions is what a Host knows of its PCI functions.
type functions struct {
	// mu guards the rest.
	mu sync.Mutex
	// names has every adapter, with the name of its last RDMA device.
	names  map[string]string
	health map[string]*healthReader
	queues map[string]ethtoolQueue
}

// OtherFunctions lists the adapters that the last call of Devices did not
// return, but for those that are gone or have no driver.
func (h *Host) OtherFunctions() (others []Function) {
	listing := h.currentListing()
	for address, name := range h.adapters(listing) {
		f := Function{Address: address, Name: name, Status: Excluded}
		if _, listed := listing.byAddress[address]; !listed {
			f.Status = h.statusOf(address)
		} else if slices.ContainsFunc(listing.selected, func(d Device) bool { return d.Address == address }) {
			continue
		}
		selected := h.options.Select == nil || h.options.Select(Device{Name: name, Address: address})
		if h.options.Adapter && selected && (f.Status == Lent || f.Status == NoDevice) {
			f.Reporters, _ = h.readHealth(address) // it has no collector to fail
		}
		if f.Status != "" {
			others = append(others, f)
		}
	}
	slices.SortFunc(others, func(a, b Function) int { return strings.Compare(a.Address, b.Address) })
	return others
}

// adapters returns the address of each adapter that was there at the first call
// or has had a device since, with that device's name.
func (h *Host) adapters(listing *listing) map[string]string {
	f := &h.functions
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.names == nil {
		f.names = map[string]string{}
		for _, address := range h.kernel.Sysfs.Adapters() {
			f.names[address] = ""
		}
	}
	for address, d := range listing.byAddress {
		if d.ParentAddress == "" && address != "" {
			f.names[address] = d.Name
		}
	}
	return maps.Clone(f.names)
}

func (h *Host) statusOf(address string) FunctionStatus {
	switch driver, hasDevice := h.kernel.Sysfs.Binding(address); {
	case driver == "":
		return ""
	case hasDevice:
		return Lent
	case driver == "mlx5_core":
		return NoDevice
	}
	return OtherDriver
}

// A healthReader reads one function's reporters, on a goroutine that its caller
// can leave behind. It outlives the function's RDMA devices.
type healthReader struct {
	queue  *schedule.Queue
	caller *schedule.Caller
	client kernel.Devlink
}

func (h *Host) readHealth(address string) ([]Reporter, error) {
	if !sysfs.IsPCI(address) {
		return nil, nil
	}
	f := &h.functions
	f.mu.Lock()
	r := f.health[address]
	if r == nil {
		r = &healthReader{schedule.NewQueue(), h.journal.NewCaller(schedule.CallKind{Name: "health", Lock: "devlink"}, address, address), h.kernel.Devlink(address)}
		f.health[address] = r
	}
	f.mu.Unlock()

	names := []string{FatalReporter}
	if !h.options.Lean {
		names = []string{"fw", FatalReporter, "vnic"} // all that mlx5 has for a whole function
	}
	var reporters []Reporter
	var failure error
	if _, err := r.queue.Do(time.Now().Add(maxHealthWait), func() {
		paused := r.caller.Do(func() error {
			var read []devlink.Reporter
			read, failure = r.client.Reporters(names...)
			for _, reporter := range read {
				reporters = append(reporters, Reporter(reporter))
			}
			return nil // the wait for a reset is no timeout of the firmware
		})
		failure = cmp.Or(paused, failure)
		if !h.options.KeepOpen {
			r.client.Close()
		}
	}); err != nil {
		return nil, errResetting
	}
	return reporters, failure
}
