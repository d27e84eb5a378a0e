package counters

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/counters/role"
	"github.com/rdmastatd/rdmastatd/internal/schedule"
	"github.com/rdmastatd/rdmastatd/internal/sysfs"
	"github.com/rdmastatd/rdmastatd/internal/text"
	"github.com/rdmastatd/rdmastatd/rdmanl"
	"github.com/rdmastatd/rdmastatd/validate"
)

const (
	// maxNameWait is the longest wait for the RTNL lock, to tell uplinks by.
	maxNameWait = time.Second
	// maxSurveys bounds the surveys of a device's ports that follow one change of
	// its interfaces. A new interface is attached to its port a moment later.
	maxSurveys = 3
)

// A switchdevReader has what is particular to a device in switchdev mode. Such a
// device has a port for every function that its card could have, and the ports
// that stand for something are those with an interface.
type switchdevReader struct {
	// numbers are those of all its ports.
	numbers []uint32
	// functions are the PCI functions whose interfaces the ports have, and netdevs
	// are those interfaces. The ports are surveyed again when they change.
	functions []string
	netdevs   []sysfs.Entry
	surveys   int
	retry     schedule.Backoff
	counters  *sysfs.DeviceCounters
}

// An attachment is a port that has an interface.
type attachment struct {
	number           uint32
	netdev, function string
	physical         bool
}

// updateSwitchdevPorts brings the list of ports in use up to date. That costs a
// firmware command for each possible port, so it is done only after a change.
func (r *Reader) updateSwitchdevPorts(client *rdmanl.Client, now time.Time) {
	s := r.switchdev
	if netdevs := r.listNetdevs(); !slices.Equal(netdevs, s.netdevs) {
		s.netdevs, s.surveys = netdevs, 0
	}
	if s.surveys == maxSurveys {
		return
	}
	var attached []attachment
	err := s.retry.Try(schedule.RetrySoon, now, func() (err error) {
		attached, err = r.surveyPorts(client)
		return err
	})
	if err == nil {
		for _, a := range attached {
			if a.function != "" && !slices.Contains(s.functions, a.function) {
				s.functions = append(s.functions, a.function)
				s.netdevs = r.listNetdevs()
			}
		}
		if s.surveys++; len(attached) >= len(s.netdevs) {
			s.surveys = maxSurveys
		}
	}
	if slices.ContainsFunc(attached, func(a attachment) bool { return a.physical }) {
		r.usePorts(attached)
	} else if len(r.ports) == 0 {
		// No interface can be seen from here. The driver puts a card's uplink last.
		r.usePorts([]attachment{{number: s.numbers[len(s.numbers)-1], physical: true}})
	}
}

func (r *Reader) listNetdevs() (netdevs []sysfs.Entry) {
	for _, address := range r.switchdev.functions {
		netdevs = append(netdevs, r.host.kernel.Sysfs.Netdevs(r.name, address)...)
	}
	return netdevs
}

// surveyPorts asks each port for its interface, and each interface what it is.
func (r *Reader) surveyPorts(client *rdmanl.Client) ([]attachment, error) {
	fs := r.host.kernel.Sysfs
	var attached []attachment
	for _, number := range r.switchdev.numbers {
		var state rdmanl.Port
		if err := r.callers.link.Do(func() (err error) {
			state, err = client.Port(rdmanl.PortID{Device: r.index, Port: number})
			return err
		}); err != nil {
			return nil, err
		}
		if state.Netdev != "" {
			attached = append(attached, attachment{number: number, netdev: state.Netdev, function: fs.NetdevFunction(state.Netdev)})
		}
	}
	if attached == nil {
		return nil, nil
	}
	ethtool, caller := r.host.rtnl.client, r.callers.portNames
	var failure error
	_, err := r.host.rtnl.queue.Do(time.Now().Add(maxNameWait), func() {
		// The file would spin while somebody else holds the lock.
		failure = caller.DoAfter(func() { ethtool.AwaitLock(attached[0].netdev) }, func() error {
			for i, a := range attached {
				name, _ := fs.NetdevFile(a.netdev, "phys_port_name").Text() // it has just gone
				attached[i].physical = role.IsPhysical(name)
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	} else if failure != nil {
		return nil, failure
	}
	return attached, nil
}

// usePorts makes these the ports that are read. Every port repeats the function's
// own counters, so only the function's own uplink gets them.
func (r *Reader) usePorts(attached []attachment) {
	earlier, hasOwn := r.ports, false
	r.ports = nil
	for _, a := range attached {
		if (r.host.options.Lean || r.host.options.UplinksOnly) && !a.physical {
			continue
		}
		facts := r.identity.roleFacts()
		facts.Switchdev, facts.Physical = true, a.physical
		var p *portReader
		if i := slices.IndexFunc(earlier, func(p *portReader) bool { return p.id.Port == a.number && p.role == facts.Role() }); i >= 0 {
			p = earlier[i]
			earlier = slices.Delete(earlier, i, i+1)
		} else {
			p = newPortReader(r, a.number, facts.Role())
		}
		if a.physical {
			p.function = cmp.Or(text.Escape(a.function), r.identity.Address)
		}
		p.ownsCounters = a.physical && p.function == r.identity.Address && !hasOwn
		r.ports, hasOwn = append(r.ports, p), hasOwn || p.ownsCounters
	}
	for _, p := range earlier {
		p.files.Close()
	}
}

// withholdDeviceCounters returns the reason why a device's own hardware counters
// must not be read, or nil. A probe would be the crash, so the version decides.
func (r *Reader) withholdDeviceCounters() error {
	if r.hidden { // CVE-2025-22089
		return errors.New("in switchdev mode, the hardware counters can be read safely only in the device's network namespace")
	}
	if !r.host.kernel.Release.AtLeast(6, 1, 5) {
		return errors.New("in switchdev mode, reading the hardware counters can crash a kernel before 6.1.5 (CVE-2023-53393)")
	}
	return nil
}

// readDeviceCounters reads the hardware counters of a switchdev device's own
// function. They include no dynamic counter, so there is no layout to check.
func (r *Reader) readDeviceCounters(h *Hardware) (err error) {
	s := r.switchdev
	if s.counters == nil {
		counters, err := r.host.kernel.Sysfs.DeviceCounters(r.name, r.host.options.KeepOpen)
		if err != nil {
			return err
		}
		s.counters = counters
	}
	sample := Values{Names: s.counters.Names}
	if sample.Numbers, err = s.counters.Read(); err != nil || len(sample.Names) == 0 {
		return err
	}
	*h = Hardware{Path: DeviceFiles, Layout: validate.Layout{Names: sample.Names}, Samples: []Values{sample}, Dumps: []Dump{{}}}
	return nil
}
