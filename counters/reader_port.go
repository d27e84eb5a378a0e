package counters

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"github.com/rdmastatd/rdmastatd/counters/role"
	"github.com/rdmastatd/rdmastatd/internal/layout"
	"github.com/rdmastatd/rdmastatd/internal/schedule"
	"github.com/rdmastatd/rdmastatd/internal/sysfs"
	"github.com/rdmastatd/rdmastatd/internal/text"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

var errNotAnswering = errors.New("skipped, because the device is not answering")

// A portReader reads one port.
type portReader struct {
	reader *Reader
	id     rdmanl.PortID
	role   role.Role
	// function is set for an uplink in switchdev mode; see [Port.Function].
	function string
	// ownsCounters is false for a port whose counters/ would repeat another's.
	ownsCounters bool

	files      *sysfs.PortFiles
	hardware   hardwareReader
	interfaces []*interfaceReader
	// linkRetry belongs to the RTNL queue if the link is read there.
	linkRetry schedule.Backoff
	// attached is the last state, for its interface.
	attached rdmanl.Port
	speed    atomic.Pointer[speedAnswer]

	thisRead
}

// thisRead is what the collectors of one read of a port tell each other.
type thisRead struct {
	// commandTime is about how long the firmware last took for a command, and
	// timedOut says that its last query of counters timed out.
	commandTime time.Duration
	timedOut    bool
	netdevs     *netdevs
	speedQuery  *speedQuery
}

func isTimeout(err error) bool {
	_, timedOut := errors.AsType[*schedule.TimeoutError](err)
	return timedOut
}

func newPortReader(r *Reader, number uint32, portRole role.Role) *portReader {
	p := &portReader{reader: r, id: rdmanl.PortID{Device: r.index, Port: number}, role: portRole, ownsCounters: portRole != role.Plane}
	resumed := r.resumed[number]
	p.hardware = hardwareReader{port: p, expected: resumed.ids, previous: map[string]uint64{}}
	maps.Copy(p.hardware.previous, resumed.sums)
	p.hardware.guard = layout.Guard{Port: p.id, IsMLX5: r.identity.IsMLX5(), Mismatched: resumed.mismatched,
		Proven: r.host.kernel.Release.AtLeast(5, 6, 0)}
	p.openFiles()
	return p
}

func (p *portReader) openFiles() {
	host := p.reader.host
	p.files = host.kernel.Sysfs.Port(p.reader.name, p.id.Port, host.options.KeepOpen).Files()
}

// begin starts a read of the port.
func (p *portReader) begin() Port {
	p.thisRead = thisRead{}
	return Port{Number: p.id.Port, Role: p.role, Function: p.function, Hidden: p.reader.hidden}
}

func (p *portReader) describe(err error) error { return describePort(p.id.Port, err) }

func describePort(number uint32, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("port %d: %w", number, err)
}

// readHardware is the hw collector.
func (p *portReader) readHardware(client *rdmanl.Client, port *Port, now time.Time, scope Scope) error {
	r, h := p.reader, &port.Hardware
	switch {
	case p.role == role.Plane:
		return nil
	case r.switchdev == nil || p.role == role.Representor:
		return p.hardware.read(client, h, now, scope)
	case !p.ownsCounters || scope == DynamicOnly:
		return nil
	}
	if err := r.withholdDeviceCounters(); err != nil {
		h.Withheld = err.Error()
		return err
	}
	err := r.callers.hardware.Do(func() error {
		return p.hardware.retry.Try(schedule.RetrySoon, now, func() error { return r.readDeviceCounters(h) })
	})
	if p.timedOut = isTimeout(err); err != nil {
		h.Error = text.Printable(err.Error())
	}
	return err
}

// read is the port collector, but for a link that takes the RTNL lock.
func (p *portReader) read(client *rdmanl.Client, port *Port, now time.Time) (err error) {
	options := p.reader.host.options
	if p.hasOnlyLayouts() {
		return nil
	}
	if options.Link && !p.linkTakesRTNL() && p.role != role.Representor {
		err = p.readLink(client, port, now)
	}
	if !options.Files || !p.ownsCounters {
		return err
	}
	if err != nil && len(port.Hardware.Samples) == 0 || !port.answered() {
		// Each file would be refused, and then be slow to come back.
		return cmp.Or(err, errNotAnswering)
	}
	return cmp.Or(err, p.readFiles(port, now))
}

func (p *portReader) hasOnlyLayouts() bool {
	return p.reader.host.options.UplinksOnly && p.role != role.Uplink
}

// answered reports whether the firmware has just answered for this port, or has
// not been asked.
func (p *Port) answered() bool { return p.Hardware.Error == "" || p.Link != nil }

func (p *portReader) readFiles(port *Port, now time.Time) error {
	var files sysfs.Counters
	err := p.reader.callers.files.Do(func() (err error) {
		files, err = p.files.ReadCounters(now, p.wantedFiles())
		return err
	})
	if err != nil || files.CommandTime > 0 {
		p.commandTime, p.timedOut = files.CommandTime, isTimeout(err)
	}
	port.Files, port.Refused = Values{Names: files.Names, Numbers: files.Values}, files.Refused
	return cmp.Or(err, files.Err)
}
