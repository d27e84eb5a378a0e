// Package snapshot is the file form of a host's Readings.
package snapshot

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rdmastatd/rdmastatd/counters"
)

const (
	format = "rdmastatd-snapshot"
	// Version is the format that this release writes, and the newest that it reads.
	Version = 1
	// MaxSize is the largest file that is read.
	MaxSize = 64 << 20
)

var errTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", MaxSize>>20)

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

// Load reads a snapshot file, in UTF-8 or, with a byte order mark, UTF-16. Its
// errors are [*fs.PathError].
func Load(path string) (Snapshot, error) {
	f, err := os.Open(path)
	if err != nil {
		return Snapshot{}, err
	}
	defer func() { _ = f.Close() }()
	s, err := read(f)
	if err != nil {
		return Snapshot{}, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return s, nil
}

func read(f *os.File) (Snapshot, error) {
	if info, err := f.Stat(); err == nil && info.Size() > MaxSize {
		return Snapshot{}, errTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	if err != nil {
		return Snapshot{}, err
	}
	if len(data) > MaxSize {
		return Snapshot{}, errTooLarge
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return Snapshot{}, err
	}
	return Decode(data)
}

// Decode parses a snapshot and checks that it is whole.
func Decode(data []byte) (Snapshot, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return Snapshot{}, errors.New("it is empty")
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
	case err == nil:
		err = f.complete()
	}
	if err != nil {
		return Snapshot{}, fmt.Errorf("it is damaged: %w", err)
	}
	return f.Snapshot, nil
}

// complete puts back the names that Encode left out, and checks what users of
// a Reading rely on.
func (s *Snapshot) complete() error {
	if s.Readings == nil {
		return errors.New(`"readings" is missing`)
	}
	for i := range s.Readings {
		r := &s.Readings[i]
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
