package counters

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/ethtool"
	"github.com/rdmastatd/rdmastatd/internal/schedule"
	"github.com/rdmastatd/rdmastatd/internal/sysfs"
	"github.com/rdmastatd/rdmastatd/internal/text"
)

// maxRTNLHold is the longest that an ethtool call may be expected to hold the
// RTNL lock. A healthy card needs a few milliseconds.
const maxRTNLHold = 500 * time.Millisecond

// An interfaceReader reads one interface's statistics. Only calls in the RTNL
// queue use it.
type interfaceReader struct {
	name       string
	client     *ethtool.Client
	statistics *ethtool.Interface
	caller     *schedule.Caller
	retry      schedule.Backoff
	// slowCalls counts the slow calls in a row. After two, none is made until
	// nextCallAt.
	slowCalls  int
	nextCallAt time.Time
}

// hasEthtool leaves out virtual functions, whose calls queue behind their
// parent's, and the representors that follow the uplink in switchdev mode.
func (p *portReader) hasEthtool(port *Port) bool {
	device, names := p.reader.identity, port.Hardware.Layout.Names
	representor := device.IsMLX5() && port.Number > 1 && port.Hardware.Error == "" &&
		(len(names) == 0 || strings.HasPrefix(names[0], catalog.RepresentorPrefix))
	return device.Role != Virtual && !representor && p.files.LinkLayer() == Ethernet
}

// planEthtool returns a step for each of the port's interfaces, unless the card
// would keep the RTNL lock for too long.
func (p *portReader) planEthtool(port *Port) (steps []func(*Port, time.Time) error, _ error) {
	expected, err := p.expectedRTNLHold(port)
	if err != nil {
		return nil, err
	}
	host, netdev := p.reader.host, p.files.Netdev()
	if netdev == "" && port.Link != nil {
		netdev = port.Link.Netdev
	}
	if netdev == "" {
		return nil, nil
	}
	members, err := host.kernel.Sysfs.Members(p.reader.name, netdev)

	evidence := ethtool.Evidence{
		QueuesRefused:  port.Hardware.Error != "",
		TrafficRefused: slices.Contains(port.Refused, catalog.XmitData),
		QueryTraffic:   queryTraffic(host.kernel.Sysfs.Port(p.reader.name, p.id.Port, false)),
	}
	earlier := p.interfaces
	p.interfaces = make([]*interfaceReader, len(members))
	for i, member := range members {
		if known := slices.IndexFunc(earlier, func(r *interfaceReader) bool { return r.name == member }); known >= 0 {
			p.interfaces[i] = earlier[known]
		} else {
			p.interfaces[i] = &interfaceReader{name: member, client: host.ethtool, statistics: host.ethtool.Interface(member), caller: p.reader.callers.ethtool}
		}
		r := p.interfaces[i]
		steps = append(steps, func(port *Port, deadline time.Time) error {
			if time.Until(deadline) < expected {
				return schedule.ErrRTNL
			}
			values, err := r.read(host.options.ConfirmEthtool, evidence)
			if len(values.Names) > 0 {
				port.Netdevs = append(slices.Clip(port.Netdevs), Netdev{Name: text.Escape(member), Values: values})
			}
			return err
		})
	}
	return steps, err
}

// expectedRTNLHold says how long an ethtool call would hold the RTNL lock, going
// by the firmware's answers in this read. It returns an error if that is too long.
func (p *portReader) expectedRTNLHold(port *Port) (time.Duration, error) {
	if !port.answered() || p.pace.timedOut {
		return 0, errNotAnswering
	}
	if ethtool.Commands*p.pace.command > maxRTNLHold {
		// This process may have been the slow one, so ask once more.
		p.pace.command = min(p.pace.command, p.timeOneCommand())
	}
	expected := ethtool.Commands * p.pace.command
	if expected > maxRTNLHold {
		return 0, fmt.Errorf("skipped, because the firmware is so slow that it would hold the RTNL lock for %v", expected.Round(100*time.Millisecond))
	}
	return expected, nil
}

// timeOneCommand returns how long one query of the firmware takes, or the time
// that is known if it cannot be made.
func (p *portReader) timeOneCommand() time.Duration {
	if p.pace.command > schedule.TimedOutAfter {
		return p.pace.command
	}
	var took time.Duration
	err := p.reader.callers.files.Do(func() error {
		file, began := p.files.Dir.File(sysfs.CountersDir+catalog.XmitData), time.Now()
		defer file.Close()
		_, err := file.Uint()
		took = time.Since(began)
		return err
	})
	if err != nil {
		return p.pace.command
	}
	return took
}

// queryTraffic returns an [ethtool.Evidence.QueryTraffic] for a port.
func queryTraffic(dir sysfs.Port) func() (counted, refused bool) {
	return func() (counted, refused bool) {
		sent, err := dir.File(sysfs.CountersDir + catalog.XmitData).Uint()
		if err != nil {
			return false, sysfs.IsRefusal(err)
		}
		received, err := dir.File(sysfs.CountersDir + catalog.RcvData).Uint()
		return sent > 0 || received > 0, sysfs.IsRefusal(err)
	}
}

func (r *interfaceReader) read(confirm bool, evidence ethtool.Evidence) (values Values, _ error) {
	if time.Now().Before(r.nextCallAt) {
		return Values{}, errors.New("skipped, because its last calls held the RTNL lock for too long")
	}
	if err := r.caller.Paused(); err != nil {
		return Values{}, err
	}
	var doubt error
	err := r.retry.Try(schedule.RetryRarely, time.Now(), func() error {
		return r.caller.DoAfter(func() { r.client.AwaitLock(r.name) }, func() (err error) {
			defer r.noteDuration(time.Now())
			values.Names, values.Numbers, err = r.statistics.Read(confirm, evidence)
			if errors.Is(err, ethtool.ErrInDoubt) {
				doubt, err = err, nil // which may be over by the next scrape
			} else if err == nil && len(values.Names) == 0 {
				err = unix.EOPNOTSUPP
			}
			return err
		})
	})
	switch {
	case errors.Is(err, unix.EOPNOTSUPP): // it has nothing to give, which is no failure
		return Values{}, nil
	case err != nil:
		return Values{}, err
	}
	return values, doubt
}

// noteDuration handles a card that is slow only in ethtool's own commands. It
// then gets the RTNL lock for less than a tenth of the time.
func (r *interfaceReader) noteDuration(began time.Time) {
	took := time.Since(began)
	if r.slowCalls++; took < 2*maxRTNLHold || took > schedule.TimedOutAfter {
		r.slowCalls = 0
	} else if r.slowCalls > 1 {
		r.nextCallAt = time.Now().Add(10 * took)
	}
}
