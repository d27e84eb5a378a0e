package counters

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/layout"
	"github.com/rdmastatd/rdmastatd/internal/schedule"
	"github.com/rdmastatd/rdmastatd/internal/sysfs"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

var errNotAnswering = errors.New("skipped, because the device is not answering")

// A portReader reads one port.
type portReader struct {
	reader   *Reader
	id       rdmanl.PortID
	files    *sysfs.PortFiles
	hardware hardwareReader
	pace     pace
	// linkRetry belongs to the RTNL queue if the link is read there.
	linkRetry  schedule.Backoff
	interfaces []*interfaceReader

	// speedWanted is set while a read needs the interface's speed, and speed holds
	// the last answer.
	speedWanted speedKey
	speed       atomic.Pointer[interfaceSpeed]
}

// A pace is how the firmware answered the last query of a port's counters.
type pace struct {
	// command is about how long one command took.
	command  time.Duration
	timedOut bool
}

func isTimeout(err error) bool {
	_, timedOut := errors.AsType[*schedule.TimeoutError](err)
	return timedOut
}

func newPortReader(r *Reader, number uint32) *portReader {
	p := &portReader{reader: r, id: rdmanl.PortID{Device: r.index, Port: number}}
	resumed := r.resumed[number]
	p.hardware = hardwareReader{port: p, expected: resumed.ids}
	p.hardware.guard = layout.Guard{Port: p.id, IsMLX5: r.identity.IsMLX5(), Mismatched: resumed.mismatched}
	return p
}

func (p *portReader) describe(err error) error { return describePort(p.id.Port, err) }

func describePort(number uint32, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("port %d: %w", number, err)
}

// read is the port collector, but for a link that takes the RTNL lock.
func (p *portReader) read(client *rdmanl.Client, port *Port, now time.Time) (err error) {
	options := p.reader.host.options
	if options.Link && !p.linkTakesRTNL() {
		err = p.readLink(client, port, now)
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

func (p *portReader) readFiles(port *Port, now time.Time) error {
	var files sysfs.Counters
	err := p.reader.callers.files.Do(func() (err error) {
		files, err = p.files.ReadCounters(now)
		return err
	})
	if err != nil || files.CommandTime > 0 {
		p.pace = pace{command: files.CommandTime, timedOut: isTimeout(err)}
	}
	port.Files, port.Refused = Values{Names: files.Names, Numbers: files.Values}, files.Refused
	return cmp.Or(err, files.Err)
}
