package counters

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/rdmanl"
)

var errRTNL = errors.New("no answer in time: the RTNL lock is held or busy")

// An rtnlStep is a part of a port's read that needs the RTNL lock. It may be
// left behind, so it uses only what it was given and what belongs to the queue.
type rtnlStep struct {
	// port is an index of the Reading's Ports.
	port int
	// collector fails if the step does. A step without one is only an attempt.
	collector Collector
	run       func(port *Port, deadline time.Time) error
}

// planRTNL returns the steps that are to complete a Reading.
func (r *Reader) planRTNL(client *rdmanl.Client, reading *Reading, wanted []Collector) (steps []rtnlStep) {
	link := r.host.options.Link && slices.Contains(wanted, CollectPort)
	ethtool := slices.Contains(wanted, CollectEthtool)
	if ethtool {
		reading.record(CollectEthtool, 0, nil)
	}
	for i, p := range r.ports {
		port := &reading.Ports[i]
		if link && p.linkTakesRTNL() {
			steps = append(steps, rtnlStep{i, CollectPort, p.planLink(reading.Time)})
		}
		if run := p.planSpeed(port); run != nil {
			steps = append(steps, rtnlStep{i, "", run})
		}
		if ethtool {
			runs, err := p.planEthtool(client, port, reading.Time)
			reading.record(CollectEthtool, 0, p.describe(err))
			for _, run := range runs {
				steps = append(steps, rtnlStep{i, CollectEthtool, run})
			}
		}
	}
	return steps
}

// pending returns a Reading whose steps have not run, and so have failed.
func pending(reading Reading, steps []rtnlStep) Reading {
	reading.Results = slices.Clone(reading.Results)
	for _, step := range steps {
		if step.collector != "" {
			reading.record(step.collector, 0, errRTNL)
		}
	}
	return reading
}

// runRTNL returns a copy of a Reading with what the steps add by the deadline.
func (h *Host) runRTNL(reading Reading, steps []rtnlStep, deadline time.Time) Reading {
	reading.Ports, reading.Results = slices.Clone(reading.Ports), slices.Clone(reading.Results)
	for _, step := range steps {
		port := reading.Ports[step.port]
		var failure error
		took, err := h.rtnl.Do(deadline, func() { failure = step.run(&port, deadline) })
		if err == nil {
			reading.Ports[step.port], err = port, failure
		} else {
			err = errRTNL
		}
		if step.collector == "" {
			err = nil
		}
		reading.record(cmp.Or(step.collector, CollectPort), took, describePort(reading.Ports[step.port].Number, err))
	}
	return reading
}
