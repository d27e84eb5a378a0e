package counters

import (
	"cmp"
	"time"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/counters/role"
	"github.com/rdmastatd/rdmastatd/internal/schedule"
	"github.com/rdmastatd/rdmastatd/internal/sysfs"
	"github.com/rdmastatd/rdmastatd/internal/text"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// linkTakesRTNL reports whether the driver may ask the port's interface for
// its state, as rxe and most Ethernet drivers but mlx5 do.
func (p *portReader) linkTakesRTNL() bool {
	return !p.reader.identity.IsMLX5() && p.files.LinkLayer() == Ethernet
}

// readLink reads a link that does not take the RTNL lock.
func (p *portReader) readLink(client *rdmanl.Client, port *Port, now time.Time) error {
	var rate sysfs.Rate
	var state rdmanl.Port
	rateFile := p.files.Rate
	if p.role == role.Plane {
		rateFile = nil
	}
	if err := p.reader.callers.link.Do(func() (err error) {
		state, rate, err = p.queryLink(client, rateFile, now)
		return err
	}); err != nil {
		return err
	}
	p.attached = state
	link := &Link{Layer: p.files.LinkLayer(), State: state.State, PhysicalState: state.PhysicalState}
	port.Link = link
	netdevs := p.findNetdevs(client, port, now)
	p.reader.host.describeNetdevs(link, netdevs)
	// Netlink names only an interface of this namespace, and the GID table any.
	link.Lent = link.Layer == Ethernet && netdevs.name == "" && !p.reader.hidden && p.files.Netdev() != ""
	p.setRate(link, rate, netdevs)
	return nil
}

// planLink returns the step that reads a link under the RTNL lock.
func (p *portReader) planLink(now time.Time) func(*Port, time.Time) error {
	host, device := p.reader.host, p.reader.name
	rateFile := host.kernel.Sysfs.Port(device, p.id.Port, false).File("rate")
	return func(port *Port, _ time.Time) error {
		client := rdmanl.New(host.kernel.Dial)
		defer func() { _ = client.Close() }()
		state, rate, err := p.queryLink(client, rateFile, now)
		if err != nil {
			return err
		}
		port.Link = &Link{Layer: Ethernet, State: state.State, PhysicalState: state.PhysicalState}
		port.Link.setRate(rate)
		host.describeNetdevs(port.Link, host.netdevsOf(device, state.Netdev))
		return nil
	}
}

// queryLink returns a port's state and, given its rate file, its rate if it is up.
func (p *portReader) queryLink(client *rdmanl.Client, rateFile *sysfs.File, now time.Time) (state rdmanl.Port, rate sysfs.Rate, err error) {
	began := time.Now()
	err = p.linkRetry.Try(schedule.RetrySoon, now, func() (err error) {
		state, err = client.Port(p.id)
		return err
	})
	// The rate file repeats the state's commands, and so any of their timeouts.
	if err == nil && rateFile != nil && state.State > rdmanl.PortDown && time.Since(began) <= schedule.TimedOutAfter {
		content, _ := rateFile.Text() // refused for an empty cage
		rate = sysfs.ParseRate(text.Escape(content))
	}
	return state, rate, err
}

// netdevs are an Ethernet port's interfaces in this network namespace.
type netdevs struct {
	// name is the interface that has the addresses, which is the bond if there is one.
	name string
	// members has the interfaces with a cable: that one, or the port's share of a bond.
	members []sysfs.Member
}

func (h *Host) netdevsOf(device, netdev string) netdevs {
	if netdev == "" {
		return netdevs{}
	}
	if bond, members := h.kernel.Sysfs.Bond(device, netdev); bond != "" {
		return netdevs{bond, members}
	}
	return netdevs{netdev, []sysfs.Member{{Name: netdev}}}
}

// findNetdevs returns a port's interfaces, which it looks up once in each read.
func (p *portReader) findNetdevs(client *rdmanl.Client, port *Port, now time.Time) netdevs {
	if p.netdevs != nil {
		return *p.netdevs
	}
	host, name := p.reader.host, p.attached.Netdev
	switch {
	case p.files.LinkLayer() != Ethernet:
		name = ""
	case p.linkTakesRTNL():
		// The GID table may name an interface that is in another namespace.
		name = p.files.Netdev()
		if function := host.kernel.Sysfs.NetdevFunction(name); function != "" && p.reader.identity.Address != "" && function != p.reader.identity.Address {
			name = ""
		}
	case port.Link != nil:
	case !p.isStillAttached():
		p.attached = rdmanl.Port{}
		if port.answered() {
			_ = p.reader.callers.link.Do(func() (err error) { // the port then has no interface
				p.attached, _, err = p.queryLink(client, nil, now)
				return err
			})
		}
		name = p.attached.Netdev
	}
	p.netdevs = new(host.netdevsOf(p.reader.name, name))
	return *p.netdevs
}

// isStillAttached reports whether the port's last known interface is here under
// the same name. That spares the firmware commands of asking again.
func (p *portReader) isStillAttached() bool {
	index, err := p.reader.host.kernel.Sysfs.NetdevFile(cmp.Or(p.attached.Netdev, "/"), "ifindex").Uint()
	return err == nil && index == uint64(p.attached.NetdevIndex)
}

func (h *Host) describeNetdevs(link *Link, n netdevs) {
	if link.Netdev = text.Escape(n.name); len(n.members) > 1 {
		for _, m := range n.members {
			link.Members = append(link.Members, BondMember{Netdev: text.Escape(m.Name), Address: text.Escape(m.Address), Up: m.Up})
		}
	}
	if h.options.Carrier && n.name != "" {
		if downs, err := h.kernel.Sysfs.NetdevFile(n.name, catalog.CarrierDown).Uint(); err == nil {
			link.CarrierDowns = new(uint32(downs))
		}
	}
}
