package counters

import (
	"cmp"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"github.com/rdmastatd/rdmastatd/internal/kernel"
	"github.com/rdmastatd/rdmastatd/internal/schedule"
	"github.com/rdmastatd/rdmastatd/internal/sysfs"
	"github.com/rdmastatd/rdmastatd/internal/text"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

var errGone = errors.New("the device was removed or renamed during the read")

// ParallelReads is how many devices of a Host are read at once, which bounds its
// threads and sockets.
const ParallelReads = 8

// Options say what to read. The zero value reads the hardware counters of
// every device.
type Options struct {
	// Select chooses devices from the listing. The others get no request.
	Select func(Device) bool
	// Link reads each port's state and rate, and Files its counters/ directory.
	// Together they are the port collector.
	Link, Files bool
	// Carrier adds [Link.CarrierDowns].
	Carrier                    bool
	Ethtool, Resources, Owners bool
	// Adapter reads the PCIe link, the temperatures, the firmware's health and the MTU.
	Adapter bool
	// Lean reads only what the exporter's lean profile needs: a few hardware counters
	// and files of counters/, and no representor, plane or unused virtual function.
	// With Owners it reads all the hardware counters.
	Lean bool
	// IPoIB extends Ethtool to an InfiniBand port's interface, which lists the
	// counters of its cable.
	IPoIB bool
	// LayoutsOnly leaves out the values of a port whose many dynamic counters make
	// them costly. Their layouts are still checked.
	LayoutsOnly bool
	// UplinksOnly reads nothing of the other ports but their layouts.
	UplinksOnly bool
	// ConfirmEthtool is for reads that decide a verdict. ethtool's values are always read
	// twice if there are no earlier ones or if one has fallen; with this, also if a count
	// of errors has risen. They are then stored in JournalDir, where the next process
	// finds its earlier values.
	ConfirmEthtool bool
	// JournalDir is where processes tell each other of the firmware calls that are
	// stuck or have timed out, so that none repeats them. Without it, only this
	// Host knows of them.
	JournalDir string
	// Log, if it is set, is told of each timeout.
	Log *slog.Logger
	// KeepOpen keeps sysfs files open, which pays from the second read on.
	KeepOpen bool
}

// Collectors lists the collectors that are on.
func (o Options) Collectors() []Collector {
	on := []Collector{CollectHardware}
	add := func(c Collector, enabled bool) {
		if enabled {
			on = append(on, c)
		}
	}
	add(CollectPort, o.Link || o.Files)
	add(CollectEthtool, o.Ethtool)
	add(CollectResources, o.Resources)
	add(CollectOwners, o.Owners)
	add(CollectAdapter, o.Adapter)
	return on
}

// A Host lists devices and holds what their Readers share. It is safe for
// concurrent use, and has no RDMA socket open between reads.
type Host struct {
	options    Options
	collectors []Collector
	kernel     kernel.Interfaces
	limiter    schedule.Limiter[*rdmanl.Client]
	journal    *schedule.Journal
	rtnl       ethtoolQueue
	functions  functions

	// mu guards listing. Nothing that can hang runs under it.
	mu      sync.Mutex
	listing *listing
}

// A listing is one state of the device directory.
type listing struct {
	entries  []sysfs.Entry
	devices  map[uint64]Device
	selected []Device
	// byAddress has each function's device. A sub-device is younger than its parent.
	byAddress map[string]Device

	// mu guards netlink, which Readers fill in when they first need it.
	mu      sync.Mutex
	netlink []rdmanl.Device
}

// NewHost returns a Host. It reads nothing yet.
func NewHost(options Options) *Host {
	k := kernel.Open()
	return &Host{
		options: options, collectors: options.Collectors(), kernel: k,
		limiter: schedule.NewLimiter(ParallelReads, func() *rdmanl.Client { return rdmanl.New(k.Dial) }),
		journal: schedule.OpenJournal(options.JournalDir, k.Proc.BootID(), cmp.Or(options.Log, slog.New(slog.DiscardHandler))),
		rtnl:    newEthtoolQueue(k), listing: &listing{},
		functions: functions{health: map[string]*healthReader{}, queues: map[string]ethtoolQueue{}},
	}
}

// Close waits until the firmware calls in hand have ended, so that their outcome
// is in the journal, and blocks all later ones. It is for a process that is
// about to exit, and it waits for as long as the firmware does.
func (h *Host) Close() { h.journal.Close() }

// NetnsMode returns "shared", or "exclusive" if a device shows only in the
// network namespace that owns it. It returns "" if the kernel does not say, and
// does not ask while no device is listed: asking would load ib_core. Nor does a
// lean Host ask.
func (h *Host) NetnsMode() string {
	if len(h.currentListing().entries) == 0 || h.options.Lean {
		return ""
	}
	mode, _ := h.kernel.NetnsMode()
	return mode
}

// Devices lists the selected devices in natural order, from sysfs alone. The
// slice must not be modified.
func (h *Host) Devices() ([]Device, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	entries, err := h.kernel.Sysfs.Devices()
	if err != nil {
		return nil, err
	}
	if !slices.Equal(entries, h.listing.entries) {
		h.listing = h.describe(entries)
	}
	return h.listing.selected, nil
}

func (h *Host) describe(entries []sysfs.Entry) *listing {
	l := &listing{entries: entries, devices: map[uint64]Device{}, byAddress: map[string]Device{}}
	settled := true
	for _, e := range entries {
		d, known := h.listing.devices[e.Inode]
		if !known {
			d = h.newDevice(e)
			// If it lost its name meanwhile, its address is unknown, and it
			// could pass a filter that excludes it.
			if inode, err := h.kernel.Sysfs.Inode(e.Name); err != nil || inode != e.Inode {
				settled = false
				continue
			}
		}
		d.Name = text.Escape(e.Name)
		l.devices[e.Inode] = d
		if other, shared := l.byAddress[d.Address]; !shared || d.Registration < other.Registration {
			l.byAddress[d.Address] = d
		}
	}
	if !settled {
		l.entries = append(l.entries, sysfs.Entry{}) // differs from any next listing
	}
	for _, d := range l.devices {
		if d.ParentAddress != "" {
			d.Parent = l.byAddress[d.ParentAddress].Name
		}
		if h.options.Select == nil || h.options.Select(d) {
			l.selected = append(l.selected, d)
		}
	}
	slices.SortFunc(l.selected, func(a, b Device) int {
		return cmp.Or(cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	return l
}

func (h *Host) newDevice(e sysfs.Entry) Device {
	f := h.kernel.Sysfs.Function(e.Name)
	d := Device{Registration: e.Inode, Address: text.Escape(f.Address), ParentAddress: text.Escape(f.Parent), Role: UnknownRole}
	if f.Virtual {
		d.Role = Virtual
	} else if f.Physical {
		d.Role = Physical
	}
	return d
}

func (h *Host) currentListing() *listing {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.listing
}

// kernelName returns the unescaped name of a registration.
func (l *listing) kernelName(registration uint64) (string, error) {
	for _, e := range l.entries {
		if e.Inode == registration {
			return e.Name, nil
		}
	}
	return "", errGone
}

// netlinkDevice finds a device in a dump that all new Readers share, and dumps
// again if it was skipped.
func (l *listing) netlinkDevice(client *rdmanl.Client, name string) (rdmanl.Device, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var err error
	for dumps := 0; ; dumps++ {
		if i := slices.IndexFunc(l.netlink, func(d rdmanl.Device) bool { return d.Name == name }); i >= 0 {
			return l.netlink[i], nil
		}
		if dumps == 3 {
			return rdmanl.Device{}, cmp.Or(err, errors.New("sysfs lists the device and netlink does not: it is coming or going, or in another network namespace"))
		}
		l.netlink, err = client.Devices()
	}
}
