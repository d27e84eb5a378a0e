package check

import (
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/probe"
	"github.com/rdmastatd/rdmastatd/internal/scan"
)

// Look reads the host once, or the snapshot in a file if one is named, as a check without
// a baseline does.
func Look(read scan.Settings, from string) (counters.Report, error) {
	r := &run{read: Settings{}.narrow(read)}
	source, err := probe.Open(r.read, from)
	if err != nil {
		return counters.Report{}, err
	}
	defer source.Close()
	s, err := source.Read(time.Now().Add(read.Timeout))
	return r.interval.Add(s.Selected(r.selects)), err
}
