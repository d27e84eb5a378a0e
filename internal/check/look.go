package check

import (
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/interval"
	"github.com/rdmastatd/rdmastatd/internal/probe"
	"github.com/rdmastatd/rdmastatd/internal/scan"
)

// Look reads the host once, or the snapshot in a file if one is named, as a check without
// a baseline does.
func Look(read scan.Settings, from string) (counters.Report, error) {
	read = Settings{}.narrow(read)
	source, err := probe.Open(read, from)
	if err != nil {
		return counters.Report{}, err
	}
	defer source.Close()
	s, err := source.Read(time.Now().Add(read.Timeout))
	return new(interval.Interval).Add(s.Selected(read.Selects)), err
}
