package counters

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/ethtool"
	"github.com/rdmastatd/rdmastatd/internal/kernel"
	"github.com/rdmastatd/rdmastatd/internal/schedule"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

var errRTNL = errors.New("no answer in time: the RTNL lock is held or busy")

// An ethtoolQueue runs ethtool calls one at a time. Its client is used only within its queue.
type ethtoolQueue struct {
	queue  *schedule.Queue
	client *ethtool.Client
}

func newEthtoolQueue(k kernel.Interfaces) ethtoolQueue {
	return ethtoolQueue{schedule.NewQueue(), ethtool.New(k.Ethtool())}
}

// statisticsQueue returns the queue for a port's ethtool statistics, and its caller.
// From Linux 7.3, mlx5's own Ethernet interfaces give them without the RTNL lock, so
// each function has a queue to itself, and one that hangs holds up no other.
func (p *portReader) statisticsQueue() (ethtoolQueue, *schedule.Caller) {
	r, f := p.reader, &p.reader.host.functions
	if !r.host.kernel.Release.AtLeast(7, 3, 0) || !r.identity.IsMLX5() || r.switchdev != nil || p.files.LinkLayer() != Ethernet {
		return r.host.rtnl, r.callers.ethtool
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, known := f.queues[r.identity.Address]; !known {
		f.queues[r.identity.Address] = newEthtoolQueue(r.host.kernel)
	}
	return f.queues[r.identity.Address], r.callers.ownEthtool
}

// An rtnlStep is a part of a port's read that may need the RTNL lock. It may be
// left behind, so it uses only what it was given and what belongs to the queue.
type rtnlStep struct {
	// port is an index of the Reading's Ports.
	port int
	// collector fails if the step does. A step without one is only an attempt.
	collector Collector
	queue     *schedule.Queue
	run       func(port *Port, deadline time.Time) error
}

// planRTNL returns the steps that are to complete a Reading.
func (r *Reader) planRTNL(client *rdmanl.Client, reading *Reading, wanted []Collector) (steps []rtnlStep) {
	link := r.host.options.Link && slices.Contains(wanted, CollectPort)
	statistics := slices.Contains(wanted, CollectEthtool)
	if statistics {
		reading.record(CollectEthtool, 0, nil)
	}
	for i, p := range r.ports {
		port := &reading.Ports[i]
		if link && p.linkTakesRTNL() {
			steps = append(steps, rtnlStep{i, CollectPort, r.host.rtnl.queue, p.planLink(reading.Time)})
		}
		if run := p.planSpeed(port); run != nil {
			steps = append(steps, rtnlStep{i, "", r.host.rtnl.queue, run})
		}
		if statistics {
			runs, err := p.planEthtool(client, port, reading.Time)
			reading.record(CollectEthtool, 0, p.describe(err))
			for _, run := range runs {
				q, _ := p.statisticsQueue()
				steps = append(steps, rtnlStep{i, CollectEthtool, q.queue, run})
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
func runRTNL(reading Reading, steps []rtnlStep, deadline time.Time) Reading {
	reading.Ports, reading.Results = slices.Clone(reading.Ports), slices.Clone(reading.Results)
	for _, step := range steps {
		port := reading.Ports[step.port]
		var failure error
		took, err := step.queue.Do(deadline, func() { failure = step.run(&port, deadline) })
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
