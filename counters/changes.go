package counters

import (
	"slices"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
)

// A Change is how one of a port's counters moved between two Totals.
type Change struct {
	Name  string
	Entry catalog.Entry
	// Netdev is the interface of an ethtool counter.
	Netdev string
	// Value is the later one. Rise is 0 for a gauge.
	Value, Rise uint64
	// Cleared says that the counter fell, so Rise counts only from then.
	Cleared bool
}

// Changes compares each counter that is in both of two Totals of a port, which
// must come from one Ledger.
func Changes(before, now PortTotals) []Change {
	changes := make([]Change, 0, len(now.Counters.Names)+len(now.Files.Names))
	compare := func(before, now Values, netdev string) {
		for i, name := range now.Names {
			value := now.Numbers[i]
			earlier, ok := before.getNear(i, name)
			if !ok {
				continue
			}
			c := Change{Name: name, Entry: catalog.Describe(name), Netdev: netdev, Value: value}
			switch {
			case c.Entry.Gauge:
			case value < earlier:
				c.Rise, c.Cleared = value, true
			default:
				c.Rise = value - earlier
			}
			changes = append(changes, c)
		}
	}

	compare(before.Files, now.Files, "")
	compare(before.Counters, now.Counters, "")
	for _, n := range now.Netdevs {
		if i := slices.IndexFunc(before.Netdevs, func(b Netdev) bool { return b.Name == n.Name }); i >= 0 {
			compare(before.Netdevs[i].Values, n.Values, n.Name)
		}
	}
	// The driver also drops the carrier to change the MTU, rings or channels, so it
	// stands in only for missing counters of the wire. A count that fell belongs to
	// a new interface.
	if a, b := before.Link, now.Link; a != nil && b != nil && a.CarrierDowns != nil && b.CarrierDowns != nil &&
		a.Netdev == b.Netdev && *b.CarrierDowns >= *a.CarrierDowns && !countsWireFlaps(changes, now) {
		changes = append(changes, Change{Name: catalog.CarrierDown, Entry: catalog.Carrier, Netdev: b.Netdev,
			Value: uint64(*b.CarrierDowns), Rise: uint64(*b.CarrierDowns - *a.CarrierDowns)})
	}
	return changes
}

// countsWireFlaps reports whether one of a port's changes would show a loss of
// the link on the wire.
func countsWireFlaps(changes []Change, port PortTotals) bool {
	return !port.virtual && slices.ContainsFunc(changes, func(c Change) bool {
		return c.Entry.Class == catalog.Flap && !catalog.Saturated(c.Name, c.Value, port.Files.Names)
	})
}
