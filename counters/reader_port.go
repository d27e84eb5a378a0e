package counters

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/backoff"
	"github.com/rdmastatd/rdmastatd/internal/sysfs"
	"github.com/rdmastatd/rdmastatd/internal/text"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

const countersDir = "counters/"

var errNotAnswering = errors.New("skipped, because the device is not answering")

// A portReader reads one port.
type portReader struct {
	reader   *Reader
	id       rdmanl.PortID
	files    portFiles
	hardware hardwareReader
	// linkRetry and netdevs belong to the RTNL lane where they are used in it.
	linkRetry backoff.State
	netdevs   map[string]*netdevState
}

func newPortReader(r *Reader, number uint32) *portReader {
	p := &portReader{reader: r, id: rdmanl.PortID{Device: r.index, Port: number}}
	resumed := r.resumed[number]
	p.hardware = hardwareReader{port: p, expected: resumed.ids, guard: layoutGuard{port: p, mismatched: resumed.mismatched}}
	if len(resumed.ids) > 0 {
		p.hardware.wary = 1
	}
	return p
}

// portFiles are a port's files, under one name of its device.
type portFiles struct {
	dir          sysfs.Port
	layer        string
	rate, netdev *sysfs.File
	// counters are listed at first use, and names are their escaped names.
	counters []counterFile
	names    []string
	listed   bool
}

type counterFile struct {
	*sysfs.File
	retry backoff.State
}

func newPortFiles(dir sysfs.Port) portFiles {
	return portFiles{dir: dir, rate: dir.File("rate"), netdev: dir.File("gid_attrs/ndevs/0")}
}

func (f *portFiles) close() {
	if f.rate == nil {
		return
	}
	f.rate.Close()
	f.netdev.Close()
	for _, c := range f.counters {
		c.Close()
	}
}

func (f *portFiles) linkLayer() string {
	if f.layer == "" {
		file := f.dir.File("link_layer")
		layer, _ := file.Text() // a missing attribute costs only its label
		file.Close()
		f.layer = text.Escape(layer)
	}
	return f.layer
}

// netdevName returns the interface of the port's first GID. That is the bond,
// where netlink names one of its members.
func (f *portFiles) netdevName() string {
	if f.linkLayer() != Ethernet {
		return ""
	}
	name, _ := f.netdev.Text() // refused while the port has no GID
	return name
}

func (p *portReader) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("port %d: %w", p.id.Port, err)
}

// linkTakesRTNL reports whether the driver may ask the port's interface for
// its state, as rxe and most Ethernet drivers but mlx5 do.
func (p *portReader) linkTakesRTNL() bool {
	return !p.reader.identity.IsMLX5() && p.files.linkLayer() == Ethernet
}

// read is the port collector, but for a link that takes the RTNL lock.
func (p *portReader) read(client *rdmanl.Client, port *Port, now time.Time) (err error) {
	options := p.reader.host.options
	if options.Link && !p.linkTakesRTNL() {
		port.Link, err = p.readLink(client, p.files.rate, p.files.linkLayer(), p.files.netdevName(), now)
	}
	if !options.Files {
		return err
	}
	if !port.answered() {
		// Each file would be refused, and then be slow to come back.
		return cmp.Or(err, errNotAnswering)
	}
	return cmp.Or(err, p.readFiles(port, now))
}

// answered reports whether the firmware has just answered for this port.
func (p *Port) answered() bool { return p.Hardware.Error == "" || p.Link != nil }

func (p *portReader) readLink(client *rdmanl.Client, rate *sysfs.File, layer, netdev string, now time.Time) (*Link, error) {
	var state rdmanl.Port
	err := p.linkRetry.Try(portRetry, now, func() (err error) {
		state, err = client.Port(p.id)
		return err
	})
	if err != nil {
		return nil, err
	}
	if layer == Ethernet {
		netdev = cmp.Or(netdev, state.Netdev)
	}
	link := &Link{Layer: layer, State: state.State, PhysicalState: state.PhysicalState, Netdev: text.Escape(netdev)}
	if speed, err := rate.Text(); err == nil { // refused for an empty cage
		link.Speed, link.BytesPerSecond = sysfs.ParseRate(text.Escape(speed))
	}
	if host := p.reader.host; host.options.Carrier && netdev != "" {
		if downs, err := host.kernel.Sysfs.NetdevFile(netdev, catalog.CarrierDown).Uint(); err == nil {
			link.CarrierDowns = new(uint32(downs))
		}
	}
	return link, nil
}

func (p *portReader) readFiles(port *Port, now time.Time) (first error) {
	f := &p.files
	if !f.listed {
		names, err := f.dir.Names(countersDir)
		if err != nil {
			return err
		}
		f.names, f.listed = p.reader.names.escape(names), true
		for _, name := range names {
			f.counters = append(f.counters, counterFile{File: f.dir.File(countersDir + name)})
		}
	}

	port.Files = Values{Names: f.names, Numbers: slices.Grow(Numbers(nil), len(f.names))}
	var missing []string
	for i := range f.counters {
		file := &f.counters[i]
		var value uint64
		err := file.retry.Try(fileRetry, now, func() (err error) {
			value, err = file.Uint()
			return err
		})
		if err == nil {
			port.Files.Numbers = append(port.Files.Numbers, value)
			continue
		}
		missing = append(missing, f.names[i])
		if !errors.Is(err, sysfs.ErrNotNumber) && !errors.Is(err, fs.ErrNotExist) {
			port.Refused = append(port.Refused, f.names[i])
			first = cmp.Or(first, err)
		}
	}
	if missing != nil {
		port.Files.Names = slices.DeleteFunc(slices.Clone(f.names), func(name string) bool { return slices.Contains(missing, name) })
	}
	return first
}
