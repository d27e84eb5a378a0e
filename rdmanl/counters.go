package rdmanl

import "slices"

// Counters are named values in the kernel's order.
type Counters struct {
	// Names is shared between replies and must not be modified.
	Names  []string
	Values []uint64
}

// CounterNames lists a port's hardware counters in the kernel's order. The
// slices are shared between replies and must not be modified.
type CounterNames struct {
	// Fixed are the names that every read of the port holds.
	Fixed []string
	// Optional are the names that can be switched on, and Enabled those that are.
	Optional, Enabled []string
}

// CounterNames lists a port's hardware counters without reading a value. The
// error matches EINVAL before Linux 5.16, and for a port that has none.
func (c *Client) CounterNames(id PortID) (CounterNames, error) {
	names, err := get(c, cmdStatGetStatus, parseCounterNames, id.args()...)
	return names, describe("list counter names", err)
}

// PortCounters reads a port's hardware counters. Each value is already the
// sum of the default counter and of every dynamic one, live or released.
//
// The kernel takes that sum with no bounds check, and reads out of bounds if
// a dynamic counter is shorter than the default. Compare
// [Client.DynamicCounters] with [Client.CounterNames] first.
func (c *Client) PortCounters(id PortID) (Counters, error) {
	counters, err := get(c, cmdStatGet, parsePortCounters, id.args()...)
	return counters, describe("read port counters", err)
}

func parseCounterNames(message []byte) (CounterNames, error) {
	fixed := make([][]byte, 0, typicalNames)
	optional, enabled := make([][]byte, 0, 8), make([][]byte, 0, 8)
	err := eachInTable(message, attrHWCounters, attrHWCounterEntry, func(entry []byte) error {
		var name []byte
		var on bool
		w := walker{rest: entry}
		for w.next() {
			switch w.typ {
			case attrHWCounterName:
				name = w.name(counterNameSize)
			case attrHWCounterOn:
				on = w.uint8() != 0
			}
		}
		if w.has(attrHWCounterOn) {
			optional = append(optional, name)
		} else {
			fixed = append(fixed, name)
		}
		if on {
			enabled = append(enabled, name)
		}
		return w.finish(attrHWCounterName)
	})
	if err != nil {
		return CounterNames{}, err
	}
	return CounterNames{Fixed: intern(fixed), Optional: intern(optional), Enabled: intern(enabled)}, nil
}

func parsePortCounters(message []byte) (Counters, error) { return hardwareTable.parseIn(message) }

// A valueTable describes a table whose entries each hold a name and a value.
type valueTable struct {
	table, entry, name, value uint16
	nameSize                  int
}

var hardwareTable = valueTable{attrHWCounters, attrHWCounterEntry, attrHWCounterName, attrHWCounterValue, counterNameSize}

func (t valueTable) parseIn(message []byte) (Counters, error) {
	names, values := make([][]byte, 0, typicalNames), make([]uint64, 0, typicalNames)
	err := eachInTable(message, t.table, t.entry, func(entry []byte) error {
		w := walker{rest: entry}
		for w.next() {
			switch w.typ {
			case t.name:
				names = append(names, w.name(t.nameSize))
			case t.value:
				values = append(values, w.uint64())
			}
		}
		return w.finish(t.name, t.value)
	})
	if err != nil {
		return Counters{}, err
	}
	return Counters{Names: intern(names), Values: slices.Clone(values)}, nil
}
