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
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/atomicfile"
	"github.com/rdmastatd/rdmastatd/internal/config"
	"github.com/rdmastatd/rdmastatd/internal/health"
	"github.com/rdmastatd/rdmastatd/internal/probe"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
)

// Run returns the verdict. Whatever goes wrong on the way is a finding, and
// only bad usage is an error.
func Run(read config.Read, check config.CheckConfig) (health.Verdict, error) {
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

	now = selected(now, read)
	verdict := health.Judge(now, selectedIfAny(baseline, read), check.Criteria)
	switch {
	case unusable != nil:
		verdict.Add(health.BaselineProblem("use", unusable))
	case check.Advance:
		if err := store(check.Since, health.Advanced(baseline, now, read.Selects)); err != nil {
			verdict.Add(health.BaselineProblem("write", err))
		}
	}
	return verdict, nil
}

// take returns the snapshot to judge and, for a window, the one at its start.
func take(read config.Read, check config.CheckConfig) (now snapshot.Snapshot, start *snapshot.Snapshot, err error) {
	if check.From != "" {
		now, err = snapshot.Load(check.From)
		return now, nil, err
	}
	began := time.Now()
	// Only what can change the verdict is read.
	read.Link = read.Link || len(check.Expect) > 0 || check.Compares()
	read.Carrier, read.Ethtool = check.Compares(), read.Ethtool && check.Compares()
	read.Resources, read.Owners = false, false
	p, err := probe.Start(read)
	if err != nil {
		return now, nil, err
	}
	defer p.Close()
	if now, err = p.Read(began.Add(read.Timeout)); err != nil || check.Window == 0 {
		return now, nil, err
	}
	start = new(now)
	time.Sleep(time.Until(now.Time.Add(check.Window)))
	now, err = p.Read(time.Now().Add(read.Timeout))
	return now, start, err
}

// loadBaseline returns the --since file, or nil if --advance is to create it.
func loadBaseline(check config.CheckConfig, now snapshot.Snapshot) (*snapshot.Snapshot, error) {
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
	return &baseline, nil
}

// selected applies the device filters, so that an excluded device is not gone.
func selected(s snapshot.Snapshot, read config.Read) snapshot.Snapshot {
	s.Readings = slices.DeleteFunc(slices.Clone(s.Readings), func(r counters.Reading) bool { return !read.Selects(r.Device) })
	return s
}

func selectedIfAny(s *snapshot.Snapshot, read config.Read) *snapshot.Snapshot {
	if s == nil {
		return nil
	}
	return new(selected(*s, read))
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
