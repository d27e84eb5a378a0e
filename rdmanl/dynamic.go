package rdmanl

import (
	"cmp"
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// lastProbedID is the highest id that mlx5 gives a counter.
const lastProbedID = 255

// A QPType names a kind of queue pair, such as "RC" or "UD".
type QPType string

// A DynamicCounter counts the events of the queue pairs bound to it.
type DynamicCounter struct {
	// ID is reused once the counter is released.
	ID uint32
	// QPType is empty unless the counter was made by type.
	QPType QPType
	// Thread is the id of the thread that it was made for. It is 0 unless the
	// counter was made by PID, and once that thread has exited.
	Thread uint32
	// QPs is the number of bound queue pairs: 0 while it is being released.
	QPs int
	// Counters are the last values that the firmware gave. The kernel does not
	// say when a query fails.
	Counters
}

// A Dump is the dynamic counters of one port, in order of id.
type Dump struct {
	Counters []DynamicCounter
	// Unreadable are the ids of the counters that have too many queue pairs
	// for the kernel to send them.
	Unreadable []uint32
}

// DynamicCounters lists a port's dynamic counters, at one firmware command each.
//
// The kernel's dump skips entries while others are released. Each of the
// expected ids that it leaves out is therefore asked for, so that one absent
// from the result is really gone. If a counter is too big for the dump, which
// then never ends, the ids up to 255 are asked for too.
func (c *Client) DynamicCounters(id PortID, expected ...uint32) (Dump, error) {
	d, stuck, err := c.completeDump(id, expected)
	if err == nil && !stuck && len(d.Unreadable) > 0 {
		// Skipped, and too big for a get; a dump holds ten times as much.
		d, _, err = c.completeDump(id, expected)
	}
	return d, describe("list dynamic counters", err)
}

func (c *Client) completeDump(id PortID, expected []uint32) (d Dump, stuck bool, err error) {
	d.Counters, err = dump(c, cmdStatGet, parseDynamicChunk, func(c DynamicCounter) uint32 { return c.ID },
		id.args(arg{attrStatResource, attrQPs})...)
	if stuck = errors.Is(err, errEndless); stuck {
		expected = slices.Clone(expected)
		for counterID := range uint32(lastProbedID + 1) {
			expected = append(expected, counterID)
		}
		slices.Sort(expected)
		expected = slices.Compact(expected)
	} else if err != nil {
		return Dump{}, false, err
	}

	for _, counterID := range expected {
		if slices.ContainsFunc(d.Counters, func(c DynamicCounter) bool { return c.ID == counterID }) {
			continue
		}
		switch counter, err := c.DynamicCounter(id, counterID); {
		case err == nil:
			d.Counters = append(d.Counters, counter)
		case errors.Is(err, unix.EMSGSIZE):
			d.Unreadable = append(d.Unreadable, counterID)
		case !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.EAGAIN):
			return Dump{}, stuck, err
		}
	}
	slices.SortFunc(d.Counters, func(a, b DynamicCounter) int { return cmp.Compare(a.ID, b.ID) })
	return d, stuck, nil
}

// DynamicCounter reads one dynamic counter. The error matches ENOENT if there
// is none, EAGAIN if it is on another port, and EMSGSIZE if it has more than
// about 200 queue pairs.
func (c *Client) DynamicCounter(id PortID, counterID uint32) (DynamicCounter, error) {
	counter, err := get(c, cmdStatGet, parseDynamicCounter, id.args(arg{attrStatResource, attrQPs}, arg{attrCounterID, counterID})...)
	return counter, describe("read dynamic counter", err)
}

func parseDynamicChunk(message []byte) (counters []DynamicCounter, err error) {
	err = eachInTable(message, attrCounters, attrCounterEntry, func(entry []byte) error {
		if len(entry) == 0 { // another port's, up to Linux 5.3.10
			return nil
		}
		counter, err := parseDynamicCounter(entry)
		counters = append(counters, counter)
		return err
	})
	return counters, err
}

func parseDynamicCounter(entry []byte) (DynamicCounter, error) {
	var c DynamicCounter
	w := walker{rest: entry}
	for w.next() {
		switch w.typ {
		case attrCounterID:
			c.ID = w.uint32()
		case attrQPType:
			c.QPType = QPType(enumName(w.uint8(), "SMI", "GSI", "RC", "UC", "UD", "RAW_IPV6", "RAW_ETHERTYPE",
				"", "RAW_PACKET", "XRC_INI", "XRC_TGT"))
		case attrPID:
			c.Thread = w.uint32()
		case attrQPs:
			w.fail(eachEntry(w.single(), attrQPEntry, func([]byte) error { c.QPs++; return nil }))
		}
	}
	err := w.finish(attrCounterID)
	if err == nil {
		c.Counters, err = hardwareTable.parseIn(entry)
	}
	return c, err
}
