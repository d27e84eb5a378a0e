package counters

import (
	"fmt"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/sysfs"
)

// A speedQuery asks interfaces for the rate of a port whose rate file is wrong.
// That file has one member's rate for a bond, and a fallback for a link mode that
// the kernel does not know.
type speedQuery struct {
	// netdevs are the interfaces whose speeds add up to the rate.
	netdevs []string
	file    sysfs.Rate
	// version changes whenever the answer may have.
	version string
}

type speedAnswer struct {
	version string
	rate    sysfs.Rate
}

func (l *Link) setRate(rate sysfs.Rate) {
	l.Speed, l.BytesPerSecond, l.Width = rate.Speed, rate.BytesPerSecond, rate.Width
}

// setRate gives a link the rate in its file. If that cannot be trusted, it gives
// the interfaces' last answer or none, and leaves a query for planSpeed.
func (p *portReader) setRate(link *Link, rate sysfs.Rate, n netdevs) {
	kernel, isBond := p.reader.host.kernel, len(n.members) > 1
	switch {
	case !p.reader.identity.IsMLX5() || rate == (sysfs.Rate{}):
	case link.Layer == Ethernet && (isBond || rate.HasFallbackLane() || rate.IsFallbackMode()):
		query := &speedQuery{file: rate, version: fmt.Sprint(rate)}
		for _, m := range n.members {
			if m.Active || !isBond {
				changes, _ := kernel.Sysfs.NetdevFile(m.Name, "carrier_changes").Text()
				query.netdevs, query.version = append(query.netdevs, m.Name), query.version+" "+m.Name+" "+changes
			}
		}
		last := p.speed.Load()
		known := last != nil && last.version == query.version
		if rate = (sysfs.Rate{}); known {
			rate = last.rate
		}
		// The file says nothing of a bond's other members, so they are always asked.
		if len(query.netdevs) > 0 && (!known || isBond) {
			p.speedQuery = query
		}
	case rate.HasFallbackLane() && !kernel.Sysfs.NamesEveryLane(p.reader.name, kernel.Release):
		rate = sysfs.Rate{Width: rate.Width}
	}
	link.setRate(rate)
}

// planSpeed returns the step that answers the query that setRate left, or nil.
func (p *portReader) planSpeed(port *Port) func(*Port, time.Time) error {
	query := p.speedQuery
	if query == nil {
		return nil
	}
	if _, err := p.expectedRTNLHold(port); err != nil {
		return nil
	}
	client, caller := p.reader.host.rtnl.client, p.reader.callers.ethtool
	return func(port *Port, _ time.Time) error {
		var sum uint32
		for _, netdev := range query.netdevs {
			var megabits uint32
			if err := caller.DoAfter(func() { client.AwaitLock(netdev) }, func() (err error) {
				megabits, err = client.Speed(netdev)
				return err
			}); err != nil || megabits == 0 {
				return err
			}
			sum += megabits
		}
		rate := sysfs.ParseRate(fmt.Sprintf("%g Gb/sec", float64(sum)/1000))
		if !query.file.IsFallbackMode() || rate.Speed == query.file.Speed {
			rate.Width = query.file.Width
		}
		p.speed.Store(&speedAnswer{query.version, rate})
		port.Link = new(*port.Link)
		port.Link.setRate(rate)
		return nil
	}
}
