package main

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/config"
	"github.com/rdmastatd/rdmastatd/internal/sysfs"
	"github.com/rdmastatd/rdmastatd/internal/text"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

var errNoMLX5 = errors.New("no mlx5 device is selected")

const ucxWarning = "warning: this can break jobs that use UCX 1.14 or later, as most MPI jobs do; " +
	"see owners.md in the manual, and undo it with: rdmastatd qp-counters off"

// byThread is the mask that "on" sets.
const byThread = rdmanl.ByType | rdmanl.ByPID

func runQPCounters(c *config.Config) error {
	selected, err := counters.NewHost(c.Read.Options()).Devices()
	if err != nil {
		return err
	} else if len(selected) == 0 {
		return errNoMLX5 // without dialling, which would load ib_core
	}
	client := rdmanl.New(rdmanl.DialKernel)
	defer func() { _ = client.Close() }()
	devices, err := client.Devices()
	if err != nil {
		return err
	}

	if c.Action == config.TurnOn {
		tell(ucxWarning)
	}
	ports, failures := 0, 0
	for _, d := range devices {
		name := text.Escape(d.Name)
		if !slices.ContainsFunc(selected, func(s counters.Device) bool { return s.Name == name }) ||
			!(counters.Device{Driver: sysfs.Host.Driver(d.Name)}).IsMLX5() {
			continue
		}
		for port := range d.LastPort {
			ports++
			outcome, err := actOnPort(client, rdmanl.PortID{Device: d.Index, Port: port + 1}, c.Action)
			switch {
			case errors.Is(err, unix.EPERM):
				return errors.New("setting the counter mode needs CAP_NET_ADMIN in the host's user namespace; run it as root (EPERM)")
			case err != nil:
				failures++
				tell(fmt.Sprintf("%s/%d: %v", name, port+1, err))
			default:
				fmt.Printf("%s/%d: %s\n", name, port+1, outcome)
			}
		}
	}
	if ports == 0 {
		return errNoMLX5
	} else if failures > 0 {
		return fmt.Errorf("%d of %s failed", failures, text.Count(ports, "port"))
	}
	return nil
}

// actOnPort returns the line to print for a port.
func actOnPort(client *rdmanl.Client, port rdmanl.PortID, action config.Action) (string, error) {
	mode, err := confirmedMode(client, port)
	switch {
	case err != nil:
		return "", err
	case action == config.ShowStatus:
		return describeMode(mode), nil
	case action == config.TurnOff:
		return setMode(client, port, mode, 0)
	// Any request would either drop the binding of optional counters or ask for it.
	// We never ask, because that binding is costly and can crash the kernel.
	case mode.BindsOptional && mode.Mask == byThread:
		return "already on, with optional counters; unchanged", nil
	case mode.BindsOptional:
		return "", fmt.Errorf("left as it is, because it binds optional counters by %v; to give that up, run qp-counters off first", mode.Mask)
	}
	return setMode(client, port, mode, byThread)
}

// confirmedMode asks until two answers in a row agree, since one can be that of
// a port that another process asked about.
func confirmedMode(client *rdmanl.Client, port rdmanl.PortID) (rdmanl.Mode, error) {
	var last rdmanl.Mode
	for i := range 10 {
		mode, err := client.CounterMode(port)
		if err != nil || i > 0 && mode == last {
			return mode, err
		}
		last = mode
	}
	return rdmanl.Mode{}, errors.New("the counter mode keeps changing")
}

func describeMode(mode rdmanl.Mode) string {
	switch mode.Binding {
	case rdmanl.BindNone:
		return "off"
	case rdmanl.BindManual:
		return "off: manual mode, in which only the queue pairs that are already bound have counters"
	}
	details := "auto mode by " + mode.Mask.String()
	if mode.BindsOptional {
		details += ", with optional counters"
	}
	return "on: " + details
}

// setMode sets a port's auto mode, and says what that changed.
func setMode(client *rdmanl.Client, port rdmanl.PortID, before rdmanl.Mode, mask rdmanl.Mask) (outcome string, _ error) {
	// Set even if it looks right, since only this finds a port without counters.
	switch err := client.SetAutoMode(port, mask); {
	case errors.Is(err, unix.EOPNOTSUPP):
		return "has no hardware counters; skipped", nil
	case errors.Is(err, unix.EBUSY):
		return "", errors.New("busy: queue pairs are bound to counters in another mode; try again when their jobs have ended (EBUSY)")
	case errors.Is(err, unix.EINVAL) && before.Mask == mask: // a repeat, before Linux 5.12
	case errors.Is(err, unix.EINVAL) && before.Binding != rdmanl.BindNone:
		return "", errors.New("busy: this kernel sets a mode only on a port that has none; run qp-counters off, and try again when the port's jobs have ended (EINVAL)")
	case errors.Is(err, unix.EINVAL):
		return "", fmt.Errorf("%w; binding by PID needs Linux 5.9", err)
	case err != nil:
		return "", err
	}

	switch {
	case before.Mask == mask && mask == 0:
		return "already off; unchanged", nil
	case before.Mask == mask:
		return "already on; unchanged", nil
	case mask == 0:
		return "turned off; queue pairs that are bound keep their counters until they end", nil
	}
	return "turned on: auto mode by type and pid, for queue pairs made from now on", nil
}
