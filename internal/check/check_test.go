package check

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/role"
	"github.com/rdmastatd/rdmastatd/internal/check/rules"
	"github.com/rdmastatd/rdmastatd/internal/pattern"
	"github.com/rdmastatd/rdmastatd/internal/scan"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// A state says how device b differs from a healthy one. Device a is always healthy.
type state struct {
	flaps, drops uint64
	// With releasing, a dynamic counter is being released, so the totals are held.
	down, hung, gone, noFiles, noHardware, releasing, reloaded bool
	// These are added to the name of the device, the id of the boot and the name of the host.
	name, boot, host string
}

func (s state) reading(name string, at time.Time) counters.Reading {
	r := counters.Reading{Time: at, Device: counters.Device{Name: name + s.name, Address: "pci-" + name, Registration: uint64(name[0]), Driver: "mlx5_core"},
		Results: []counters.Result{{Collector: counters.CollectHardware}, {Collector: counters.CollectPort}}}
	drops := counters.Values{Names: []string{"out_of_buffer"}, Numbers: []uint64{s.drops}}
	p := counters.Port{Number: 1, Role: role.Uplink, Link: &counters.Link{Layer: "InfiniBand", State: rdmanl.PortActive},
		Files:    counters.Values{Names: []string{"link_downed"}, Numbers: []uint64{s.flaps}},
		Hardware: counters.Hardware{Path: counters.PortRead, Samples: []counters.Values{drops}, Dumps: make([]counters.Dump, 1)}}
	p.Hardware.Layout.Names = drops.Names
	switch {
	case s.hung:
		return counters.Unread(r.Device, at, []counters.Collector{counters.CollectHardware}, counters.NoAnswer)
	case s.down:
		p.Link.State = rdmanl.PortDown
	case s.reloaded:
		r.Device.Registration += 1000
	case s.noFiles:
		p.Files, r.Results[1].Error = counters.Values{}, "EIO"
	case s.noHardware:
		p.Hardware, r.Results[0].Error = counters.Hardware{Error: "EIO"}, "EIO"
	case s.releasing:
		p.Hardware.Dumps[0].Counters = []counters.Dynamic{{Values: counters.Values{Names: drops.Names, Numbers: []uint64{0}}}}
	}
	r.Ports = []counters.Port{p}
	return r
}

// encode returns the snapshot of a host in this state.
func (s state) encode(minute int) string {
	at := time.Unix(1e9+60*int64(minute), 0)
	host := snapshot.Snapshot{Hostname: "node" + s.host, BootID: "boot" + s.boot, Time: at, Readings: []counters.Reading{state{}.reading("a", at)}}
	if !s.gone {
		host.Readings = append(host.Readings, s.reading("b", at))
	}
	return string(must(host.Encode()))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, contents string) string {
	path := filepath.Join(t.TempDir(), "file.json")
	succeed(t, os.WriteFile(path, []byte(contents), 0o600))
	return path
}

// expect runs a check, and compares its findings or its error with want.
func expect(t *testing.T, read scan.Settings, settings Settings, want string) {
	t.Helper()
	verdict, err := Run(read, settings)
	var found []string
	for _, f := range verdict.Findings {
		found = append(found, fmt.Sprint(f.Severity, ": ", f.Heading()))
	}
	if err != nil {
		found = append(found, "usage: "+err.Error())
	}
	if got := strings.Join(found, "; "); got != want {
		t.Errorf("the check gives %q, want %q", got, want)
	}
}

const (
	flapped  = "fault: b/1: link flap: link_downed rose by 1"
	wentDown = "fault: b/1: the port went from ACTIVE to DOWN"
	dropped  = "warning: b/1: out_of_buffer rose by 2"
	unusable = "unknown: cannot use the baseline: "
)

func TestAdvanceReplacesOnlyABaselineThatItCouldUse(t *testing.T) {
	const rebooted = "warning: rebooted: the baseline no longer applies"
	withCheck := func(field string) string { return strings.Replace(state{}.encode(0), "{", `{"check":`+field+",", 1) }
	for _, c := range []struct {
		name, contents, want string
		// A file that is replaced gives wantAdvancing with --advance.
		replaced      bool
		wantAdvancing string
	}{
		{"missing", "", unusable + "no such file or directory", true, ""},
		{"empty", "", unusable + "it is empty", true, ""},
		{"as old as the snapshot", state{}.encode(5), flapped, true, flapped},
		{"from before a reboot", state{boot: "2"}.encode(0), rebooted, true, rebooted},
		{"another kind of file", "root:x:0:0", unusable + "it is not an rdmastatd snapshot", false, ""},
		{"damaged", withCheck("7"), unusable + `it is damaged in its "check" field`, false, ""},
		{"damaged in an uplink", withCheck(`{"uplinks":[null]}`), unusable + `it is damaged in its "check" field`, false, ""},
		{"from another host", state{boot: "2", host: "2"}.encode(0), unusable + "it is from another host, node2", false, ""},
		{"newer", state{}.encode(6), unusable + "it is newer than the snapshot to judge", false, ""},
	} {
		t.Run("it is "+c.name, func(t *testing.T) {
			s := Settings{Since: write(t, c.contents), From: write(t, state{flaps: 1}.encode(5))}
			if c.name == "missing" {
				succeed(t, os.Remove(s.Since))
			}
			expect(t, scan.Settings{}, s, c.want)
			if s.Advance = true; c.replaced {
				expect(t, scan.Settings{}, s, c.wantAdvancing)
				expect(t, scan.Settings{}, Settings{Since: s.Since, From: write(t, state{flaps: 2}.encode(6))}, flapped)
			} else if expect(t, scan.Settings{}, s, c.want); string(must(os.ReadFile(s.Since))) != c.contents {
				t.Error("the file was overwritten")
			}
		})
	}
}

func TestAdvanceReportsEachEventOnceAndLosesNone(t *testing.T) {
	type step struct {
		state
		exclude, want string
	}
	for name, steps := range map[string][]step{
		"an event is reported once and a state every time": {
			{state{flaps: 1, down: true}, "", wentDown + "; " + flapped}, {state{flaps: 1, down: true}, "", wentDown}, {state{flaps: 1}, "", ""}},
		"a device stays gone": {
			{state{gone: true}, "", "fault: b: the device went away"}, {state{gone: true}, "", "fault: b: the device went away"}, {state{gone: true}, "b", ""}},
		"a reboot forgets what was there": {
			{state{gone: true, boot: "2"}, "b", "warning: rebooted: the baseline no longer applies"}, {state{flaps: 1, down: true, boot: "2"}, "", ""}},
		"a reload is reported once": {
			{state{reloaded: true, flaps: 1}, "", "warning: b: reloaded: the baseline no longer applies"}, {state{reloaded: true, flaps: 2}, "", flapped}},
		"a device comes and is then compared": {
			{state{gone: true, boot: "2"}, "", "warning: rebooted: the baseline no longer applies"}, {state{hung: true, boot: "2"}, "", "unknown: b: cannot read the hardware counters"},
			{state{boot: "2"}, "", ""}, {state{flaps: 1, boot: "2"}, "", flapped}},
		"a device does not answer": {
			{state{hung: true}, "", "unknown: b: cannot read the hardware counters"}, {state{flaps: 1}, "", flapped}},
		"a device is excluded": {
			{state{flaps: 1}, "b", ""}, {state{flaps: 1}, "", flapped}},
		"a device is excluded and out of sight": {
			{state{gone: true}, "b", ""}, {state{flaps: 1}, "", flapped}},
		"a device is renamed out of the filters": {
			{state{flaps: 1, name: "2"}, "b2", ""}, {state{flaps: 1}, "", flapped}},
		"the files cannot be read": {
			{state{noFiles: true}, "", "unknown: b/1: link_downed can no longer be read; warning: b: cannot read the port's counters/"}, {state{flaps: 1}, "", flapped}},
		"the hardware counters cannot be read": {
			{state{noHardware: true, flaps: 1}, "", flapped + "; unknown: b/1: cannot read the hardware counters"}, {state{flaps: 1, drops: 2}, "", dropped}},
		"the totals of errors are held": {
			{state{releasing: true, drops: 4}, "", ""}, {state{drops: 2}, "", dropped}, {state{drops: 2}, "", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			since := write(t, state{}.encode(0))
			for minute, s := range steps {
				var read scan.Settings
				if s.exclude != "" {
					read.Exclude = []pattern.Pattern{must(pattern.Compile(s.exclude))}
				}
				expect(t, read, Settings{Since: since, From: write(t, s.encode(minute)), Advance: true}, s.want)
			}
			if n := len(must(snapshot.Load(since)).Readings); n > 2 {
				t.Errorf("the baseline has %d readings of 2 devices", n)
			}
		})
	}
}

func TestAHeldFaultLastsItsTimeWhateverLaterRunsExpect(t *testing.T) {
	s := Settings{Since: write(t, state{}.encode(0)), From: write(t, state{flaps: 1}.encode(1)), Advance: true, Hold: 30 * time.Minute}
	expect(t, scan.Settings{}, s, flapped)
	s.Hold, s.Expect = 0, []rules.Expectation{must(rules.ParseExpectation("ports=1,device=a"))}
	s.From = write(t, state{flaps: 1}.encode(30))
	expect(t, scan.Settings{}, s, flapped)
	s.From = write(t, state{flaps: 1}.encode(31))
	expect(t, scan.Settings{}, s, "")
}

// The test's lock stops a check just before it writes, so that something else can come first.
// edited returns a file with a healthy host's snapshot, as a function has changed it.
func edited(t *testing.T, minute int, edit func(*snapshot.Snapshot)) string {
	s := must(snapshot.Decode([]byte(state{}.encode(minute))))
	edit(&s)
	return write(t, string(must(s.Encode())))
}

func TestAFaultIsHeldWhileEveryCardIsLent(t *testing.T) {
	const crashed = "fault: pci-a: the firmware crashed"
	baseline := write(t, "")
	for minute, want := range []string{"", crashed, crashed} {
		now := edited(t, minute, func(s *snapshot.Snapshot) {
			s.Readings, s.OtherFunctions = []counters.Reading{}, []counters.Function{{Address: "pci-a", Status: counters.Lent,
				Reporters: []counters.Reporter{{Name: counters.FatalReporter, Healthy: true, Errors: uint64(min(minute, 1))}}}}
		})
		expect(t, scan.Settings{}, Settings{Since: baseline, From: now, Advance: true, Hold: time.Hour}, want)
	}
}

func TestTestingOneCableLosesNoEventOfAnother(t *testing.T) {
	twoPorts := func(minute int, flaps uint64) string {
		return edited(t, minute, func(s *snapshot.Snapshot) {
			second := state{flaps: flaps}.reading("a", s.Time).Ports[0]
			second.Number = 2
			s.Readings[0].Ports = append(s.Readings[0].Ports, second)
		})
	}
	baseline := twoPorts(0, 0)
	must(Run(scan.Settings{}, Settings{Since: baseline, From: twoPorts(1, 1), Advance: true, Criteria: rules.Criteria{Cable: &rules.Cable{Device: "a", Port: 1}}}))
	expect(t, scan.Settings{}, Settings{Since: baseline, From: twoPorts(2, 1)}, "fault: a/2: link flap: link_downed rose by 1")
}

func TestACheckThatWaitsToAdvance(t *testing.T) {
	const both = wentDown + "; " + flapped
	overtake := func(hold time.Duration) func(*testing.T, Settings) {
		return func(t *testing.T, s Settings) {
			first := Settings{Since: write(t, state{}.encode(0)), From: s.From, Advance: true, Hold: hold}
			expect(t, scan.Settings{}, first, both)
			succeed(t, os.Rename(first.Since, s.Since))
		}
	}
	for _, c := range []struct {
		name           string
		meanwhile      func(*testing.T, Settings)
		want, wantNext string
	}{
		{"leaves the events to one that was first", overtake(0), wentDown, wentDown},
		{"reports what that one holds", overtake(time.Hour), both, both},
		{"does not bring back a removed baseline", func(t *testing.T, s Settings) { succeed(t, os.Remove(s.Since)) }, both, ""},
		{"does not wait for ever", func(*testing.T, Settings) {}, both, wentDown},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := Settings{Since: write(t, state{}.encode(0)), From: write(t, state{flaps: 1, down: true}.encode(1)), Advance: true}
				locked, done := must(os.Open(s.Since)), make(chan struct{})
				defer func() { _ = locked.Close() }()
				succeed(t, unix.Flock(int(locked.Fd()), unix.LOCK_EX))
				go func() { defer close(done); expect(t, scan.Settings{}, s, c.want) }()
				synctest.Wait()
				c.meanwhile(t, s)
				<-done
				expect(t, scan.Settings{}, s, c.wantNext)
			})
		})
	}
}

func TestAdvanceFollowsALinkAndKeepsPermissions(t *testing.T) {
	defer unix.Umask(unix.Umask(0o027))
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	expect(t, scan.Settings{}, Settings{Since: target, From: write(t, state{}.encode(0)), Advance: true}, "")
	if mode := must(os.Stat(target)).Mode(); mode != 0o640 {
		t.Errorf("a new baseline has the mode %v, want that of the umask", mode)
	}
	succeed(t, os.Chmod(target, 0o604))
	succeed(t, os.Symlink("target", link))
	from := write(t, state{flaps: 1}.encode(1))
	expect(t, scan.Settings{}, Settings{Since: link, From: from, Advance: true}, flapped)
	expect(t, scan.Settings{}, Settings{Since: target, From: from}, "")
	if l, f := must(os.Lstat(link)).Mode(), must(os.Stat(target)).Mode(); l.Type() != fs.ModeSymlink || f != 0o604 {
		t.Errorf("the link has the mode %v and its target %v", l, f)
	}
}

func TestBadSettingsAreUsageErrorsAndBadFilesAreFindings(t *testing.T) {
	base, now, gone := write(t, state{}.encode(0)), write(t, state{flaps: 1}.encode(1)), write(t, state{gone: true}.encode(1))
	misspelled := rules.Criteria{FailOn: []rules.Threshold{{Name: "symbol_eror", Rise: 1, Where: "--fail-on"}}}
	cable := func(name string) rules.Criteria { return rules.Criteria{Cable: must(rules.ParseCable(name))} }
	for _, c := range []struct {
		name     string
		settings Settings
		want     string
	}{
		{"a misspelled threshold is refused", Settings{Criteria: misspelled, Since: base, From: now, Advance: true},
			`usage: --fail-on: "symbol_eror" is no known counter, and no port has it; did you mean symbol_error?`},
		{"it is a warning with KeepGoing, and the refusal did not advance", Settings{Criteria: misspelled, Since: base, From: now, KeepGoing: true},
			flapped + "; warning: fail-on: symbol_eror is no known counter"},
		{"a cable that was never there is refused", Settings{Criteria: cable("b/2"), Since: base, From: now},
			"usage: --cable: b/2 is not an uplink of this host, or the device filters leave it out"},
		{"a cable whose device went is a fault", Settings{Criteria: cable("b"), Since: base, From: gone}, "fault: b: the device went away"},
		{"a cable on an unknown device is refused", Settings{Criteria: cable("c"), Since: base, From: now},
			"usage: --cable: c is not an uplink of this host, or the device filters leave it out"},
		{"a known threshold is accepted", Settings{Criteria: rules.Criteria{FailOn: []rules.Threshold{{Name: "out_of_buffer", Rise: 1}}}, Since: base, From: now}, flapped},
		{"nothing is compared without a baseline", Settings{From: now}, ""},
		{"a cable is judged alone", Settings{Criteria: cable("a/1"), Since: base, From: gone}, "unknown: a/1: the cable's error counters could not be compared"},
		{"a bad snapshot says nothing of expectations", Settings{Criteria: rules.Criteria{Expect: []rules.Expectation{{Ports: 2}}}, From: write(t, "")},
			"unknown: cannot read the snapshot: it is empty"},
		{"the baseline cannot be written", Settings{Since: filepath.Join(t.TempDir(), "absent", "baseline"), From: now, Advance: true},
			"unknown: cannot write the baseline: no such file or directory"},
	} {
		t.Run(c.name, func(t *testing.T) { expect(t, scan.Settings{}, c.settings, c.want) })
	}
}

func TestTheCountersOfFlapsAreReadOnlyForAComparison(t *testing.T) {
	for _, s := range []Settings{{}, {Since: "baseline.json"}, {Window: time.Second}} {
		read, compares := s.narrow(scan.Settings{Ethtool: true}), s.Since != "" || s.Window != 0
		if !read.Link || !read.UplinksOnly || read.Carrier != compares || read.Ethtool != compares || read.LayoutsOnly == compares {
			t.Errorf("the settings %+v read %+v", s, read)
		}
	}
}
