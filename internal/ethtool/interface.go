package ethtool

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxTries bounds the listings of one read. The first read of an interface
// needs two.
const maxTries = 4

// ErrInDoubt matches the error of a read that leaves out some or all values.
var ErrInDoubt = errors.New("the firmware seems to refuse the driver's queries")

// An Interface reads one network interface, and remembers its last values.
type Interface struct {
	client *Client
	name   string
	table  *table
	// last holds every value of the last read, and is empty if the next read must
	// be confirmed. spare is the space for that read.
	last, spare []uint64
	// counted has the names whose last trusted value was above 0.
	counted map[string]bool
}

// Interface returns a reader of the interface with this name. Its first read is compared
// with earlier, which is nil or the result of [Interface.Last], perhaps in another process.
func (c *Client) Interface(name string, earlier []uint64) *Interface {
	return &Interface{client: c, name: name, last: earlier, counted: map[string]bool{}}
}

// Last returns every value of the last read, or none if some were in doubt. They are
// valid until the next read.
func (i *Interface) Last() []uint64 { return i.last }

// Evidence is what other calls, which do report their failures, say of the
// commands that ethtool shares with them.
type Evidence struct {
	// QueuesRefused says that the firmware refuses to query q counters.
	QueuesRefused bool
	// TrafficRefused says that it refuses to query the function's traffic.
	TrafficRefused bool
	// QueryTraffic makes that query now, and reports whether any was counted.
	QueryTraffic func() (counted, refused bool)
}

// Read returns the known statistics. The names are shared and must not be
// modified. With an error that matches ErrInDoubt it returns those that can be
// trusted.
//
// The values are read twice if there are no earlier ones, or if any has fallen. A
// shift always makes one fall, because it moves the last value that is above 0 away
// from its place. With confirmErrors, they are also read twice if a count of errors
// has risen.
func (i *Interface) Read(confirmErrors bool, evidence Evidence) (names []string, values []uint64, _ error) {
	for range maxTries {
		var all []uint64
		var confirmed bool
		var err error
		if i.table != nil {
			if all, confirmed, err = i.readValues(confirmErrors); err != nil {
				return nil, nil, err
			}
		}
		// A change of settings can move the names and keep their count, as with PFC
		// on another priority. So values count only between two equal listings.
		listed, err := i.client.names(i.name)
		switch {
		case err != nil:
			return nil, nil, err
		case listed.isShifted():
		case len(listed.names) == 0:
			return nil, nil, nil
		case listed != i.table:
			if i.table != nil || len(i.last) != listed.size() {
				i.last = nil // they belong to other names
			}
			i.table = listed
		case all != nil:
			return i.accept(all, confirmed, evidence)
		}
	}
	return nil, nil, fmt.Errorf("ethtool %s: no two reads agree: %w", i.name, ErrInDoubt)
}

// readValues returns every value of the interface, or nil if they do not fit
// the table or a second read contradicts them.
func (i *Interface) readValues(confirmErrors bool) (all []uint64, confirmed bool, err error) {
	if all, err = i.client.values(i.name, i.spare); err != nil || len(all) != i.table.size() {
		return nil, false, err
	}
	rose := func(position int) bool { return all[position] > i.last[position] }
	suspect := len(i.last) == 0 || i.fell(i.last, all, nil) || confirmErrors && slices.ContainsFunc(i.table.errorCounts, rose)
	if !suspect {
		return all, false, nil
	}
	again, err := i.client.values(i.name, nil)
	if err != nil || len(again) != len(all) || i.fell(all, again, nil) {
		return nil, false, err
	}
	return again, true, nil
}

// fell reports whether a counter is lower in now than in before. It skips the
// positions for which ignore, if there is one, returns true.
func (i *Interface) fell(before, now []uint64, ignore func(position int) bool) bool {
	for position, value := range before {
		if now[position] < value && !slices.Contains(i.table.gauges, position) && (ignore == nil || !ignore(position)) {
			return true
		}
	}
	return false
}

// These values read as 0 while the firmware refuses their command, however often
// they are read. The others keep their last values.
const (
	trafficMark = "_vport_"
	queueName   = "rx_out_of_buffer"
	vnicName    = "dev_internal_queue_oob"
)

// accept picks the known values, and leaves out each 0 that may be a refusal.
func (i *Interface) accept(all []uint64, confirmed bool, evidence Evidence) (names []string, values []uint64, _ error) {
	t := i.table
	// A refusal makes only some values fall, and those to 0. If a port's counters
	// are cleared, those of the physical port fall too.
	cleared := confirmed && i.fell(i.last, all, func(position int) bool {
		known := slices.Index(t.positions, position)
		return known < 0 || all[position] == 0 && readsZeroIfRefused(t.names[known])
	})
	if cleared {
		clear(i.counted)
	}
	trafficInDoubt := i.trafficInDoubt(all, confirmed, evidence)

	var doubted []string
	values = make([]uint64, 0, len(t.names))
	for known, name := range t.names {
		value := all[t.positions[known]]
		if readsZeroIfRefused(name) {
			inDoubt := i.counted[name] || name == queueName && evidence.QueuesRefused
			if strings.Contains(name, trafficMark) {
				inDoubt = trafficInDoubt
			}
			if value == 0 && inDoubt {
				doubted = append(doubted, name)
				continue
			}
			i.counted[name] = value > 0
		}
		values = append(values, value)
	}

	i.last, i.spare = all, i.last
	if doubted == nil {
		return t.names, values, nil
	}
	i.last = nil
	names = slices.DeleteFunc(slices.Clone(t.names), func(name string) bool { return slices.Contains(doubted, name) })
	return names, values, fmt.Errorf("ethtool %s: %s reads 0: %w", i.name, doubted[0], ErrInDoubt)
}

func readsZeroIfRefused(name string) bool {
	return name == queueName || name == vnicName || strings.Contains(name, trafficMark)
}

// trafficInDoubt reports whether the traffic counters, which all come from one
// command, are 0 against the evidence.
func (i *Interface) trafficInDoubt(all []uint64, confirmed bool, evidence Evidence) bool {
	listed, fell := false, false
	for known, name := range i.table.names {
		if !strings.Contains(name, trafficMark) {
			continue
		}
		if all[i.table.positions[known]] > 0 {
			return false
		}
		listed, fell = true, fell || i.counted[name]
	}
	if !listed || !confirmed {
		return evidence.TrafficRefused
	}
	counted, refused := evidence.QueryTraffic()
	return refused || fell && counted
}
