package counters

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/owner"
	"github.com/rdmastatd/rdmastatd/internal/schedule"
	"github.com/rdmastatd/rdmastatd/internal/text"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// A Scope is how much of a device to read. Each includes those before it.
type Scope int

// The scopes.
const (
	// DynamicOnly is the cheap dump of the dynamic counters, and the holders.
	DynamicOnly Scope = iota
	// FastCounters is the hardware counters of a poll between scrapes. On a port
	// with many dynamic counters, most such reads have only the names that can
	// wrap within seconds.
	FastCounters
	// HardwareOnly is all the hardware counters.
	HardwareOnly
	// Everything is every collector that is on.
	Everything
)

// callers make a device's calls to its firmware. Each kind backs off by itself
// after a timeout.
type callers struct{ hardware, link, files, ethtool *schedule.Caller }

func newCallers(j *schedule.Journal, d Device) callers {
	caller := func(kind schedule.CallKind) *schedule.Caller { return j.NewCaller(kind, d.Name, d.Registration) }
	return callers{
		hardware: caller(schedule.CallKind{Name: "hw_counters"}),
		link:     caller(schedule.CallKind{Name: "state", MayHideTimeouts: true}),
		files:    caller(schedule.CallKind{Name: "counters"}),
		ethtool:  caller(schedule.CallKind{Name: "ethtool", TakesRTNL: true}),
	}
}

// A Reader reads one registration of a device. It is not safe for concurrent use.
type Reader struct {
	host    *Host
	resumed map[uint32]resumption
	// identity is the device with its details, once netlink has listed it.
	identity Device
	index    uint32
	// name is the kernel's, under which ports' files were opened.
	name    string
	ports   []*portReader
	callers callers
	owners  ownerReader
}

// NewReader returns a Reader for one device. If that device's Ledger outlives
// Readers, pass it, so that the new one goes on where the last left off.
func (h *Host) NewReader(earlier *Ledger) *Reader {
	return &Reader{host: h, resumed: earlier.resumptions(), owners: ownerReader{proc: h.kernel.Proc}}
}

// Close closes the files that the Reader keeps open.
func (r *Reader) Close() {
	for _, p := range r.ports {
		p.files.Close()
	}
}

// Read reads a device from the Host's listing. It blocks for as long as the
// device's firmware does. The deadline bounds only the wait for the RTNL lock,
// which is shared with the whole host.
func (r *Reader) Read(device Device, scope Scope, deadline time.Time) Reading {
	reading, finish := r.ReadInStages(device, scope)
	if finish != nil {
		return finish(deadline)
	}
	return reading
}

// ReadInStages is Read for a caller that must not wait for the RTNL lock. It
// returns a Reading without what needs that lock, in which those collectors have
// failed. If there is any such part, finish returns the complete Reading by its
// deadline. finish may run beside later reads.
func (r *Reader) ReadInStages(device Device, scope Scope) (_ Reading, finish func(deadline time.Time) Reading) {
	var reading Reading
	var err error
	r.host.limiter.Do(func(client *rdmanl.Client) {
		reading = Reading{Device: device, Time: time.Now()}
		err = r.readDevice(client, &reading, scope)
	})
	if err != nil {
		return Unread(device, reading.Time, r.host.collectors, text.Printable(err.Error())), nil
	}
	if scope < Everything {
		return reading, nil
	}
	steps := r.planRTNL(&reading)
	if steps == nil {
		return reading, nil
	}
	return pending(reading, steps), func(deadline time.Time) Reading { return r.host.runRTNL(reading, steps, deadline) }
}

func (r *Reader) readDevice(client *rdmanl.Client, reading *Reading, scope Scope) error {
	if err := r.locate(client, &reading.Device); err != nil {
		return err
	}
	options := r.host.options
	reading.Ports = make([]Port, len(r.ports))
	reading.Results = make([]Result, 0, len(r.host.collectors))

	var began owner.Ticks
	if options.Owners {
		began = owner.Now()
	}
	r.eachPort(reading, CollectHardware, func(p *portReader, port *Port) error {
		port.Number = p.id.Port
		return p.hardware.read(client, &port.Hardware, reading.Time, scope)
	})
	if options.Owners {
		reading.collect(CollectOwners, func() error { return r.owners.read(client, r.index, reading, began) })
	}
	if scope == Everything && (options.Link || options.Files) {
		r.eachPort(reading, CollectPort, func(p *portReader, port *Port) error { return p.read(client, port, reading.Time) })
	}
	if scope == Everything && options.Resources {
		reading.collect(CollectResources, func() error {
			counts, err := client.Resources(r.index)
			reading.Resources = valuesOf(counts)
			return err
		})
	}
	// Indexes start again when ib_core is reloaded, so without this the values
	// could be another device's.
	return r.verify(r.name, reading.Device.Registration)
}

// locate follows a rename, identifies the device at its first read, and fills
// in its details.
func (r *Reader) locate(client *rdmanl.Client, device *Device) error {
	listing := r.host.currentListing()
	name, err := listing.kernelName(device.Registration)
	if err != nil {
		return err
	}
	if r.name == "" {
		if err := r.identify(client, listing, name, *device); err != nil {
			return err
		}
	}
	if name != r.name {
		r.name = name
		for _, p := range r.ports {
			if p.files != nil {
				p.files.Close()
			}
			p.files = r.host.kernel.Sysfs.Port(name, p.id.Port, r.host.options.KeepOpen).Files()
		}
	}
	r.identity.Name, r.identity.Parent = device.Name, device.Parent
	*device = r.identity
	return nil
}

func (r *Reader) identify(client *rdmanl.Client, listing *listing, name string, device Device) error {
	// Netlink first: it lists a device only once its sysfs files are complete.
	listed, err := listing.netlinkDevice(client, name)
	if err != nil {
		return err
	}
	fs := r.host.kernel.Sysfs
	device.Driver, device.BoardID = text.Escape(fs.Driver(name)), text.Escape(fs.BoardID(name))
	device.Firmware = text.Escape(listed.Firmware)
	guid := fmt.Sprintf("%016x", listed.NodeGUID)
	device.NodeGUID = guid[:4] + ":" + guid[4:8] + ":" + guid[8:12] + ":" + guid[12:]
	numbers, err := fs.Ports(name)
	if err = cmp.Or(err, r.verify(name, device.Registration)); err != nil {
		return err
	}
	r.identity, r.index, r.callers = device, listed.Index, newCallers(r.host.journal, device)
	for _, number := range numbers {
		r.ports = append(r.ports, newPortReader(r, number))
	}
	return nil
}

func (r *Reader) verify(name string, registration uint64) error {
	if inode, err := r.host.kernel.Sysfs.Inode(name); err != nil || inode != registration {
		return errGone
	}
	return nil
}

// eachPort runs a collector on every port, whichever of them fail.
func (r *Reader) eachPort(reading *Reading, c Collector, read func(*portReader, *Port) error) {
	reading.collect(c, func() (first error) {
		for i, p := range r.ports {
			first = cmp.Or(first, p.describe(read(p, &reading.Ports[i])))
		}
		return first
	})
}

func (r *Reading) collect(c Collector, read func() error) {
	began := time.Now()
	err := read()
	r.record(c, time.Since(began), err)
}

func (r *Reading) record(c Collector, took time.Duration, err error) {
	r.Results = record(r.Results, c, took, err)
}

// record adds to a collector's Result.
func record(results []Result, c Collector, took time.Duration, err error) []Result {
	i := slices.IndexFunc(results, func(result Result) bool { return result.Collector == c })
	if i < 0 {
		i, results = len(results), append(results, Result{Collector: c})
	}
	results[i].Duration += took
	if err != nil && results[i].Error == "" {
		results[i].Error = text.Printable(err.Error())
	}
	return results
}
