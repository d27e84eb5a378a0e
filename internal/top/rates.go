// Package top is the live table of rates.
package top

import (
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// A Feed is where the table's snapshots come from.
type Feed struct {
	Read     func() (snapshot.Snapshot, error)
	Interval time.Duration
	Owners   counters.OwnerLimits
}

// A frame is one refresh.
type frame struct {
	host string
	demo bool
	time time.Time
	rows []row
	err  error
}

// A rate is a number that may not be known.
type rate struct {
	value float64
	known bool
}

func (r *rate) add(value float64) { r.value, r.known = r.value+value, true }

// A row is one port, or a device whose ports could not be read.
type row struct {
	device string
	port   uint32
	state  string
	// problem says what is wrong with the port, or with reading it.
	problem string
	// Rates are per second. tx, rx and line are in bits, and pause is the share of
	// the time that the most paused priority stood still.
	line, tx, rx, errors, congestion, pause rate
	seconds                                 float64
	changes                                 []counters.Change
	holders                                 []counters.Owner
	owners                                  []ownerRow
}

type ownerRow struct {
	owner            counters.Owner
	errors, requests rate
}

// utilisation is the busier direction's share of the line rate.
func (r row) utilisation() rate {
	return rate{max(r.tx.value, r.rx.value) / max(r.line.value, 1), r.line.known && r.tx.known}
}

// A trouble is how much a row should stand out.
type trouble int

const (
	fine trouble = iota
	idle
	strained
	broken
)

// strainedPause is the share of paused time at which operators open a ticket.
const strainedPause = 0.05

func (r row) trouble() trouble {
	switch {
	case r.problem != "" || slices.ContainsFunc(r.changes, func(c counters.Change) bool {
		return c.Rise > 0 && (c.Entry.Class == catalog.Flap || c.Entry.Class == catalog.Fault)
	}):
		return broken
	case r.errors.value > 0 || r.pause.value >= strainedPause:
		return strained
	case r.state != rdmanl.PortActive.String() && r.state != "":
		return idle
	}
	return fine
}

// A meter turns successive snapshots into frames.
type meter struct {
	feed    Feed
	devices map[uint64]*history
}

type history struct {
	ledger counters.Ledger
	last   counters.Totals
	// wasActive tells a port that went down from one that is not in use.
	wasActive map[uint32]bool
}

// frames reads at each interval until yield returns false.
func (f Feed) frames(yield func(frame) bool) {
	m := meter{feed: f}
	tick := time.NewTicker(f.Interval)
	defer tick.Stop()
	for yield(m.next(f.Read())) {
		<-tick.C
	}
}

func (m *meter) next(s snapshot.Snapshot, err error) frame {
	if err != nil {
		return frame{time: time.Now(), err: err}
	}
	f := frame{host: s.Hostname, demo: s.Demo, time: s.Time}
	devices := make(map[uint64]*history, len(s.Readings))
	for i := range s.Readings {
		r := &s.Readings[i]
		h := m.devices[r.Device.Registration]
		if h == nil {
			h = &history{ledger: counters.Ledger{Owners: m.feed.Owners}, wasActive: map[uint32]bool{}}
		}
		devices[r.Device.Registration] = h
		if len(r.Ports) == 0 {
			f.rows = append(f.rows, h.silentRows(r)...)
			continue
		}
		totals := h.ledger.Apply(r)
		for j := range totals.Ports {
			f.rows = append(f.rows, h.row(totals, j))
		}
		h.last = totals
	}
	m.devices = devices
	return f
}

// silentRows keeps the rows of a device that does not answer.
func (h *history) silentRows(r *counters.Reading) []row {
	silent := row{device: r.Device.Name, state: "HUNG", problem: r.Failure(counters.CollectHardware)}
	if silent.problem != counters.NoAnswer {
		silent.state = "FAILED"
	}
	if len(h.last.Ports) == 0 {
		return []row{silent}
	}
	var rows []row
	for _, p := range h.last.Ports {
		silent.port = p.Number
		rows = append(rows, silent)
	}
	return rows
}

func (h *history) row(now counters.Totals, port int) row {
	before, p := h.last, now.Ports[port]
	r := row{device: now.Reading.Device.Name, port: p.Number, holders: now.Holders}
	if p.Link != nil {
		r.state, r.line = p.Link.State.String(), rate{8 * p.Link.BytesPerSecond, p.Link.BytesPerSecond > 0}
		if p.Link.State == rdmanl.PortActive {
			h.wasActive[p.Number] = true
		} else if h.wasActive[p.Number] {
			r.problem = "the port was active and is not now"
		}
	}
	if p.Hardware.Error != "" {
		r.state, r.problem = "FAILED", p.Hardware.Error
	} else if p.Hardware.Path == counters.SafeAfterMismatch {
		r.state, r.problem = "LAYOUT", "a dynamic counter's layout is not the default's; see rdmastatd check"
	}
	if port >= len(before.Ports) {
		return r
	}
	if r.seconds = now.Reading.Time.Sub(before.Reading.Time).Seconds(); r.seconds > 0 {
		r.measure(before.Ports[port], p)
	}
	return r
}

func (r *row) measure(before, now counters.PortTotals) {
	r.changes = counters.Changes(before, now)
	for _, c := range r.changes {
		perSecond := float64(c.Rise) / r.seconds
		switch class := c.Entry.Class; {
		case c.Name == catalog.XmitData:
			r.tx.add(perSecond * catalog.WordSize * 8)
		case c.Name == catalog.RcvData:
			r.rx.add(perSecond * catalog.WordSize * 8)
		case class.IsError():
			r.errors.add(perSecond)
		case class == catalog.Congestion:
			r.congestion.add(perSecond)
		case class == catalog.PauseTime:
			r.pause = rate{max(r.pause.value, perSecond/1e6), true}
		}
	}
	for _, sum := range now.Owners {
		var earlier counters.Values
		if i := slices.IndexFunc(before.Owners, func(o counters.OwnerSum) bool { return o.Owner == sum.Owner }); i >= 0 {
			earlier = before.Owners[i].Values
		}
		o := ownerRow{owner: sum.Owner}
		for name, value := range sum.All() {
			if len(before.Hardware.Samples) == 0 || before.Hardware.Path == counters.SafeAfterMismatch {
				break // its sums were withheld, so no rate is known
			}
			then, _ := earlier.Get(name)
			perSecond := float64(value-min(then, value)) / r.seconds
			if entry, _ := catalog.Lookup(name); entry.Class.IsError() {
				o.errors.add(perSecond)
			} else if entry.Group == catalog.Q {
				o.requests.add(perSecond)
			}
		}
		r.owners = append(r.owners, o)
	}
}
