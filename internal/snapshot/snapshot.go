// Package snapshot is the file form of a host's Readings.
package snapshot

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
)

const (
	format = "rdmastatd-snapshot"
	// Version is the format that this release writes, and the newest that it reads.
	Version = 1
)

// maxReadings is the most devices that a file may have.
const maxReadings = 8192

// A Snapshot is one read of every selected device of a host.
type Snapshot struct {
	Hostname string    `json:"hostname"`
	BootID   string    `json:"boot_id"`
	Time     time.Time `json:"time"`
	// Demo marks the built-in recording.
	Demo      bool               `json:"demo,omitempty"`
	NetnsMode string             `json:"netns_mode,omitempty"`
	Readings  []counters.Reading `json:"readings"`
	// OtherFunctions are the adapters that have no Reading.
	OtherFunctions []counters.Function `json:"other_functions,omitempty"`
	// Check is what check --advance remembers beside the readings.
	Check json.RawMessage `json:"check,omitempty"`
}

// Selected returns s without the devices that a filter leaves out. A snapshot from a
// file has not been through this run's filters.
func (s Snapshot) Selected(selects func(counters.Device) bool) Snapshot {
	all := s.Readings
	s.Readings, s.OtherFunctions = nil, slices.Clip(s.OtherFunctions)
	for _, r := range all {
		if selects(r.Device) {
			s.Readings = append(s.Readings, r)
		} else {
			s.OtherFunctions = append(s.OtherFunctions, counters.Function{Address: r.Device.Address, Status: counters.Excluded})
		}
	}
	return s
}

// SameHost returns an error if s was taken on another host than other.
func (s Snapshot) SameHost(other Snapshot) error {
	if s.Demo != other.Demo {
		return errors.New("it cannot be compared: only one of the two snapshots is the demo")
	}
	sharesHardware := slices.ContainsFunc(s.Readings, func(a counters.Reading) bool {
		// Virtual functions often have a GUID of zeros.
		return strings.Trim(a.Device.NodeGUID, "0:") != "" &&
			slices.ContainsFunc(other.Readings, func(b counters.Reading) bool { return a.Device.NodeGUID == b.Device.NodeGUID })
	})
	if s.BootID != other.BootID && s.Hostname != other.Hostname && !sharesHardware {
		return fmt.Errorf("it is from another host, %s", s.Hostname)
	}
	return nil
}

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type file struct {
	header
	Snapshot
}

// Encode returns s as one line of JSON.
func (s Snapshot) Encode() ([]byte, error) {
	readings := make([]counters.Reading, len(s.Readings))
	for i, r := range s.Readings {
		r.Ports = slices.Clone(r.Ports)
		for j := range r.Ports {
			leaveOutLayoutNames(&r.Ports[j].Hardware)
		}
		readings[i] = r
	}
	s.Readings = readings
	data, err := json.Marshal(file{header{format, Version}, s})
	return append(data, '\n'), err
}

// leaveOutLayoutNames drops the names of each list of values that has just the
// layout's, in copies of the lists. They would be most of the file.
func leaveOutLayoutNames(h *counters.Hardware) {
	h.Samples, h.Dumps = slices.Clone(h.Samples), slices.Clone(h.Dumps)
	for i := range h.Dumps {
		h.Dumps[i].Counters = slices.Clone(h.Dumps[i].Counters)
	}
	for _, v := range hardwareValues(h) {
		if slices.Equal(v.Names, h.Layout.Names) {
			v.Names = nil
		}
	}
}

func hardwareValues(h *counters.Hardware) (lists []*counters.Values) {
	for i := range h.Samples {
		lists = append(lists, &h.Samples[i])
	}
	for _, dump := range h.Dumps {
		for i := range dump.Counters {
			lists = append(lists, &dump.Counters[i].Values)
		}
	}
	return lists
}

// Decode parses a snapshot and checks that it is whole.
func Decode(data []byte) (Snapshot, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return Snapshot{}, ErrEmpty
	}
	var f file
	err := json.Unmarshal(data, &f)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		if !bytes.Contains(data, []byte(format)) {
			return Snapshot{}, errors.New("it is not an rdmastatd snapshot")
		}
		return Snapshot{}, fmt.Errorf("it is cut short or damaged at byte %d: %w", syntax.Offset, err)
	}
	if err != nil {
		// Another format's fields may have ended the decoding before its header.
		_ = json.Unmarshal(data, &f.header)
	}
	switch {
	case f.Format != format:
		return Snapshot{}, errors.New("it is not an rdmastatd snapshot")
	case f.Version < 1:
		err = errors.New(`"version" is not a whole number from 1`)
	case f.Version > Version:
		return Snapshot{}, fmt.Errorf("it has format version %d, newer than this release's %d; upgrade rdmastatd", f.Version, Version)
	case len(f.Readings) > maxReadings:
		return Snapshot{}, fmt.Errorf("it has more than the limit of %d devices", maxReadings)
	case err == nil:
		err = f.complete()
	}
	if err != nil {
		return Snapshot{}, fmt.Errorf("it is damaged: %w", err)
	}
	f.inferRoles()
	return f.Snapshot, nil
}

// complete puts back the names that Encode left out, and checks what users of
// a Reading rely on.
func (s *Snapshot) complete() error {
	if s.Readings == nil {
		return errors.New(`"readings" is missing`)
	}
	registrations := map[uint64]bool{}
	for i := range s.Readings {
		r := &s.Readings[i]
		if registrations[r.Device.Registration] {
			return fmt.Errorf("reading %d has the registration of an earlier one", i+1)
		}
		registrations[r.Device.Registration] = true
		if r.Device.Name == "" || len(r.Results) == 0 {
			return fmt.Errorf("reading %d has no device name or no results", i+1)
		}
		lists := []*counters.Values{&r.Resources}
		for j := range r.Ports {
			p := &r.Ports[j]
			if len(p.Hardware.Dumps) < len(p.Hardware.Samples) {
				return fmt.Errorf("%s/%d has a sample without a dump", r.Device.Name, p.Number)
			}
			for _, v := range hardwareValues(&p.Hardware) {
				if v.Names == nil && len(v.Numbers) > 0 {
					v.Names = p.Hardware.Layout.Names
				}
				lists = append(lists, v)
			}
			lists = append(lists, &p.Files)
			for k := range p.Netdevs {
				lists = append(lists, &p.Netdevs[k].Values)
			}
		}
		for _, v := range lists {
			if len(v.Names) != len(v.Numbers) {
				return fmt.Errorf("%s has %d values for %d names", r.Device.Name, len(v.Numbers), len(v.Names))
			}
		}
	}
	return nil
}
