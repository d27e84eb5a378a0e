package counters

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/counters/role"
	"github.com/rdmastatd/rdmastatd/internal/ethtool"
	"github.com/rdmastatd/rdmastatd/internal/schedule"
	"github.com/rdmastatd/rdmastatd/internal/sysfs"
	"github.com/rdmastatd/rdmastatd/internal/text"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// maxRTNLHold is the longest that an ethtool call may be expected to hold the
// RTNL lock. A healthy card needs a few milliseconds.
const maxRTNLHold = 500 * time.Millisecond

// An interfaceReader reads one interface's statistics. Only calls in its queue use it.
type interfaceReader struct {
	name string
	// id names its values in the journal.
	id         string
	client     *ethtool.Client
	statistics *ethtool.Interface
	caller     *schedule.Caller
	retry      schedule.Backoff
	// slowCalls counts the slow calls in a row. After two, none is made until
	// nextCallAt.
	slowCalls  int
	nextCallAt time.Time
}

func (p *portReader) newInterfaceReader(name string) *interfaceReader {
	q, caller := p.statisticsQueue()
	id := fmt.Sprintf("%d.%s", p.reader.identity.Registration, name)
	statistics := q.client.Interface(name, p.reader.host.journal.LoadValues(id))
	return &interfaceReader{name: name, id: id, client: q.client, statistics: statistics, caller: caller}
}

// ethtoolNetdevs returns the interfaces whose statistics belong to a port. A
// virtual function has none, since its calls queue behind its parent's.
func (p *portReader) ethtoolNetdevs(client *rdmanl.Client, port *Port, now time.Time) (names []string) {
	r := p.reader
	if p.role != role.Uplink || r.identity.Role == Virtual {
		return nil
	}
	for _, m := range p.findNetdevs(client, port, now).members {
		names = append(names, m.Name)
	}
	if r.host.options.IPoIB && p.files.LinkLayer() != Ethernet {
		if name := r.host.kernel.Sysfs.IPoIB(r.name, p.id.Port); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// planEthtool returns a step for each of the port's interfaces, unless the card
// would keep the RTNL lock for too long.
func (p *portReader) planEthtool(client *rdmanl.Client, port *Port, now time.Time) (steps []func(*Port, time.Time) error, _ error) {
	host, members := p.reader.host, p.ethtoolNetdevs(client, port, now)
	if members == nil && (port.answered() || p.role != role.Uplink || p.files.LinkLayer() != Ethernet) {
		return nil, nil
	}
	expected, err := p.expectedRTNLHold(port)
	if err != nil {
		return nil, err
	}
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
			p.interfaces[i] = p.newInterfaceReader(member)
		}
		r := p.interfaces[i]
		steps = append(steps, func(port *Port, deadline time.Time) error {
			if time.Until(deadline) < expected {
				return errRTNL
			}
			values, err := r.read(host.options.ConfirmEthtool, evidence)
			if err == nil && host.options.ConfirmEthtool {
				host.journal.StoreValues(r.id, r.statistics.Last())
			}
			if len(values.Names) > 0 {
				port.Netdevs = append(slices.Clip(port.Netdevs), Netdev{Name: text.Escape(member), Values: values})
			}
			return err
		})
	}
	return steps, nil
}

// expectedRTNLHold says how long an ethtool call would hold the RTNL lock, going
// by the firmware's answers in this read. It returns an error if that is too long.
func (p *portReader) expectedRTNLHold(port *Port) (time.Duration, error) {
	if !port.answered() || p.timedOut {
		return 0, errNotAnswering
	}
	// If the answers were slow, this process may have been the cause. So ask once
	// more, as also if there were none.
	if (p.commandTime == 0 || ethtool.Commands*p.commandTime > maxRTNLHold) && p.commandTime <= schedule.TimedOutAfter {
		took, err := p.timeOneCommand()
		if sysfs.IsRefusal(err) && (p.commandTime == 0 || isTimeout(err)) {
			return 0, errNotAnswering
		} else if err == nil {
			p.commandTime = min(cmp.Or(p.commandTime, took), took)
		}
	}
	expected := ethtool.Commands * p.commandTime
	if expected > maxRTNLHold {
		return 0, fmt.Errorf("skipped, because the firmware is so slow that it would hold the RTNL lock for %v", expected.Round(100*time.Millisecond))
	}
	return expected, nil
}

// timeOneCommand returns how long one query of the firmware takes.
func (p *portReader) timeOneCommand() (took time.Duration, _ error) {
	err := p.reader.callers.files.Do(func() error {
		file, began := p.files.Dir.File(sysfs.CountersDir+catalog.XmitData), time.Now()
		defer file.Close()
		_, err := file.Uint()
		took = time.Since(began)
		return err
	})
	return took, err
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

func (r *interfaceReader) read(confirmErrors bool, evidence ethtool.Evidence) (values Values, _ error) {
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
			values.Names, values.Numbers, err = r.statistics.Read(confirmErrors, evidence)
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
