package health

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// linkLayers gives the kernel's name for each value of link=.
var linkLayers = map[string]string{"ib": "InfiniBand", "roce": counters.Ethernet}

// An Expectation wants a number of active ports with certain properties.
type Expectation struct {
	Ports int
	// Gigabits is the rate, or 0 for any. Link is "ib", "roce", or "" for any.
	Gigabits float64
	Link     string
}

// ParseExpectation parses ports=N[,rate=GBPS][,link=ib|roce].
func ParseExpectation(s string) (Expectation, error) {
	var e Expectation
	var keys []string
	for field := range strings.SplitSeq(s, ",") {
		key, value, _ := strings.Cut(field, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if slices.Contains(keys, key) {
			return e, fmt.Errorf("%s is given twice", key)
		}
		keys = append(keys, key)
		var err error
		switch key {
		case "ports":
			if e.Ports, err = strconv.Atoi(value); err != nil || e.Ports < 1 {
				return e, fmt.Errorf("ports must be a whole number from 1, not %q", value)
			}
		case "rate":
			if e.Gigabits, err = strconv.ParseFloat(value, 64); err != nil || !(e.Gigabits > 0) || math.IsInf(e.Gigabits, 0) {
				return e, fmt.Errorf("rate must be a number of Gb/s, such as 400, not %q", value)
			}
		case "link":
			if e.Link = strings.ToLower(value); linkLayers[e.Link] == "" {
				return e, fmt.Errorf("link must be ib or roce, not %q", value)
			}
		default:
			return e, fmt.Errorf("unknown key %q; the keys are ports, rate and link", key)
		}
	}
	if e.Ports == 0 {
		return e, errors.New("ports=N is missing")
	}
	return e, nil
}

func (e Expectation) String() string {
	s := fmt.Sprintf("ports=%d", e.Ports)
	if e.Gigabits > 0 {
		s += fmt.Sprintf(",rate=%g", e.Gigabits)
	}
	if e.Link != "" {
		s += ",link=" + e.Link
	}
	return s
}

// A candidate is a port, or a device whose ports could not be listed.
type candidate struct {
	device string
	port   counters.Port
}

const rateUnknown = "rate unknown"

// shortfall says why a port cannot meet an expectation, or "" if it can.
func (e Expectation) shortfall(p counters.Port) string {
	switch link := p.Link; {
	case link == nil || p.Hardware.Error != "":
		return "unreadable"
	case link.State != rdmanl.PortActive:
		return link.State.String()
	case e.Link != "" && link.Layer != linkLayers[e.Link]:
		return link.Layer
	case e.Gigabits > 0 && link.BytesPerSecond == 0:
		return rateUnknown
	case e.Gigabits > 0 && link.BytesPerSecond != e.Gigabits*1e9/8:
		return link.Speed
	}
	return ""
}

// A matching gives each port to at most one expectation.
type matching struct {
	expectations []Expectation
	ports        []candidate
	// holder maps a port to the expectation that has it.
	holder map[int]int
}

// extend finds one more port for an expectation, moving others to other ports
// if it must. So the order of the expectations does not matter.
func (m *matching) extend(expectation int, tried map[int]bool) bool {
	tried[expectation] = true
	for _, freeOnly := range []bool{true, false} {
		for i, c := range m.ports {
			holder, held := m.holder[i]
			if held == freeOnly || m.expectations[expectation].shortfall(c.port) != "" {
				continue
			}
			if !held || !tried[holder] && m.extend(holder, tried) {
				m.holder[i] = expectation
				return true
			}
		}
	}
	return false
}

func (v *Verdict) judgeExpectations(readings []counters.Reading, expectations []Expectation) {
	m := matching{expectations: expectations, holder: map[int]int{}}
	for _, r := range readings {
		if len(r.Ports) == 0 {
			m.ports = append(m.ports, candidate{device: r.Device.Name})
		}
		for _, p := range r.Ports {
			m.ports = append(m.ports, candidate{r.Device.Name, p})
		}
	}
	found := make([]int, len(expectations))
	for i, e := range expectations {
		for found[i] < e.Ports && m.extend(i, map[int]bool{}) {
			found[i]++
		}
	}

	for i, e := range expectations {
		if found[i] == e.Ports {
			continue
		}
		f := Finding{Severity: Fault, Rule: RuleExpectation, Reason: fmt.Sprintf("expected %v, found %d", e, found[i]),
			Meaning: "Fewer ports are active with these properties than this node should have.",
			Remedy:  "Check the cables, the switch ports and the driver of the ports that are missing."}
		var others []string
		// Ports that lack only a known rate may well meet the expectation.
		unknown := 0
		for j, c := range m.ports {
			if _, held := m.holder[j]; !held && e.shortfall(c.port) == rateUnknown {
				unknown++
			}
		}
		if found[i]+unknown >= e.Ports {
			f.Severity, f.Remedy = Unknown, "This kernel cannot tell the port's rate. Upgrade it, or leave rate= out."
		}
		for j, c := range m.ports {
			if _, held := m.holder[j]; held {
				continue
			}
			if others == nil {
				f.Device, f.Port, f.Reason = c.device, c.port.Number, e.shortfall(c.port)+"; "+f.Reason
			}
			others = append(others, place(c.device, c.port.Number)+" is "+e.shortfall(c.port))
		}
		for j, c := range m.ports {
			if holder, held := m.holder[j]; held && holder != i && e.shortfall(c.port) == "" {
				others = append(others, fmt.Sprintf("%s counts for %v", place(c.device, c.port.Number), expectations[holder]))
			}
		}
		f.Detail = strings.Join(others, ", ")
		v.Add(f)
	}
}
