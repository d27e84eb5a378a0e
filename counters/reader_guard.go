package counters

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/text"
	"github.com/rdmastatd/rdmastatd/rdmanl"
	"github.com/rdmastatd/rdmastatd/validate"
)

const (
	hardwareDir = "hw_counters/"
	// sysfsLifespan outlasts the 10 ms, rounded up to clock ticks, for which
	// sysfs repeats the values of any reader's last query.
	sysfsLifespan = 20 * time.Millisecond
)

// A layoutGuard knows a port's layout, and decides whether the kernel can sum
// the port without reading out of bounds.
type layoutGuard struct {
	port    *portReader
	layout  validate.Layout
	enabled []string
	// kernelNames are layout.Names unescaped, and so the names of their files.
	kernelNames []string

	// proven is set once a dynamic counter was valid.
	proven bool
	// mismatched is set from a mismatch until the port cannot have counters.
	mismatched bool
	// unsafe are the names that a mismatched counter lacks or has elsewhere.
	unsafe []string
}

// known reports whether the port has hardware counters and they are listed.
func (g *layoutGuard) known() bool { return len(g.layout.Names)+len(g.layout.Optional) > 0 }

// readNames lists the default counter's names without reading a value.
func (g *layoutGuard) readNames(client *rdmanl.Client) error {
	if g.layout.Unordered {
		return nil // a kernel that old has no optional names, so none change
	}
	names, err := client.CounterNames(g.port.id)
	unordered := errors.Is(err, unix.EINVAL) && !g.known()
	if unordered {
		names.Fixed, err = g.namesWithoutStatus(client)
	}
	if err != nil {
		return err
	}
	g.kernelNames, g.enabled = names.Fixed, text.EscapeNames(names.Enabled)
	g.layout = validate.Layout{Names: text.EscapeNames(names.Fixed), Optional: text.EscapeNames(names.Optional)}
	g.layout.Unordered = unordered && g.known()
	return nil
}

// noteEnabled finds the optional names among those of a port read.
func (g *layoutGuard) noteEnabled(names []string) {
	g.enabled = nil
	for _, name := range g.layout.Optional {
		if len(names) > len(g.layout.Names) && slices.Contains(names, name) {
			g.enabled = append(g.enabled, name)
		}
	}
}

// namesWithoutStatus serves kernels before 5.16, and ports with no counters,
// which are refused in the same way.
func (g *layoutGuard) namesWithoutStatus(client *rdmanl.Client) ([]string, error) {
	names, err := g.port.files.Dir.Names(hardwareDir)
	if err != nil {
		return nil, err
	}
	if len(names) > 0 {
		names = slices.DeleteFunc(names, catalog.IsSetting)
		catalog.SortByPart(names)
		return names, nil
	}

	// Outside the device's network namespace sysfs has no such directory.
	dump, err := client.DynamicCounters(g.port.id)
	if err != nil {
		return nil, err
	}
	mode, err := client.CounterMode(g.port.id)
	if err != nil {
		return nil, err
	}
	if idle, err := g.isIdle(client, len(dump.Counters)+len(dump.Unreadable) == 0, mode); err != nil {
		return nil, err
	} else if !idle {
		return nil, errors.New("cannot list the counters safely: this kernel needs sysfs from the device's network namespace while queue pairs are being bound")
	}
	counters, err := client.PortCounters(g.port.id)
	if errors.Is(err, unix.EINVAL) {
		return nil, nil
	}
	return counters.Names, err
}

// isIdle reports whether the port has no dynamic counter and will get none. It
// asks for the mode again, because one answer can be another port's.
func (g *layoutGuard) isIdle(client *rdmanl.Client, emptyDump bool, mode rdmanl.Mode) (bool, error) {
	if !emptyDump || mode.Binding != rdmanl.BindNone {
		return false, nil
	}
	mode, err := client.CounterMode(g.port.id)
	return err == nil && mode.Binding == rdmanl.BindNone, err
}

// check compares each counter of a dump with the layout.
func (g *layoutGuard) check(dump Dump) {
	device := g.port.reader.identity
	if !device.IsMLX5() || len(dump.Counters) == 0 {
		return
	}
	findings := dump.findings(device.Name, g.port.id.Port, g.layout)
	g.proven = g.proven || len(findings) < len(dump.Counters)
	g.mismatched = g.mismatched || len(findings) > 0
	for _, c := range dump.Counters {
		if !slices.ContainsFunc(findings, func(f validate.Finding) bool { return f.CounterID == c.ID }) {
			continue
		}
		// The kernel sums by position, so a name is safe only in its own place.
		for i, name := range g.layout.Names {
			position := slices.Index(c.Names, name)
			if (position < 0 || position != i && !g.layout.Unordered) && !slices.Contains(g.unsafe, name) {
				g.unsafe = append(g.unsafe, name)
			}
		}
	}
}

// checkSample looks for the garbage of an overrun, which is the only sign of a
// short counter that is too big to be sent. No count of events gets so high.
func (g *layoutGuard) checkSample(sample Values, dump Dump) {
	if len(dump.Unreadable) > 0 && slices.ContainsFunc(sample.Numbers, func(n uint64) bool { return n > math.MaxInt64 }) {
		g.mismatched = true
	}
}

// choosePath decides how to read the port after a checked dump.
func (g *layoutGuard) choosePath(client *rdmanl.Client, dump Dump, mode rdmanl.Mode) (Path, error) {
	// On a kernel that may have the bug, a short counter can be hidden by a PID
	// namespace, be too big to send, or be about to appear.
	unproven := g.layout.Unordered && !g.proven && g.port.reader.identity.IsMLX5()
	if !g.mismatched && !unproven {
		return PortRead, nil
	}
	switch idle, err := g.isIdle(client, dump.empty(), mode); {
	case err != nil:
		return "", err
	case idle:
		g.mismatched, g.unsafe = false, nil
		return PortRead, nil
	case g.mismatched:
		return SafeAfterMismatch, nil
	}
	return SafeUntilProven, nil
}

// readSafely reads the q names from their files. Each is the same sum as in a
// port read, at an index that every dynamic counter has.
func (g *layoutGuard) readSafely() (Values, error) {
	time.Sleep(sysfsLifespan)
	var sample Values
	for i, name := range g.layout.Names[:catalog.SplitOf(g.layout.Names).Q] {
		if slices.Contains(g.unsafe, name) {
			continue
		}
		file := g.port.files.Dir.File(hardwareDir + g.kernelNames[i])
		value, err := file.Uint()
		file.Close()
		if err != nil {
			return Values{}, fmt.Errorf("safe path: %w", err)
		}
		sample.add(name, value)
	}
	return sample, nil
}
