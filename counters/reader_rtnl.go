package counters

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/backoff"
	"github.com/rdmastatd/rdmastatd/internal/ethtool"
	"github.com/rdmastatd/rdmastatd/internal/text"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// lateGrace is how long a read that has missed its deadline waits for the lock.
const lateGrace = time.Second

// netdevState is what is remembered of one interface.
type netdevState struct {
	table *ethtool.Table
	retry backoff.State
}

// readUnderRTNL adds what needs the RTNL lock to a finished Reading, so that a
// stuck lock costs nothing else. A function that runs in the lane may be left
// behind, so it shares nothing with later reads.
func (r *Reader) readUnderRTNL(reading *Reading, deadline time.Time) {
	if now := time.Now(); deadline.Before(now) {
		deadline = now.Add(lateGrace)
	}
	for i, p := range r.ports {
		if r.host.options.Link && p.linkTakesRTNL() {
			took, err := p.readLinkInLane(&reading.Ports[i], reading.Time, deadline)
			reading.record(CollectPort, took, p.describe(err))
		}
	}
	if !r.host.options.Ethtool {
		return
	}
	reading.record(CollectEthtool, 0, nil)
	for i, p := range r.ports {
		if port := &reading.Ports[i]; p.hasEthtool(port) {
			took, err := p.readEthtool(port, reading.Time, deadline)
			reading.record(CollectEthtool, took, p.describe(err))
		}
	}
}

func (p *portReader) readLinkInLane(port *Port, now, deadline time.Time) (time.Duration, error) {
	host := p.reader.host
	rate, netdev := host.kernel.Sysfs.Port(p.reader.name, p.id.Port, false).File("rate"), p.files.netdevName()
	var link *Link
	var failure error
	took, err := host.rtnl.do(deadline, func() {
		client := rdmanl.New(host.kernel.Dial)
		link, failure = p.readLink(client, rate, Ethernet, netdev, now)
		_ = client.Close()
	})
	if err != nil {
		return 0, err
	}
	port.Link = link
	return took, failure
}

// hasEthtool leaves out virtual functions, whose calls queue behind their
// parent's, and the representors that follow the uplink in switchdev mode.
func (p *portReader) hasEthtool(port *Port) bool {
	device, names := p.reader.identity, port.Hardware.Layout.Names
	representor := device.IsMLX5() && port.Number > 1 && port.Hardware.Error == "" &&
		(len(names) == 0 || strings.HasPrefix(names[0], catalog.RepresentorPrefix))
	return device.Role != Virtual && !representor && p.files.linkLayer() == Ethernet
}

func (p *portReader) readEthtool(port *Port, now, deadline time.Time) (time.Duration, error) {
	if !port.answered() {
		// The driver would hold the lock while it waits, and return old values.
		return 0, errNotAnswering
	}
	host, netdev := p.reader.host, p.files.netdevName()
	if netdev == "" && port.Link != nil {
		netdev = port.Link.Netdev
	}
	if netdev == "" {
		return 0, nil
	}
	members, err := host.kernel.Sysfs.Members(p.reader.name, netdev)
	if err != nil || len(members) == 0 {
		return 0, err
	}

	var netdevs []Netdev
	var failure error
	took, err := host.rtnl.do(deadline, func() {
		states := make(map[string]*netdevState, len(members))
		for _, member := range members {
			states[member] = cmp.Or(p.netdevs[member], &netdevState{})
			values, err := states[member].read(host.ethtool, member, now)
			if failure = cmp.Or(failure, err); len(values.Names) > 0 {
				netdevs = append(netdevs, Netdev{Name: text.Escape(member), Values: values})
			}
		}
		p.netdevs = states
	})
	if err != nil {
		return 0, err
	}
	port.Netdevs = netdevs
	return took, failure
}

func (s *netdevState) read(client *ethtool.Client, netdev string, now time.Time) (Values, error) {
	var numbers []uint64
	err := s.retry.Try(fileRetry, now, func() (err error) {
		if s.table, numbers, err = client.Read(netdev, s.table); err == nil && len(numbers) == 0 {
			return unix.EOPNOTSUPP
		}
		return err
	})
	switch {
	case errors.Is(err, unix.EOPNOTSUPP): // nothing to give, which is no failure
		return Values{}, nil
	case err != nil:
		return Values{}, err
	}
	return Values{Names: s.table.Names, Numbers: numbers}, nil
}
