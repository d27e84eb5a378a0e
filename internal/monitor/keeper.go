package monitor

import (
	"slices"
	"sync"

	"github.com/rdmastatd/rdmastatd/counters"
)

// maxRetries is how many reads in a row are repeated early because they gave no
// totals. A failure that lasts longer waits for the usual polls.
const maxRetries = 10

// A keeper keeps one device's totals. It is a [scan.Handler].
type keeper struct {
	config *Config
	device counters.Device

	// mu guards the rest.
	mu      sync.Mutex
	ledger  counters.Ledger
	changes changeLogger
	gone    bool
	// misses counts the reads in a row that gave no totals.
	misses int
}

func newKeeper(config *Config, device counters.Device) *keeper {
	k := &keeper{config: config, device: device, ledger: counters.Ledger{Owners: config.Owners}, changes: changeLogger{log: config.Log, longGap: max(minLongGap, 2*config.Poll)}}
	config.State.restore(device, &k.ledger)
	return k
}

func (k *keeper) Apply(r *counters.Reading, scope counters.Scope, complete bool) (_ counters.Totals, retry bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	totals := k.ledger.Apply(r)
	if scope == counters.DynamicOnly || k.gone {
		return totals, false
	}
	if k.changes.notePorts(&totals); complete {
		k.changes.noteResults(&totals)
	}
	if k.ledger.Unsaved() {
		k.config.State.put(k.device, &k.ledger)
		k.config.State.writeSoon()
	}
	if k.misses++; r.Failure(counters.CollectHardware) == "" && !slices.ContainsFunc(totals.Ports, func(p counters.PortTotals) bool { return p.SetAside }) {
		k.misses = 0
	}
	return totals, k.misses > 0 && k.misses <= maxRetries
}

func (k *keeper) Complete(r *counters.Reading, first counters.Totals) counters.Totals {
	k.mu.Lock()
	defer k.mu.Unlock()
	totals := first.Completed(r)
	if !k.gone {
		k.changes.noteResults(&totals)
	}
	return totals
}

// Gone hands the totals to the state, from where a later keeper for the same
// registration takes them.
func (k *keeper) Gone() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.gone = true
	k.config.State.put(k.device, &k.ledger)
}
