package counters

import (
	"cmp"
	"slices"

	"github.com/rdmastatd/rdmastatd/counters/role"
	"github.com/rdmastatd/rdmastatd/internal/schedule"
	"github.com/rdmastatd/rdmastatd/internal/sysfs"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// adapterFiles are the files of a device's card.
type adapterFiles struct {
	pcie    *sysfs.PCIe
	sensors []*sysfs.Sensor
	retry   schedule.Backoff
}

func (f *adapterFiles) close() {
	if f.pcie != nil {
		f.pcie.Close()
	}
	for _, s := range f.sensors {
		s.Close()
	}
	*f = adapterFiles{}
}

// readAdapter is the adapter collector.
func (r *Reader) readAdapter(client *rdmanl.Client, reading *Reading) error {
	fs, files, adapter := r.host.kernel.Sysfs, &r.adapter, &reading.Adapter
	if files.pcie == nil {
		files.pcie, files.sensors = fs.PCIe(r.name, r.host.options.KeepOpen), fs.Sensors(r.name, r.host.options.KeepOpen)
	}
	if r.identity.Role != Virtual {
		for _, link := range files.pcie.Links() {
			adapter.PCIe = append(adapter.PCIe, PCIeLink(link))
		}
	}
	for _, severity := range []string{"correctable", "nonfatal", "fatal"} {
		if count, ok := files.pcie.Errors(severity); ok {
			adapter.PCIeErrors = Values{append(adapter.PCIeErrors.Names, severity), append(adapter.PCIeErrors.Numbers, count)}
		}
	}
	for i, p := range r.ports {
		if port := &reading.Ports[i]; port.Role == role.Uplink {
			if netdev := p.findNetdevs(client, port, reading.Time).name; netdev != "" {
				mtu, _ := fs.NetdevFile(netdev, "mtu").Uint() // it has just gone
				port.MTU = uint32(mtu)
			}
		}
	}
	var err error
	adapter.Reporters, err = r.host.readHealth(r.identity.Address)
	return cmp.Or(err, r.readSensors(reading))
}

func (r *Reader) readSensors(reading *Reading) error {
	if len(r.adapter.sensors) == 0 {
		return nil
	}
	if !slices.ContainsFunc(reading.Ports, func(p Port) bool { return p.answered() }) {
		return errNotAnswering
	}
	return r.callers.sensors.Do(func() error {
		return r.adapter.retry.Try(schedule.RetrySoon, reading.Time, func() error {
			for _, s := range r.adapter.sensors {
				celsius, critical, err := s.Read(reading.Time)
				if err != nil {
					return err
				}
				reading.Adapter.Sensors = append(reading.Adapter.Sensors, Sensor{s.Label, celsius, critical})
			}
			return nil
		})
	})
}
