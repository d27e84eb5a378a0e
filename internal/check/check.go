// Package check runs one check: it gets the snapshots, has them judged, and
// advances the baseline. The rules are in its subpackage.
package check

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/check/rules"
	"github.com/rdmastatd/rdmastatd/internal/interval"
	"github.com/rdmastatd/rdmastatd/internal/probe"
	"github.com/rdmastatd/rdmastatd/internal/scan"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
)

// Settings say what to check.
type Settings struct {
	rules.Criteria
	// Since is the baseline's file. From is a snapshot to judge in place of the host.
	Since, From string
	Window      time.Duration
	// Advance replaces the baseline, and Hold is how long it keeps an event's fault.
	Advance bool
	Hold    time.Duration
	// KeepGoing makes a warning of a misspelled threshold, which is otherwise an error.
	KeepGoing bool
}

// Compares reports whether the check has a baseline.
func (s Settings) Compares() bool { return s.Since != "" || s.Window > 0 }

// A run is one check.
type run struct {
	Settings
	read     scan.Settings
	judge    rules.Judge
	interval interval.Interval
	// now is the last snapshot, and report its totals.
	now    snapshot.Snapshot
	report counters.Report
	// findings are about the check itself, and not about the host.
	findings []rules.Finding
}

// A usageError is a setting that does not suit the host.
type usageError struct{ error }

// Run returns the verdict. Whatever goes wrong on the way is a finding, and only
// bad usage is an error.
func Run(read scan.Settings, settings Settings) (rules.Verdict, error) {
	r := &run{Settings: settings, read: settings.narrow(read)}
	r.judge = rules.Judge{Criteria: settings.Criteria, Selects: r.read.Selects}
	verdict, err := r.check()
	if usage, ok := errors.AsType[usageError](err); ok {
		return rules.Verdict{}, usage.error
	} else if err != nil {
		verdict = r.unread(err)
	}
	for _, f := range r.findings {
		verdict.Add(f)
	}
	verdict.Demo = read.Demo || r.now.Demo
	return verdict, nil
}

// narrow returns the settings that read only what can change the verdict.
func (s Settings) narrow(read scan.Settings) scan.Settings {
	if s.Compares() {
		read = read.ForComparing()
	} else {
		read.Link, read.LayoutsOnly, read.Ethtool, read.Resources = true, true, false, false
	}
	read.UplinksOnly, read.Owners, read.StatesOfSlow = true, false, len(s.Expect) > 0
	if s.Cable != nil {
		read.Only = s.Cable.Device
	}
	return read
}

func (r *run) check() (rules.Verdict, error) {
	source, err := probe.Open(r.read, r.From)
	if err != nil {
		return rules.Verdict{}, err
	}
	defer source.Close()
	var base *baseline
	if r.Since != "" {
		base = openBaseline(r.Since, r.read.Timeout)
		defer base.close()
	}
	first, err := source.Read(time.Now().Add(r.read.Timeout))
	if err != nil {
		return rules.Verdict{}, err
	}
	compares := r.Window > 0
	if base != nil {
		compares = r.recall(base, first)
	}
	r.observe(first)
	if err := r.validate(); err != nil {
		return rules.Verdict{}, usageError{err}
	}
	if r.Window > 0 {
		if err := probe.Watch(source, r.Window, r.read.Timeout, r.observe); err != nil {
			r.findings = append(r.findings, r.cannotRead(err)) // and what was seen until then is judged
		}
	}

	var since *interval.Interval
	if compares {
		since = &r.interval
		if r.From == "" && !r.read.Files {
			r.findings = append(r.findings, flapsUnseen)
		}
	}
	verdict := r.judge.Verdict(r.report, since)
	r.judge.Hold(&verdict, r.now.Time, r.Hold)
	if r.Advance && base.isUsable() {
		return r.advance(base, verdict), nil
	}
	return verdict, nil
}

// observe takes the next snapshot.
func (r *run) observe(s snapshot.Snapshot) {
	r.now = s.Selected(r.read.Selects)
	r.report = r.interval.Add(r.now)
	r.judge.Observe(r.report)
}

// validate checks the settings that name parts of the host.
func (r *run) validate() error {
	if r.Cable != nil && !r.Cable.IsIn(r.report) && !slices.ContainsFunc(r.judge.Memory.Uplinks, func(u *rules.Uplink) bool {
		return r.Cable.Port == 0 && r.Cable.IsOn(counters.Device{Name: u.Device, Address: u.Function})
	}) {
		return fmt.Errorf("--cable: %v is not an uplink of this host, or the device filters leave it out", r.Cable)
	}
	for _, threshold := range r.FailOn {
		if err := threshold.Validate(r.report); err != nil && !r.KeepGoing {
			return err
		} else if err != nil {
			f := BadConfiguration(err)
			f.Severity, f.Reason = rules.Warning, fmt.Sprintf("fail-on: %s is no known counter", threshold.Name)
			r.findings = append(r.findings, f)
		}
	}
	return nil
}

// unread is the verdict when there is no snapshot to judge. A host that could not
// be read meets no expectation; a file that could not says nothing of them.
func (r *run) unread(err error) (verdict rules.Verdict) {
	if r.From == "" {
		verdict = (&rules.Judge{Criteria: rules.Criteria{Expect: r.Expect}}).Verdict(counters.Report{}, nil)
		verdict.Findings = slices.DeleteFunc(verdict.Findings, func(f rules.Finding) bool { return f.Rule == rules.RuleNoDevice })
	}
	verdict.Add(r.cannotRead(err))
	return verdict
}

func (r *run) cannotRead(err error) rules.Finding {
	what := "the host"
	if r.From != "" {
		what = "the snapshot"
	}
	return rules.Finding{Severity: rules.Unknown, Rule: rules.RuleUnreadable, Reason: "cannot read " + what + ": " + cause(err), Detail: err.Error()}
}

// directories matches the directories of a path at the start of an error. They are
// removed so that the verdict's first line has room for the cause.
var directories = regexp.MustCompile(`^/\S*/`)

// BadConfiguration is the finding for an error in the settings.
func BadConfiguration(err error) rules.Finding {
	return rules.Finding{Severity: rules.Unknown, Rule: rules.RuleConfiguration, Reason: "bad configuration: " + directories.ReplaceAllString(cause(err), ""), Detail: err.Error(),
		Remedy: "Mend it, and test it with rdmastatd check-config."}
}

var flapsUnseen = rules.Finding{Severity: rules.Warning, Rule: rules.RuleUnreadable, Reason: "the port collector is off, so a flap can go unseen",
	Meaning: "It reads link_downed, and the counters of link integrity errors and buffer overruns.", Remedy: "Add --collector.port."}

// cause leaves out the path of an error, which would fill the first line.
func cause(err error) string {
	for {
		inner, ok := errors.AsType[*fs.PathError](err)
		if !ok {
			return err.Error()
		}
		err = inner.Err
	}
}
