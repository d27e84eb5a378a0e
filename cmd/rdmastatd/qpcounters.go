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

func setQPCounters(c *config.Config) error {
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

	var mask rdmanl.Mask
	if c.QPCountersOn {
		mask = rdmanl.ByType | rdmanl.ByPID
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
			outcome, err := setMode(client, rdmanl.PortID{Device: d.Index, Port: port + 1}, mask)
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
		return fmt.Errorf("%d of %s not changed", failures, text.Count(ports, "port"))
	}
	return nil
}

// setMode sets a port's auto mode, and says what that changed.
func setMode(client *rdmanl.Client, port rdmanl.PortID, mask rdmanl.Mask) (outcome string, _ error) {
	before, err := client.CounterMode(port)
	if err != nil {
		return "", err
	}
	// Set even if it looks right, since that answer can be another port's.
	switch err := client.SetAutoMode(port, mask); {
	case errors.Is(err, unix.EOPNOTSUPP):
		return "has no hardware counters; skipped", nil
	case errors.Is(err, unix.EBUSY):
		return "", errors.New("busy: queue pairs are bound to counters in another mode; try again when their jobs have ended (EBUSY)")
	case errors.Is(err, unix.EINVAL) && before.Mask == mask: // a repeat, before Linux 5.12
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
