// Package layout keeps the kernel from reading out of bounds.
//
// The kernel adds up a port's counters by position, inside the port read and with
// no bounds check. If a dynamic counter is shorter than the default one, that
// read runs past its end. A [Guard] knows a port's layout, decides whether the
// port can be read, and otherwise reads the names that every counter has.
package layout

import (
	"errors"
	"math"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/sysfs"
	"github.com/rdmastatd/rdmastatd/internal/text"
	"github.com/rdmastatd/rdmastatd/rdmanl"
	"github.com/rdmastatd/rdmastatd/validate"
)

const hardwareDir = "hw_counters/"

// A Guard watches over one port. It is not safe for concurrent use.
type Guard struct {
	Port rdmanl.PortID
	// IsMLX5 is false for other drivers, whose layouts may differ by design.
	IsMLX5 bool
	// Mismatched is set from a mismatch until the port cannot have counters.
	Mismatched bool
	// Proven says that the kernel makes no short counters: its version has the fix,
	// or a dynamic counter was valid.
	Proven bool

	// Layout is the default counter's, and Enabled the optional names that are on.
	Layout  validate.Layout
	Enabled []string

	// kernelNames are Layout.Names unescaped, and so the names of their files.
	kernelNames []string
	// unsafe are the names that a mismatched counter lacks or has elsewhere.
	unsafe []string
}

// Known reports whether the port has hardware counters and they are listed.
func (g *Guard) Known() bool { return len(g.Layout.Names)+len(g.Layout.Optional) > 0 }

// ReadNames lists the default counter's names without reading a value.
func (g *Guard) ReadNames(client *rdmanl.Client, dir sysfs.Port) error {
	if g.Layout.Unordered {
		return nil // a kernel that old has no optional names, so none change
	}
	names, err := client.CounterNames(g.Port)
	unordered := errors.Is(err, unix.EINVAL) && !g.Known()
	if unordered {
		names.Fixed, err = g.namesWithoutStatus(client, dir)
	}
	if err != nil {
		return err
	}
	g.kernelNames, g.Enabled = names.Fixed, text.EscapeNames(names.Enabled)
	g.Layout = validate.Layout{Names: text.EscapeNames(names.Fixed), Optional: text.EscapeNames(names.Optional)}
	g.Layout.Unordered = unordered && g.Known()
	return nil
}

// NoteEnabled finds the optional names among those of a port read.
func (g *Guard) NoteEnabled(names []string) {
	g.Enabled = nil
	for _, name := range g.Layout.Optional {
		if len(names) > len(g.Layout.Names) && slices.Contains(names, name) {
			g.Enabled = append(g.Enabled, name)
		}
	}
}

// namesWithoutStatus serves kernels before 5.16, and ports with no counters,
// which are refused in the same way.
func (g *Guard) namesWithoutStatus(client *rdmanl.Client, dir sysfs.Port) ([]string, error) {
	names, err := dir.Names(hardwareDir)
	if err != nil {
		return nil, err
	}
	if len(names) > 0 {
		names = slices.DeleteFunc(names, catalog.IsSetting)
		catalog.SortByPart(names)
		return names, nil
	}

	// Outside the device's network namespace sysfs has no such directory.
	dump, err := client.DynamicCounters(g.Port)
	if err != nil {
		return nil, err
	}
	mode, err := client.CounterMode(g.Port)
	if err != nil {
		return nil, err
	}
	if idle, err := g.isIdle(client, len(dump.Counters)+len(dump.Unreadable) == 0, mode); err != nil {
		return nil, err
	} else if !idle {
		return nil, errors.New("cannot list the counters safely: this kernel needs sysfs from the device's network namespace while queue pairs are being bound")
	}
	counters, err := client.PortCounters(g.Port)
	if errors.Is(err, unix.EINVAL) {
		return nil, nil
	}
	return counters.Names, err
}

// isIdle reports whether the port has no dynamic counter and will get none. It
// asks for the mode again, because one answer can be another port's.
func (g *Guard) isIdle(client *rdmanl.Client, emptyDump bool, mode rdmanl.Mode) (bool, error) {
	if !emptyDump || mode.Binding != rdmanl.BindNone {
		return false, nil
	}
	mode, err := client.CounterMode(g.Port)
	return err == nil && mode.Binding == rdmanl.BindNone, err
}

// NoteCounters takes the outcome of comparing a dump with the layout.
func (g *Guard) NoteCounters(valid int, mismatched []validate.Counter) {
	g.Proven = g.Proven || valid > 0
	g.Mismatched = g.Mismatched || len(mismatched) > 0
	for _, c := range mismatched {
		// The kernel sums by position, so a name is safe only in its own place.
		for i, name := range g.Layout.Names {
			position := slices.Index(c.Names, name)
			if (position < 0 || position != i && !g.Layout.Unordered) && !slices.Contains(g.unsafe, name) {
				g.unsafe = append(g.unsafe, name)
			}
		}
	}
}

// CheckSample looks for the garbage of an overrun, which is the only sign of a
// short counter that is too big to be sent. No count of events gets so high.
func (g *Guard) CheckSample(values []uint64, unreadableCounters int) {
	if unreadableCounters > 0 && slices.ContainsFunc(values, func(n uint64) bool { return n > math.MaxInt64 }) {
		g.Mismatched = true
	}
}

// AllowsPortRead reports whether the kernel can sum the port, after a dump whose
// counters were noted.
func (g *Guard) AllowsPortRead(client *rdmanl.Client, emptyDump bool, mode rdmanl.Mode) (bool, error) {
	// On a kernel that may have the bug, a short counter can be hidden by a PID
	// namespace, be too big to send, or be about to appear.
	unproven := g.Layout.Unordered && !g.Proven && g.IsMLX5
	if !g.Mismatched && !unproven {
		return true, nil
	}
	idle, err := g.isIdle(client, emptyDump, mode)
	if idle {
		g.Mismatched, g.unsafe = false, nil
	}
	return idle, err
}

// ReadSafeNames reads the q names from their files. Each is the same sum as in a
// port read, at an index that every dynamic counter has.
func (g *Guard) ReadSafeNames(dir sysfs.Port) (names []string, values []uint64, _ error) {
	return g.ReadFreshFiles(dir, g.Layout.Names[:catalog.SplitOf(g.Layout.Names).Q])
}

// ReadFreshFiles is ReadFiles after a wait for the kernel's cached values to expire.
func (g *Guard) ReadFreshFiles(dir sysfs.Port, wanted []string) (names []string, values []uint64, _ error) {
	time.Sleep(sysfs.Lifespan)
	return g.ReadFiles(dir, wanted)
}

// ReadFiles reads those of the wanted names that the port has and that are safe. The
// default counter's part of each may be 10 ms old.
func (g *Guard) ReadFiles(dir sysfs.Port, wanted []string) (names []string, values []uint64, _ error) {
	for i, name := range g.Layout.Names {
		if !slices.Contains(wanted, name) || slices.Contains(g.unsafe, name) {
			continue
		}
		file := dir.File(hardwareDir + g.kernelNames[i])
		value, err := file.Uint()
		file.Close()
		if err != nil {
			return nil, nil, err
		}
		names, values = append(names, name), append(values, value)
	}
	return names, values, nil
}
