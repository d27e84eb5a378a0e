package rules

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/pattern"
)

// linkLayers gives the kernel's name for each value of link=.
var linkLayers = map[string]string{"ib": "InfiniBand", "roce": counters.Ethernet}

// An Expectation wants a number of active uplinks with certain properties. The
// zero value of a property allows any.
type Expectation struct {
	Ports    int
	Gigabits float64
	// Link is "ib" or "roce".
	Link     string
	Device   pattern.Pattern
	MTU      uint32
	PCIe     PCIe
	Firmware string
}

// fieldEnd matches the comma after a field, but not one in a repeat such as {1,2}.
var fieldEnd = regexp.MustCompile(`,([^0-9}]|$)`)

// ParseExpectation parses ports=N, followed by any of ,rate= ,link= ,device= ,mtu=
// ,pcie= and ,firmware=.
func ParseExpectation(s string) (Expectation, error) {
	var e Expectation
	var keys []string
	for field := range strings.SplitSeq(fieldEnd.ReplaceAllString(s, "\x00$1"), "\x00") {
		key, value, _ := strings.Cut(field, "=")
		key = strings.TrimSpace(key)
		if slices.Contains(keys, key) {
			return e, fmt.Errorf("%s is given twice", key)
		}
		keys = append(keys, key)
		if err := e.set(key, strings.TrimSpace(value)); err != nil {
			return e, err
		}
	}
	if e.Ports == 0 {
		return e, errors.New("ports=N is missing")
	}
	return e, nil
}

func (e *Expectation) set(key, value string) (err error) {
	var good bool
	var want string
	switch key {
	case "ports":
		e.Ports, err = strconv.Atoi(value)
		good, want = err == nil && e.Ports > 0, "a whole number from 1"
	case "rate":
		e.Gigabits, good = parsePositive(value)
		want = "a number of Gb/s, such as 400"
	case "link":
		e.Link = strings.ToLower(value)
		good, want = linkLayers[e.Link] != "", "ib or roce"
	case "device":
		if e.Device, err = pattern.Compile(value); err != nil {
			return fmt.Errorf("device: %w", err)
		}
		good, want = value != "", "a regular expression, such as mlx5_[0-7]"
	case "mtu":
		mtu, err := strconv.ParseUint(value, 10, 32)
		e.MTU, good, want = uint32(mtu), err == nil && mtu > 0, "a number of bytes, such as 9000"
	case "pcie":
		speed, width, _ := strings.Cut(strings.ToLower(value), "x")
		e.PCIe.Speed, good = parsePositive(speed)
		e.PCIe.Width, err = strconv.Atoi(width)
		good, want = good && err == nil && e.PCIe.Width > 0, "GT/s and lanes, such as 32x16"
	case "firmware":
		e.Firmware, good, want = value, value != "", "a version, such as 28.39.1002"
	default:
		return fmt.Errorf("unknown key %.40q; the keys are ports, rate, link, device, mtu, pcie and firmware", key)
	}
	if !good {
		return fmt.Errorf("%s must be %s, not %.40q", key, want, value)
	}
	return nil
}

func parsePositive(s string) (float64, bool) {
	number, err := strconv.ParseFloat(s, 64)
	return number, err == nil && number > 0 && !math.IsInf(number, 0)
}

func (e Expectation) String() string {
	s := fmt.Sprintf("ports=%d", e.Ports)
	add := func(key string, given bool, value any) {
		if given {
			s += fmt.Sprintf(",%s=%v", key, value)
		}
	}
	add("rate", e.Gigabits > 0, e.Gigabits)
	add("link", e.Link != "", e.Link)
	add("device", e.Device.String() != "", e.Device)
	add("mtu", e.MTU > 0, e.MTU)
	add("pcie", e.PCIe.Width > 0, e.PCIe)
	add("firmware", e.Firmware != "", e.Firmware)
	return s
}

// fits reports whether an uplink is of the kind that the expectation is about.
func (e Expectation) fits(u *Uplink) bool {
	return (e.Link == "" || u.Layer == "" || u.Layer == linkLayers[e.Link]) && e.Device.Matches(u.Device, u.Function)
}

// A shortfall says why an uplink does not meet an expectation. It is the zero value
// for one that does.
type shortfall struct {
	reason, remedy string
	// unknown says that the uplink may well meet it.
	unknown bool
}

func (s shortfall) isMet() bool { return s.reason == "" }

func (e Expectation) shortfall(u *uplink) shortfall {
	link, pcie, firmware := u.port.Link, weakestLink(u.reading), u.device().Firmware
	unknown := func(what, remedy string) shortfall { return shortfall{what + " unknown", remedy, true} }
	switch {
	case link == nil || u.port.Hardware.Error != "":
		return shortfall{reason: "unreadable", remedy: checkKernelLog}
	case link.Lent: // its state, rate and MTU are up to the pod
		e.Gigabits, e.MTU = 0, 0
	case !link.IsActive():
		return shortfall{reason: link.State.String(), remedy: remedyFor(link.State)}
	}
	switch {
	case e.Gigabits > 0 && link.BytesPerSecond > 0 && gigabits(link.BytesPerSecond) != e.Gigabits:
		return shortfall{reason: link.Speed, remedy: "Check the cable, and the speed that the switch port is set to."}
	case e.MTU > 0 && u.port.MTU > 0 && u.port.MTU != e.MTU:
		return shortfall{reason: fmt.Sprintf("MTU %d", u.port.MTU), remedy: "Set the interface's MTU."}
	case pcie.Width > 0 && pcie.gigabits() < e.PCIe.gigabits():
		return shortfall{reason: "PCIe " + pcie.String(), remedy: "Reseat the card and its riser."}
	case e.Firmware != "" && firmware != "" && firmware != e.Firmware:
		return shortfall{reason: "firmware " + firmware, remedy: "Install the expected firmware, and reset the card."}
	case e.Gigabits > 0 && link.BytesPerSecond == 0:
		return unknown("rate", "This kernel cannot tell the port's rate. Upgrade it, or leave rate= out.")
	case e.MTU > 0 && u.port.MTU == 0:
		return unknown("MTU", "Only the adapter collector reads the MTU, and only for RoCE. Turn it on, or leave mtu= out.")
	case e.Firmware != "" && firmware == "":
		return unknown("firmware", "This driver does not give the firmware's version. Leave firmware= out.")
	case e.PCIe.Width > 0 && pcie.Width == 0:
		return unknown("PCIe link", "Only the adapter collector reads the link, and a virtual function has none. Turn it on, or leave pcie= out.")
	}
	return shortfall{}
}

// Suggest returns the expectations that describe a host's active uplinks.
func Suggest(host counters.Report) (expectations []Expectation) {
	for _, u := range new(Memory).uplinksOf(host) {
		if !u.isActive() {
			continue
		}
		e := Expectation{Gigabits: gigabits(u.port.Link.BytesPerSecond), MTU: u.port.MTU, PCIe: weakestLink(u.reading)}
		for link, layer := range linkLayers {
			if layer == u.port.Link.Layer {
				e.Link = link
			}
		}
		i := slices.IndexFunc(expectations, func(other Expectation) bool { other.Ports = 0; return other == e })
		if i < 0 {
			i, expectations = len(expectations), append(expectations, e)
		}
		expectations[i].Ports++
	}
	return expectations
}
