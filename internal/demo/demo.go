// Package demo replays a recording of a healthy host in place of a real one.
//
// The recording is two snapshots from the lab, made by record.sh. Each counter
// goes on from the second at the pace that it had between them.
package demo

import (
	"bytes"
	_ "embed"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/scan"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
)

//go:embed recording.jsonl
var recording []byte

// recordedSeconds is the traffic that record.sh adds between its snapshots.
const recordedSeconds = 1

// A Host is the recording as a [scan.Source].
type Host struct {
	options       counters.Options
	first, second snapshot.Snapshot
	// boot is when the replay began: at midnight, so that separate commands agree.
	boot time.Time
}

// New returns the part of the recording that options ask for.
func New(options counters.Options) (*Host, error) {
	h := &Host{options: options, boot: time.Now().UTC().Truncate(24 * time.Hour)}
	first, second, _ := bytes.Cut(recording, []byte("\n"))
	var err error
	if h.first, err = snapshot.Decode(first); err == nil {
		h.second, err = snapshot.Decode(second)
	}
	if err != nil {
		return nil, fmt.Errorf("the built-in recording: %w", err)
	}
	return h, nil
}

// BootID stands for the id of a boot.
func (h *Host) BootID() string { return "demo-" + h.boot.Format(time.DateOnly) }

// Devices implements [scan.Source].
func (h *Host) Devices() (devices []counters.Device, _ error) {
	for _, r := range h.second.Readings {
		if h.options.Select == nil || h.options.Select(r.Device) {
			devices = append(devices, r.Device)
		}
	}
	return devices, nil
}

// NetnsMode implements [scan.Source].
func (h *Host) NetnsMode() string { return h.second.NetnsMode }

// OtherFunctions implements [scan.Source].
func (*Host) OtherFunctions() []counters.Function { return nil }

// NewReader implements [scan.Source].
func (h *Host) NewReader(*counters.Ledger) scan.Reader { return h }

// Close implements [scan.Source] and [scan.Reader].
func (*Host) Close() {}

// ReadInStages implements [scan.Reader].
func (h *Host) ReadInStages(device counters.Device, _ counters.Scope, _ ...counters.Collector) (counters.Reading, func(time.Time) counters.Reading) {
	i := slices.IndexFunc(h.second.Readings, func(r counters.Reading) bool { return r.Device == device })
	r, on := h.second.Readings[i], h.options.Collectors()
	r.Time = time.Now()
	// The sine makes the rates swell and ebb, and never turn negative.
	t := r.Time.Sub(h.boot).Seconds()
	steps := pace((t + 0.8*(1+math.Sin(t/7+float64(i)))) / recordedSeconds)

	r.Results = slices.DeleteFunc(slices.Clone(r.Results), func(r counters.Result) bool { return !slices.Contains(on, r.Collector) })
	for i := range r.Results {
		// The recorded times are the emulator's, and the scheduler would pause for as long.
		r.Results[i].Duration = time.Millisecond
	}
	r.Ports = slices.Clone(r.Ports)
	for j := range r.Ports {
		steps.port(&r.Ports[j], h.first.Readings[i].Ports[j])
		h.trim(&r.Ports[j])
	}
	if !h.options.Adapter {
		r.Adapter = counters.Adapter{}
	}
	if !h.options.Resources {
		r.Resources = counters.Values{}
	}
	if !h.options.Owners {
		r.Holders = nil
	}
	return r, nil
}

// trim removes what the collectors that are off would not have read.
func (h *Host) trim(p *counters.Port) {
	if !h.options.Link {
		p.Link = nil
	}
	if !h.options.Adapter {
		p.MTU = 0
	}
	if h.options.Lean { // which on RoCE reads only the traffic
		sent, _ := p.Files.Get(catalog.XmitData)
		received, _ := p.Files.Get(catalog.RcvData)
		p.Files = counters.Values{Names: []string{catalog.XmitData, catalog.RcvData}, Numbers: counters.Numbers{sent, received}}
	}
	if !h.options.Files {
		p.Files = counters.Values{}
	}
	if !h.options.Ethtool {
		p.Netdevs = nil
	}
	if !h.options.Owners {
		for i := range p.Hardware.Dumps[0].Counters {
			c := &p.Hardware.Dumps[0].Counters[i]
			c.Owner, c.Started = counters.Owner{}, 0
		}
	}
}

// A pace is how many times the recorded interval has passed.
type pace float64

func (p pace) values(second, first counters.Values) counters.Values {
	moved := counters.Values{Names: second.Names, Numbers: slices.Clone(second.Numbers)}
	for i := range moved.Numbers {
		moved.Numbers[i] += uint64(float64(second.Numbers[i]-first.Numbers[i]) * float64(p))
	}
	return moved
}

// port moves a port on. Its dynamic counters wrap, as mlx5's do, and its sum
// with them.
func (p pace) port(port *counters.Port, first counters.Port) {
	port.Files = p.values(port.Files, first.Files)
	port.Netdevs = slices.Clone(port.Netdevs)
	for i := range port.Netdevs {
		port.Netdevs[i].Values = p.values(port.Netdevs[i].Values, first.Netdevs[i].Values)
	}

	h := &port.Hardware
	sum, dynamic := p.values(h.Samples[0], first.Hardware.Samples[0]), slices.Clone(h.Dumps[0].Counters)
	for i := range dynamic {
		c := &dynamic[i]
		c.Values = p.values(c.Values, first.Hardware.Dumps[0].Counters[i].Values)
		for j, whole := range c.Numbers {
			c.Numbers[j] = whole % (1 << 32)
			sum.Numbers[j] -= whole - c.Numbers[j]
		}
	}
	h.Samples, h.Dumps = []counters.Values{sum}, []counters.Dump{{Counters: dynamic}}
}
