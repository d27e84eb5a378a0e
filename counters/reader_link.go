package counters

import (
	"cmp"
	"fmt"
	"time"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/release"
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
	err := p.reader.callers.link.Do(func() (err error) {
		port.Link, rate, err = p.queryLink(client, p.files.Rate, p.files.LinkLayer(), p.files.Netdev(), now)
		return err
	})
	if port.Link != nil {
		p.setRate(port.Link, rate)
	}
	return err
}

// planLink returns the step that reads a link under the RTNL lock.
func (p *portReader) planLink(now time.Time) func(*Port, time.Time) error {
	kernel, netdev := p.reader.host.kernel, p.files.Netdev()
	rateFile := kernel.Sysfs.Port(p.reader.name, p.id.Port, false).File("rate")
	return func(port *Port, _ time.Time) error {
		client := rdmanl.New(kernel.Dial)
		defer func() { _ = client.Close() }()
		link, rate, err := p.queryLink(client, rateFile, Ethernet, netdev, now)
		if port.Link = link; link != nil {
			link.setRate(rate)
		}
		return err
	}
}

// queryLink returns a port's state, and its rate if it is up.
func (p *portReader) queryLink(client *rdmanl.Client, rateFile *sysfs.File, layer, netdev string, now time.Time) (_ *Link, rate sysfs.Rate, _ error) {
	var state rdmanl.Port
	began := time.Now()
	if err := p.linkRetry.Try(schedule.RetrySoon, now, func() (err error) {
		state, err = client.Port(p.id)
		return err
	}); err != nil {
		return nil, rate, err
	}
	if layer == Ethernet {
		netdev = cmp.Or(netdev, state.Netdev)
	}
	link := &Link{Layer: layer, State: state.State, PhysicalState: state.PhysicalState, Netdev: text.Escape(netdev)}
	if host := p.reader.host; host.options.Carrier && netdev != "" {
		if downs, err := host.kernel.Sysfs.NetdevFile(netdev, catalog.CarrierDown).Uint(); err == nil {
			link.CarrierDowns = new(uint32(downs))
		}
	}
	// The rate file repeats the state's commands, and so any of their timeouts.
	if state.State > rdmanl.PortDown && time.Since(began) <= schedule.TimedOutAfter {
		content, _ := rateFile.Text() // refused for an empty cage
		rate = sysfs.ParseRate(text.Escape(content))
	}
	return link, rate, nil
}

func (l *Link) setRate(rate sysfs.Rate) {
	l.Speed, l.BytesPerSecond, l.Width = rate.Speed, rate.BytesPerSecond, rate.Width
}

// An interfaceSpeed is what an interface said of its speed. It stands until the
// port's rate file or the interface's carrier changes.
type interfaceSpeed struct {
	key  speedKey
	rate sysfs.Rate
}

type speedKey struct {
	netdev         string
	fallback       sysfs.Rate
	carrierChanges uint64
}

// setRate gives a link its rate, unless that may be the kernel's fallback for a
// link mode that it does not know. An Ethernet port's interface is then asked.
func (p *portReader) setRate(link *Link, rate sysfs.Rate) {
	fs := p.reader.host.kernel.Sysfs
	switch {
	case !p.reader.identity.IsMLX5():
	case link.Layer == Ethernet && (rate.HasFallbackLane() || rate.IsFallbackMode()):
		key := speedKey{netdev: p.files.Netdev(), fallback: rate}
		key.carrierChanges, _ = fs.NetdevFile(key.netdev, "carrier_changes").Uint()
		if known := p.speed.Load(); known != nil && known.key == key {
			rate = known.rate
		} else {
			rate, p.speedWanted = sysfs.Rate{}, key
		}
	case rate.HasFallbackLane() && !fs.NamesEveryLane(p.reader.name, release.Running()):
		rate = sysfs.Rate{Width: rate.Width}
	}
	link.setRate(rate)
}

// planSpeed returns the step that asks the interface for the rate that setRate
// left out, or nil.
func (p *portReader) planSpeed(port *Port) func(*Port, time.Time) error {
	key := p.speedWanted
	if p.speedWanted = (speedKey{}); key.netdev == "" {
		return nil
	}
	if _, err := p.expectedRTNLHold(port); err != nil {
		return nil
	}
	client, caller := p.reader.host.ethtool, p.reader.callers.ethtool
	return func(port *Port, _ time.Time) error {
		var megabits uint32
		if err := caller.DoAfter(func() { client.AwaitLock(key.netdev) }, func() (err error) {
			megabits, err = client.Speed(key.netdev)
			return err
		}); err != nil || megabits == 0 {
			return err
		}
		rate := sysfs.ParseRate(fmt.Sprintf("%g Gb/sec", float64(megabits)/1000))
		if !key.fallback.IsFallbackMode() || rate.Speed == key.fallback.Speed {
			rate.Width = key.fallback.Width
		}
		p.speed.Store(&interfaceSpeed{key, rate})
		port.Link = new(*port.Link)
		port.Link.setRate(rate)
		return nil
	}
}
