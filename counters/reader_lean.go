package counters

import (
	"slices"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/counters/role"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

var (
	trafficFiles = []string{catalog.XmitData, catalog.RcvData}
	// linkFiles are those that the alerts use. On RoCE, ethtool has the errors of the link.
	linkFiles = []string{"link_downed", "symbol_error", "port_rcv_errors", "link_error_recovery",
		"local_link_integrity_errors", "excessive_buffer_overrun_errors", catalog.XmitWait}
)

// wantedFiles returns the files of counters/ to read, or nil for all of them.
func (p *portReader) wantedFiles() []string {
	switch options := p.reader.host.options; {
	case !options.Lean:
		return nil
	case p.role == role.VF || p.files.LinkLayer() == Ethernet && options.Ethtool:
		return trafficFiles
	}
	return slices.Concat(trafficFiles, linkFiles)
}

// With at least minCountersForFiles dynamic counters on a port, the lean profile reads its
// few hardware counters from their files. That costs fewer commands than a port read.
const minCountersForFiles = 2

// wantsOnlyLeanNames reports whether the other hardware counters may be left out. They may
// not with owners on, since the sums by owner can have any name. Nor may they on drivers
// other than mlx5, whose counters have other names.
func (r *hardwareReader) wantsOnlyLeanNames() bool {
	options := r.port.reader.host.options
	return options.Lean && !options.Owners && r.guard.IsMLX5
}

// keepOnly drops all but these names from a read whose layouts have been checked. A Ledger
// that saw a name in only some reads would miss its wraps, and might then hold its total.
func (h *Hardware) keepOnly(names []string) {
	for i, sample := range h.Samples {
		h.Samples[i] = sample.only(names)
	}
	for _, dump := range h.Dumps {
		for i, c := range dump.Counters {
			dump.Counters[i].Values = c.only(names)
		}
	}
}

// isPassedOver reports whether a lean read leaves the device alone: it has only
// planes, or it is a virtual function that no process has open and no kernel client
// has a connection on. Asking that costs no firmware command.
func (r *Reader) isPassedOver(client *rdmanl.Client) bool {
	switch portRole := r.identity.PortRole(); {
	case !r.host.options.Lean || portRole == role.Uplink:
		return false
	case portRole == role.Plane:
		return true
	}
	counts, err := client.Resources(r.index)
	contexts, listed := valuesOf(counts).Get("ctx")
	connections, _ := valuesOf(counts).Get("cm_id")
	return err == nil && listed && contexts+connections == 0
}
