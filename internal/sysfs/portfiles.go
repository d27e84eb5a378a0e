package sysfs

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/schedule"
	"github.com/rdmastatd/rdmastatd/internal/text"
)

// CountersDir holds a port's standard counters. Each read of one is a firmware
// command.
const CountersDir = "counters/"

// PortFiles are the files that are read again and again from one port. They are
// not safe for concurrent use.
type PortFiles struct {
	Dir Port
	// Rate is the rate file, which asks the firmware for the port's state.
	Rate *File

	layer  string
	netdev *File
	// counters are listed at first use, and names are their escaped names.
	counters []counterFile
	names    []string
	listed   bool
}

type counterFile struct {
	*File
	retry schedule.Backoff
}

// Files returns a port's files. It opens none yet.
func (p Port) Files() *PortFiles {
	return &PortFiles{Dir: p, Rate: p.File("rate"), netdev: p.File("gid_attrs/ndevs/0")}
}

// Close closes the files that are kept open.
func (f *PortFiles) Close() {
	f.Rate.Close()
	f.netdev.Close()
	for _, c := range f.counters {
		c.Close()
	}
}

// LinkLayer returns "InfiniBand" or "Ethernet", or "" if the kernel does not say.
func (f *PortFiles) LinkLayer() string {
	if f.layer == "" {
		f.layer = text.Escape(attribute(f.Dir.dir + "link_layer"))
	}
	return f.layer
}

// Netdev returns the interface of an Ethernet port's first GID, even if that
// is in another network namespace.
func (f *PortFiles) Netdev() string {
	if f.LinkLayer() != "Ethernet" {
		return ""
	}
	name, _ := f.netdev.Text() // refused while the port has no GID
	return name
}

// Counters are the result of one pass over a port's counters/ directory.
type Counters struct {
	// Names are escaped. They are shared and must not be modified.
	Names  []string
	Values []uint64
	// Refused names the files that gave no value, and Err is the first one's error.
	Refused []string
	Err     error
	// CommandTime is the time that the quicker of the last two reads took, or 0
	// if none was made.
	CommandTime time.Duration
}

// IsRefusal reports whether the error of a counter's file is the firmware's, and
// does not just say that the port has no such counter.
func IsRefusal(err error) bool {
	return err != nil && !errors.Is(err, ErrNotNumber) && !errors.Is(err, fs.ErrNotExist)
}

// ReadCounters reads the files in counters/, but for those that were lately refused.
// It gives up with an error if one times out, since the next might too. With only,
// which must be the same in every call, it leaves out the others.
func (f *PortFiles) ReadCounters(now time.Time, only []string) (Counters, error) {
	if !f.listed {
		names, err := f.Dir.Names(CountersDir)
		if err != nil {
			return Counters{Err: err}, nil
		}
		names = slices.DeleteFunc(names, func(name string) bool { return only != nil && !slices.Contains(only, name) })
		f.names, f.listed = text.EscapeNames(names), true
		for _, name := range names {
			f.counters = append(f.counters, counterFile{File: f.Dir.File(CountersDir + name)})
		}
	}

	c := Counters{Names: f.names, Values: slices.Grow([]uint64(nil), len(f.names))}
	var missing []string
	var took, tookBefore time.Duration
	began := time.Now()
	for i := range f.counters {
		file := &f.counters[i]
		var value uint64
		err := file.retry.Try(schedule.RetryRarely, now, func() (err error) {
			value, err = file.Uint()
			ended := time.Now()
			tookBefore, took, began = took, ended.Sub(began), ended
			return err
		})
		if err == nil {
			c.Values = append(c.Values, value)
			continue
		}
		if took > schedule.TimedOutAfter {
			file.retry = schedule.Backoff{} // the caller backs off instead
			return Counters{}, err
		}
		if missing = append(missing, f.names[i]); IsRefusal(err) {
			c.Refused, c.Err = append(c.Refused, f.names[i]), cmp.Or(c.Err, err)
		}
	}
	if missing != nil {
		c.Names = slices.DeleteFunc(slices.Clone(f.names), func(name string) bool { return slices.Contains(missing, name) })
	}
	c.CommandTime = min(took, cmp.Or(tookBefore, took))
	return c, nil
}
