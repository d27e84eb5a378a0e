// Package gate runs one check: it gets the snapshots, has them judged, and
// advances the baseline.
package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/atomicfile"
	"github.com/rdmastatd/rdmastatd/internal/config"
	"github.com/rdmastatd/rdmastatd/internal/health"
	"github.com/rdmastatd/rdmastatd/internal/probe"
	"github.com/rdmastatd/rdmastatd/internal/scan"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
)

// A window is read about windowReads times, with pauses within these bounds.
const (
	windowReads        = 60
	minPause, maxPause = time.Second, 20 * time.Second
)

// Run returns the verdict. Whatever goes wrong on the way is a finding, and
// only bad usage is an error.
func Run(read scan.Settings, check config.CheckConfig) (health.Verdict, error) {
	now, baseline, err := take(read, check)
	if err != nil {
		return health.Unread(err, check.Criteria, check.From == ""), nil
	}
	for _, t := range check.FailOn {
		if check.Compares() && t.IsMisspelled(now) {
			return health.Verdict{}, fmt.Errorf("fail-on: %q is no known counter, and no port has it", t.Name)
		}
	}
	var unusable error
	if check.Since != "" {
		baseline, unusable = loadBaseline(check, now)
	}
	if baseline != nil {
		baseline.Selects = selectsByPresentName(read, check, now)
	}

	now.Readings = slices.DeleteFunc(slices.Clone(now.Readings), func(r counters.Reading) bool { return !read.Selects(r.Device) })
	verdict := health.Judge(now, baseline, check.Criteria)
	if baseline != nil && check.From == "" && !read.Files {
		verdict.Add(health.FlapsUnseen())
	}
	switch {
	case unusable != nil:
		verdict.Add(health.BaselineProblem("use", unusable))
	case check.Advance:
		if err := store(check.Since, health.Advanced(baseline, now)); err != nil {
			verdict.Add(health.BaselineProblem("write", err))
		}
	}
	return verdict, nil
}

// take returns the snapshot to judge and, for a window, its baseline.
func take(read scan.Settings, check config.CheckConfig) (now snapshot.Snapshot, _ *health.Baseline, err error) {
	if check.From != "" {
		now, err = snapshot.Load(check.From)
		return now, nil, err
	}
	began := time.Now()
	// Only what can change the verdict is read.
	read.Link = read.Link || len(check.Expect) > 0 || check.Compares()
	read.Carrier, read.Ethtool = check.Compares(), read.Ethtool && check.Compares()
	read.Resources, read.Owners, read.ConfirmEthtool = false, false, true
	p, err := probe.Start(read)
	if err != nil {
		return now, nil, err
	}
	defer p.Close()
	if now, err = p.Read(began.Add(read.Timeout)); err != nil || check.Window == 0 {
		return now, nil, err
	}

	baseline, end := &health.Baseline{Snapshot: now}, now.Time.Add(check.Window)
	for pause := min(max(check.Window/windowReads, minPause), maxPause); ; baseline.Observe(now) {
		left := time.Until(end)
		time.Sleep(min(left, pause))
		if now, err = p.Read(time.Now().Add(read.Timeout)); err != nil || left <= pause {
			return now, baseline, err
		}
	}
}

// loadBaseline returns the --since file, or nil if --advance is to create it.
func loadBaseline(check config.CheckConfig, now snapshot.Snapshot) (*health.Baseline, error) {
	baseline, err := snapshot.Load(check.Since)
	if errors.Is(err, fs.ErrNotExist) && check.Advance {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	err = health.CheckBaseline(baseline, now)
	// A live read is the later one, whatever has been done to the clock.
	if err == nil && check.From != "" && baseline.Time.After(now.Time) {
		err = errors.New("it is newer than the snapshot to judge")
	}
	if err != nil {
		return nil, &fs.PathError{Op: "compare", Path: check.Since, Err: err}
	}
	return &health.Baseline{Snapshot: baseline}, nil
}

// selectsByPresentName applies the filters to a baseline's device under the
// name that it has now, since a rename can take it out of them.
func selectsByPresentName(read scan.Settings, check config.CheckConfig, now snapshot.Snapshot) func(counters.Device) bool {
	present := sync.OnceValue(func() (readings []counters.Reading) {
		if check.From != "" || read.Demo {
			return now.Readings
		}
		devices, _ := counters.NewHost(counters.Options{}).Devices() // without them, the old names stand
		for _, d := range devices {
			readings = append(readings, counters.Reading{Device: d})
		}
		return readings
	})
	return func(then counters.Device) bool {
		if r := health.Find(present(), then); r != nil {
			return read.Selects(r.Device)
		}
		return read.Selects(then)
	}
}

// store replaces the file behind path, and keeps its permissions.
func store(path string, s snapshot.Snapshot) error {
	data, err := s.Encode()
	if err != nil {
		return err
	}
	perm := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file", path)
		}
		perm = info.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	return atomicfile.Write(path, data, perm, atomicfile.Synced)
}
