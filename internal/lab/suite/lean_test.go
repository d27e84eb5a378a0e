//go:build lab

package suite

import (
	"bytes"
	"strings"
	"syscall"
	"testing"

	"github.com/rdmastatd/rdmastatd/internal/lab"
	"github.com/rdmastatd/rdmastatd/internal/scraped"
)

const lean = "--metrics.profile=lean"

func TestLeanFitsItsBudget(t *testing.T) {
	// The model has no PCIe error counts, which are 3 more series on a host.
	const budget, nics, missingInTheLab = 300, 8, 3
	for _, spec := range []lab.Spec{{}, {InfiniBand: true}} {
		p := lab.Devices(t, spec)[0].Port(1)
		hold(p, 1)
		p.AddAll(seqErr, 2)
		full, m := lab.Serve(t).Scrape(), lab.Serve(t, lean).Scrape()
		series := nics * missingInTheLab
		for name, list := range m {
			for _, s := range list {
				if series++; s.Labels["device"] != "" {
					series += nics - 1
				}
				if len(full[name]) == 0 {
					t.Errorf("the full profile lacks %s", name)
				}
			}
		}
		if t.Logf("%+v: %d series", spec, series); series > budget {
			t.Errorf("that is over %d", budget)
		}
		m.Want(t, 4, total(seqErr), p.Labels()...)
		m.Want(t, 4, "rdma_port_state", p.Labels()...)
	}
}

func TestLeanReadsFewNamesOfDynamicCounters(t *testing.T) {
	const jobs = 8
	p := onePort(t)
	holders := hold(p, jobs)
	d := lab.Serve(t, lean, "--poll.interval=1h", "--no-collector.ethtool")
	wantExact := func() {
		t.Helper()
		d.Scrape()
		m := d.Scrape()
		for _, name := range []string{seqErr, "rp_cnp_ignored", "rx_icrc_encapsulated"} {
			m.Want(t, float64(p.Truth()[name]), total(name), p.Labels()...)
		}
		m.WantNone(t, "rdma_held_totals")
	}
	p.Add("rp_cnp_ignored", 7)
	p.Add("rx_icrc_encapsulated", 9)
	for range 3 { // the default counter and a dynamic one both wrap
		p.Add(seqErr, 15e8)
		p.AddTo(p.FirstCounter(), seqErr, 15e8)
		wantExact()
	}
	if got, ofPortRead := commandsOfAScrape(d, p), jobs*fixedNames(p); got > ofPortRead*2/3 {
		t.Errorf("a scrape costs %d commands, and a read of the whole port %d", got, ofPortRead)
	}
	for _, holder := range holders {
		holder.Stop(syscall.SIGKILL)
		wantExact()
	}
}

func TestLeanPassesOverUnusedVirtualFunctions(t *testing.T) {
	vf := onePort(t).SetVFs(1)[0].Port(1)
	before := vf.Commands()
	d := lab.Serve(t, lean)
	if body, _ := lab.Get(d.URL()); vf.Commands() != before || bytes.Contains(body, []byte(vf.Name)) {
		t.Errorf("%d commands, and:\n%s", vf.Commands()-before, body)
	}
	vf.Hold(1)
	vf.Add(seqErr, 3)
	d.Scrape().Want(t, 3, total(seqErr), vf.Labels()...)
}

func TestCollect(t *testing.T) {
	p := onePort(t)
	d := lab.Serve(t, "--poll.interval=1h")
	d.Scrape()
	get := func(query string) scraped.Metrics {
		body, err := lab.Get(d.URL() + "?" + query)
		lab.Must(t, err)
		m, err := scraped.Parse(bytes.NewReader(body))
		lab.Must(t, err)
		return m
	}
	p.Add(seqErr, 3)
	p.AwaitQuiet()
	before := p.Commands()
	m := get("collect[]=hw")
	if cost := p.Commands() - before; cost > 3 {
		t.Errorf("the hardware counters cost %d commands", cost)
	}
	wantTruth(t, m, p)
	wantSum(t, m, 1, success)
	m.WantNone(t, sent)

	m = get("collect[]=ethtool&collect[]=resources")
	m.Want(t, 0, crc, p.Labels()...)
	wantSum(t, m, 2, success)
	m.WantNone(t, total(seqErr))

	p.SetDown(true)
	get("collect[]=port&collect[]=adapter").Want(t, 1, "rdma_finding", "rule", "port-down")
	for _, name := range []string{"nothing", "owners"} {
		if _, err := lab.Get(d.URL() + "?collect[]=" + name); err == nil || !strings.Contains(err.Error(), "400") {
			t.Errorf("collect[]=%s gives %v", name, err)
		}
	}
}
