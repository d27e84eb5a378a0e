package counters

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/rdmastatd/rdmastatd/counters/role"
	"github.com/rdmastatd/rdmastatd/internal/owner"
	"github.com/rdmastatd/rdmastatd/internal/schedule"
	"github.com/rdmastatd/rdmastatd/internal/sysfs"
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
type callers struct{ hardware, link, files, sensors, ethtool, ownEthtool, portNames *schedule.Caller }

func newCallers(j *schedule.Journal, d Device) callers {
	caller := func(kind schedule.CallKind) *schedule.Caller {
		return j.NewCaller(kind, d.Name, strconv.FormatUint(d.Registration, 10))
	}
	// The hardware counters can take seconds, so they have a lock of their own. The
	// port's state can then be read while another process is busy with them.
	return callers{
		hardware:   caller(schedule.CallKind{Name: "hw_counters", Lock: "values"}),
		link:       caller(schedule.CallKind{Name: "state", Lock: "state", MayHideTimeouts: true}),
		files:      caller(schedule.CallKind{Name: "counters", Lock: "state"}),
		sensors:    caller(schedule.CallKind{Name: "sensors", Lock: "state"}),
		ethtool:    caller(schedule.CallKind{Name: "ethtool", TakesRTNL: true, HidesTimeouts: true}),
		ownEthtool: caller(schedule.CallKind{Name: "ethtool", Lock: "ethtool", HidesTimeouts: true}),
		portNames:  caller(schedule.CallKind{Name: "phys_port_name", TakesRTNL: true, HidesTimeouts: true}),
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
	name  string
	ports []*portReader
	// switchdev is set for a device in that mode.
	switchdev *switchdevReader
	// hidden says that the device belongs to another network namespace.
	hidden  bool
	callers callers
	adapter adapterFiles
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
	r.adapter.close()
	if s := r.switchdev; s != nil && s.counters != nil {
		s.counters.Close()
		s.counters = nil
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
//
// With only, it reads just those of the collectors that are on.
func (r *Reader) ReadInStages(device Device, scope Scope, only ...Collector) (_ Reading, finish func(deadline time.Time) Reading) {
	wanted := r.host.collectors
	if scope < Everything || only != nil {
		wanted = slices.DeleteFunc(slices.Clone(wanted), func(c Collector) bool {
			outOfScope := scope < Everything && c != CollectHardware && c != CollectOwners
			notAsked := only != nil && !slices.Contains(only, c)
			return outOfScope || notAsked
		})
	}
	var reading Reading
	var steps []rtnlStep
	var err error
	r.host.limiter.Do(func(client *rdmanl.Client) {
		reading = Reading{Device: device, Time: time.Now()}
		if err = r.locate(client, &reading.Device); err != nil {
			return
		}
		if reading.PassedOver = r.isPassedOver(client); reading.PassedOver {
			return
		}
		r.collect(client, &reading, scope, wanted)
		steps = r.planRTNL(client, &reading, wanted)
		// Indexes start again when ib_core is reloaded, so without this the values
		// could be another device's.
		err = r.verify(r.name, reading.Device.Registration)
	})
	if err != nil {
		return Unread(device, reading.Time, wanted, text.Printable(err.Error())), nil
	}
	if steps == nil {
		return reading, nil
	}
	return pending(reading, steps), func(deadline time.Time) Reading { return runRTNL(reading, steps, deadline) }
}

// collect runs the collectors, but for what needs the RTNL lock.
func (r *Reader) collect(client *rdmanl.Client, reading *Reading, scope Scope, wanted []Collector) {
	if r.switchdev != nil {
		r.updateSwitchdevPorts(client, reading.Time)
	}
	reading.Ports, reading.Results = make([]Port, len(r.ports)), make([]Result, 0, len(wanted))
	for i, p := range r.ports {
		reading.Ports[i] = p.begin()
	}
	run := func(c Collector, read func() error) {
		if began := time.Now(); slices.Contains(wanted, c) {
			err := read()
			reading.record(c, time.Since(began), err)
		}
	}
	// eachPort goes on to the other ports, whichever of them fail.
	eachPort := func(read func(*portReader, *Port) error) func() error {
		return func() (first error) {
			for i, p := range r.ports {
				first = cmp.Or(first, p.describe(read(p, &reading.Ports[i])))
			}
			return first
		}
	}

	var began owner.Ticks
	if r.host.options.Owners {
		began = owner.Now()
	}
	run(CollectHardware, eachPort(func(p *portReader, port *Port) error { return p.readHardware(client, port, reading.Time, scope) }))
	run(CollectOwners, func() error { return r.owners.read(client, r.index, reading, began) })
	run(CollectPort, eachPort(func(p *portReader, port *Port) error { return p.read(client, port, reading.Time) }))
	run(CollectResources, func() error {
		counts, err := client.Resources(r.index)
		reading.Resources = valuesOf(counts)
		return err
	})
	if r.identity.PortRole() == role.Uplink {
		run(CollectAdapter, func() error { return r.readAdapter(client, reading) })
	}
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
		r.Close()
		for _, p := range r.ports {
			p.openFiles()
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
	device.Firmware, device.SubDevice = text.Escape(listed.Firmware), listed.SubDevice
	guid := fmt.Sprintf("%016x", listed.NodeGUID)
	device.NodeGUID = guid[:4] + ":" + guid[4:8] + ":" + guid[8:12] + ":" + guid[12:]
	numbers, err := fs.Ports(name)
	if err = cmp.Or(err, r.verify(name, device.Registration)); err != nil {
		return err
	}
	r.name, r.identity, r.index, r.callers = name, device, listed.Index, newCallers(r.host.journal, device)
	if device.IsMLX5() && len(numbers) > 0 {
		first, last := fs.Port(name, numbers[0], false), fs.Port(name, numbers[len(numbers)-1], false)
		r.hidden = !first.Has(sysfs.CountersDir)
		// A representor has no GID table, and nothing else has several such ports.
		if len(numbers) > 1 && first.Files().LinkLayer() == Ethernet && (!first.Has("gids/0") || !last.Has("gids/0")) {
			r.switchdev = &switchdevReader{numbers: numbers, functions: []string{device.Address}}
			return nil
		}
	}
	for _, number := range numbers {
		r.ports = append(r.ports, newPortReader(r, number, device.PortRole()))
	}
	return nil
}

func (r *Reader) verify(name string, registration uint64) error {
	if inode, err := r.host.kernel.Sysfs.Inode(name); err != nil || inode != registration {
		return errGone
	}
	return nil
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
