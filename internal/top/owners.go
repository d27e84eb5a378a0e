package top

import (
	"fmt"
	"slices"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/diagnose"
	"github.com/rdmastatd/rdmastatd/internal/text"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// An ownerRow is one owner's events on one port, in one interval.
type ownerRow struct {
	owner            counters.Owner
	errors, requests diagnose.Measure
}

// dynamicNames returns every name that a dynamic counter has, so that an owner's
// errors are added up from the same names as its port's.
func dynamicNames() (names []string) {
	for _, e := range catalog.All() {
		if e.Group == catalog.Q {
			names = append(names, e.Name)
		}
	}
	return names
}

func (o *ownerRow) add(name string, rise uint64) {
	switch entry := catalog.Describe(name); {
	case entry.Class.IsError():
		o.errors.Add(float64(rise))
	case name == "rx_write_requests" || name == "rx_read_requests" || name == "rx_atomic_requests":
		o.requests.Add(float64(rise))
	}
}

// owners returns who uses a port. If that is one owner alone, all that the port
// counted is its own. Otherwise each has what its dynamic counters did.
func (r row) owners() (owners []ownerRow) {
	holders := r.Device.Holders
	if len(holders) == 1 && holders[0] != counters.OtherOwner {
		only := ownerRow{owner: holders[0]}
		for _, c := range r.Changes() {
			only.add(c.Name, c.Rise)
		}
		return []ownerRow{only}
	}
	for _, h := range holders {
		o := ownerRow{owner: h}
		isHolder := func(sum counters.OwnerSum) bool { return sum.Owner == counters.Owner{Kind: h.Kind, Name: h.Name} }
		if i := slices.IndexFunc(r.Now.Owners, isHolder); i >= 0 && r.Interval != nil && len(r.Interval.First.Sums) > 0 {
			var earlier counters.Values
			if j := slices.IndexFunc(r.Interval.First.Owners, isHolder); j >= 0 {
				earlier = r.Interval.First.Owners[j].Values
			}
			for name, value := range r.Now.Owners[i].All() {
				then, _ := earlier.Get(name)
				o.add(name, value-min(then, value))
			}
		}
		owners = append(owners, o)
	}
	return owners
}

// holder names who has the port's device open.
func (r row) holder() string {
	switch holders := r.Device.Holders; len(holders) {
	case 0:
		return "-"
	case 1:
		return string(holders[0].Kind) + ":" + holders[0].Name
	default:
		return text.Count(len(holders), "owner")
	}
}

// ownersNote says why some owners have no rates, if any lack them.
func ownersNote(rows []row) string {
	if slices.ContainsFunc(rows, func(r row) bool { return len(r.Device.Holders) > 1 && r.Now.Hardware.Mask&rdmanl.ByPID == 0 }) {
		return "Owners that share a port have rates only with counters of their own; see rdmastatd qp-counters --help."
	}
	return ""
}

func ownerTable(rows []row, width int) table {
	const kindWidth, uidWidth = 10, 7
	names := widthOf("PORT", rows, func(r row) string { return r.name }, 20)
	ownerWidth := min(max(width-2-names-1-kindWidth-uidWidth-2*numberWidth, 8), 65)
	format := func(mark, port, kind, owner, uid, errors, requests string) string {
		return fmt.Sprintf("%s%s %s%s%*s%*s%*s", mark, fit(port, names), fit(kind, kindWidth), fit(owner, ownerWidth),
			uidWidth, text.Printable(uid), numberWidth, errors, numberWidth, requests)
	}
	t := table{heading: format("  ", "PORT", "KIND", "OWNER", "UID", "ERR/s", "REQ/s")}
	for _, r := range rows {
		for _, o := range r.owners() {
			trouble := fine
			if o.errors.Value > 0 {
				trouble = strained
			}
			t.lines = append(t.lines, line{format(trouble.mark(), r.name, string(o.owner.Kind), o.owner.Name, o.owner.UID,
				o.errors.Per(r.Seconds).Format(text.Compact), o.requests.Per(r.Seconds).Format(text.Compact)), trouble})
		}
	}
	return t
}
