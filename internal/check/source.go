package check

import (
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/probe"
	"github.com/rdmastatd/rdmastatd/internal/scan"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
)

// open returns the host, or the snapshot in a file if one is named.
func open(read scan.Settings, file string) (probe.Reader, error) {
	if file != "" {
		return savedHost(file), nil
	}
	return probe.Start(read)
}

type savedHost string

func (path savedHost) Read(time.Time) (snapshot.Snapshot, error) { return snapshot.Load(string(path)) }
func (savedHost) Close()                                         {}

// Look reads the host once, or the snapshot that settings name, as a check without
// a baseline does.
func Look(read scan.Settings, settings Settings) (counters.Report, error) {
	r := &run{read: Settings{}.narrow(read)}
	source, err := open(r.read, settings.From)
	if err != nil {
		return counters.Report{}, err
	}
	defer source.Close()
	s, err := source.Read(time.Now().Add(read.Timeout))
	return r.interval.Add(r.selected(s)), err
}
