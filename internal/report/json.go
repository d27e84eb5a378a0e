package report

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/rdmastatd/rdmastatd/counters/role"
	"github.com/rdmastatd/rdmastatd/internal/check/rules"
	"github.com/rdmastatd/rdmastatd/internal/diagnose"
)

const jsonVersion = 1

type jsonReport struct {
	Format   string          `json:"format"`
	Version  int             `json:"version"`
	Node     string          `json:"node"`
	Demo     bool            `json:"demo"`
	Start    time.Time       `json:"start"`
	Seconds  float64         `json:"seconds"`
	Ports    []jsonPort      `json:"ports"`
	Findings []rules.Finding `json:"findings"`
}

type jsonPort struct {
	Device      string    `json:"device"`
	Port        uint32    `json:"port"`
	Role        role.Role `json:"role"`
	State       string    `json:"state,omitempty"`
	LineRate    float64   `json:"line_rate_bytes_per_second,omitempty"`
	Seconds     float64   `json:"seconds"`
	Sent        *uint64   `json:"sent_bytes,omitempty,string"`
	Received    *uint64   `json:"received_bytes,omitempty,string"`
	Utilization *float64  `json:"utilization,omitempty"`
	RxPause     *float64  `json:"rx_pause,omitempty"`
	TxPause     *float64  `json:"tx_pause,omitempty"`
	// ShareOfSiblings is set only for a rail that carried far less than they did.
	ShareOfSiblings *float64             `json:"share_of_siblings,omitempty"`
	Causes          []diagnose.Diagnosis `json:"causes"`
	Rises           map[string]string    `json:"rises"`
}

// JSON returns the report in the documented form.
func (r Report) JSON() []byte {
	out := jsonReport{"rdmastatd-report", jsonVersion, r.Node, r.Demo, r.Start, r.End.Sub(r.Start).Seconds(), []jsonPort{}, append([]rules.Finding{}, r.Findings...)}
	for _, p := range r.Ports {
		out.Ports = append(out.Ports, r.portJSON(p))
	}
	data, _ := json.MarshalIndent(out, "", "  ") // has no value that can fail
	return append(data, '\n')
}

func (r Report) portJSON(p *diagnose.Port) jsonPort {
	out := jsonPort{
		Device: p.Device.Reading.Device.Name, Port: p.Now.Number, Role: p.Now.Role, LineRate: p.LineRate(), Seconds: p.Seconds,
		Utilization: ifKnown(p.Utilization()), RxPause: ifKnown(p.RxPause), TxPause: ifKnown(p.TxPause),
		Causes: append([]diagnose.Diagnosis{}, p.Diagnoses...), Rises: map[string]string{},
	}
	if p.Now.Link != nil {
		out.State = p.Now.Link.State.String()
	}
	if share, isLight := p.LightRail(r.Ports); isLight {
		out.ShareOfSiblings = &share
	}
	rises := map[string]uint64{}
	for _, c := range p.Changes() {
		if !c.Entry.Gauge {
			rises[c.Name] += c.Rise // the members of a bond have the same names
			out.Rises[c.Name] = strconv.FormatUint(rises[c.Name], 10)
		}
	}
	if p.Interval != nil {
		out.Sent, out.Received = p.Interval.Traffic()
	}
	return out
}

func ifKnown(m diagnose.Measure) *float64 {
	if !m.Known {
		return nil
	}
	return &m.Value
}
