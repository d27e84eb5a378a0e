package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rdmastatd/rdmastatd/counters"
)

// A matching gives each candidate to at most one expectation.
type matching struct {
	// meets[e][c] says that candidate c can count for expectation e.
	meets [][]bool
	// holder maps a candidate to the expectation that has it.
	holder map[int]int
	found  []int
}

// extend finds one more candidate for an expectation, moving others to other
// candidates if it must. So the order of the expectations does not matter.
func (m *matching) extend(expectation int, tried map[int]bool) bool {
	tried[expectation] = true
	for c, meets := range m.meets[expectation] {
		if _, held := m.holder[c]; meets && !held {
			m.holder[c] = expectation
			return true
		}
	}
	for c, meets := range m.meets[expectation] {
		if holder := m.holder[c]; meets && !tried[holder] && m.extend(holder, tried) {
			m.holder[c] = expectation
			return true
		}
	}
	return false
}

// fill gives the expectations as many candidates as it can, and reports whether
// that meets them all.
func (m *matching) fill(expectations []Expectation) (allMet bool) {
	allMet = true
	for i, e := range expectations {
		for m.found[i] < e.Ports && m.extend(i, map[int]bool{}) {
			m.found[i]++
		}
		allMet = allMet && m.found[i] == e.Ports
	}
	return allMet
}

func (ev *evaluation) judgeExpectations() {
	if len(ev.Expect) == 0 || ev.Cable != nil {
		return
	}
	m := &matching{meets: make([][]bool, len(ev.Expect)), holder: map[int]int{}, found: make([]int, len(ev.Expect))}
	for i, e := range ev.Expect {
		for _, u := range ev.uplinks {
			m.meets[i] = append(m.meets[i], e.fits(u.known) && e.shortfall(u).isMet())
		}
	}
	if ev.allMet = m.fill(ev.Expect); ev.allMet {
		return
	}
	// What cannot be seen gets the benefit of the doubt: first the devices in pods,
	// and then the ports of which a value is unknown.
	for _, f := range ev.now.OtherFunctions {
		for i, e := range ev.Expect {
			m.meets[i] = append(m.meets[i], isLent(f) && ev.lentFits(f, e))
		}
	}
	m.fill(ev.Expect)
	for i, e := range ev.Expect {
		for c, u := range ev.uplinks {
			m.meets[i][c] = m.meets[i][c] || e.fits(u.known) && e.shortfall(u).unknown
		}
	}
	m.fill(ev.Expect)
	for i, e := range ev.Expect {
		if m.found[i] < e.Ports {
			ev.verdict.Add(ev.unmet(m, i))
			continue
		}
		for c, u := range ev.uplinks {
			if holder, held := m.holder[c]; held && holder == i && e.shortfall(u).unknown {
				ev.addToPort(u, Finding{Severity: Unknown, Rule: RuleExpectation,
					Reason: fmt.Sprintf("%s; expected %v", e.shortfall(u).reason, e), Remedy: e.shortfall(u).remedy})
			}
		}
	}
}

// lentFits reports whether a device in a pod may be one that an expectation wants.
// Nothing can be read of it, so it may unless it is remembered to be of another kind.
func (ev *evaluation) lentFits(f counters.Function, e Expectation) bool {
	i := slices.IndexFunc(ev.Memory.Uplinks, func(u *Uplink) bool { return u.Function == f.Address })
	return i < 0 || e.fits(ev.Memory.Uplinks[i])
}

// unmet returns the finding for an expectation that has too few ports.
func (ev *evaluation) unmet(m *matching, expectation int) Finding {
	e := ev.Expect[expectation]
	f := Finding{Severity: Fault, Rule: RuleExpectation, Reason: fmt.Sprintf("expected %v, found %d", e, m.found[expectation]),
		Meaning: "Fewer ports are active with these properties than this node should have.",
		Remedy:  "Look in the kernel log and in lspci for the cards that are missing."}
	var counted, short []*uplink
	var details []string
	for c, u := range ev.uplinks {
		holder, held := m.holder[c]
		switch s := e.shortfall(u); {
		case !e.fits(u.known):
		case held && holder == expectation:
			counted = append(counted, u)
		case held && s.isMet():
			details = append(details, fmt.Sprintf("%s counts for %v", u.place(), ev.Expect[holder]))
		case !held:
			short, details = append(short, u), append(details, u.place()+": "+s.reason)
		}
	}
	if u := likeliestCulprit(short, counted); u != nil {
		s := e.shortfall(u)
		f.Device, f.Port, f.Reason, f.Remedy = u.device().Name, u.port.Number, s.reason+"; "+f.Reason, s.remedy
	}
	f.Detail = strings.Join(details, "; ")
	return f
}

// likeliestCulprit returns the one of the ports that fall short which was most likely
// meant to be like those that were counted. It returns nil if all of them look like
// healthy ports with another job, since the missing one is then not there at all.
func likeliestCulprit(short, counted []*uplink) (culprit *uplink) {
	isLike := func(same func(*uplink) bool) bool { return len(counted) == 0 || slices.ContainsFunc(counted, same) }
	best := -1
	for _, u := range short {
		worsened := u.isSlower() || !u.isActive() && u.known.Seen == SeenActive
		sameLayer := u.known.Layer == "" || isLike(func(c *uplink) bool { return c.known.Layer == u.known.Layer })
		sameBoard := isLike(func(c *uplink) bool { return c.device().BoardID == u.device().BoardID })
		if u.isActive() && !worsened && (!sameLayer || !sameBoard) {
			continue
		}
		score := 0
		for weight, sign := range map[int]bool{8: worsened, 4: sameLayer, 2: sameBoard, 1: !u.isActive()} {
			if sign {
				score += weight
			}
		}
		if score > best {
			culprit, best = u, score
		}
	}
	return culprit
}

func (u *uplink) place() string { return Place(u.device().Name, u.port.Number) }
