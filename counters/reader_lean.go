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

// leanFilesFrom is the number of dynamic counters from which the lean profile's few
// hardware counters cost fewer commands from their files than a read of the whole port.
const leanFilesFrom = 2

// isLean reports whether only the lean profile's hardware counters are wanted. The sums
// by owner can have any name, so they need all, and other drivers have other names.
func (r *hardwareReader) isLean() bool {
	options := r.port.reader.host.options
	return options.Lean && !options.Owners && r.guard.IsMLX5
}

// keepOnly drops the other names from a read whose layouts have been checked. A Ledger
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
