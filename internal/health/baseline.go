package health

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
)

// CheckBaseline returns an error if baseline was taken on another host than now.
func CheckBaseline(baseline, now snapshot.Snapshot) error {
	if baseline.Demo != now.Demo {
		return errors.New("it cannot be compared: only one of the two snapshots is the demo")
	}
	sharesHardware := slices.ContainsFunc(baseline.Readings, func(then counters.Reading) bool {
		return slices.ContainsFunc(now.Readings, func(r counters.Reading) bool { return sameGUID(r.Device, then.Device) })
	})
	if baseline.BootID != now.BootID && baseline.Hostname != now.Hostname && !sharesHardware {
		return fmt.Errorf("it is from another host, %s", baseline.Hostname)
	}
	return nil
}

// BaselineProblem is the finding for a baseline that the check cannot "use" or
// "write".
func BaselineProblem(verb string, err error) Finding {
	return Finding{Severity: Unknown, Rule: RuleBaseline, Reason: "cannot " + verb + " the baseline: " + cause(err), Detail: err.Error(),
		Remedy: "Check the path and its permissions. To start afresh, remove the file and use --advance."}
}

// cause leaves out the path of an error, which would fill the first line.
func cause(err error) string {
	for {
		inner, ok := errors.AsType[*fs.PathError](err)
		if !ok {
			return err.Error()
		}
		err = inner.Err
	}
}

// Advanced returns the baseline that follows a check. A device that could not
// be read, or was not selected, keeps its old Reading, so that what has
// happened to it is still judged later.
func Advanced(baseline *snapshot.Snapshot, now snapshot.Snapshot, selects func(counters.Device) bool) snapshot.Snapshot {
	if baseline == nil || baseline.BootID != now.BootID {
		return now
	}
	now.Readings = slices.Clone(now.Readings)
	for _, then := range baseline.Readings {
		switch r := find(now.Readings, then.Device); {
		case r == nil && !selects(then.Device):
			now.Readings = append(now.Readings, then)
		case r != nil && r.Device.Registration == then.Device.Registration && r.Failure(counters.CollectHardware) != "":
			*r = then
		}
	}
	return now
}

// find returns the Reading of the same hardware, whatever it is called.
func find(readings []counters.Reading, want counters.Device) *counters.Reading {
	for _, same := range []func(counters.Device) bool{
		func(d counters.Device) bool { return d.Registration == want.Registration },
		func(d counters.Device) bool { return d.Address != "" && d.Address == want.Address },
		func(d counters.Device) bool { return d.Address == "" && sameGUID(d, want) },
	} {
		if i := slices.IndexFunc(readings, func(r counters.Reading) bool { return same(r.Device) }); i >= 0 {
			return &readings[i]
		}
	}
	return nil
}

// sameGUID ignores the zero GUID that virtual functions often have.
func sameGUID(a, b counters.Device) bool {
	return a.NodeGUID == b.NodeGUID && strings.Trim(a.NodeGUID, "0:") != ""
}
