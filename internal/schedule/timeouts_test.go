package schedule

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

var (
	errRefused = errors.New("refused")
	plainCall  = CallKind{Name: "plain"}
	stateCall  = CallKind{Name: "state", MayHideTimeouts: true}
	rtnlCall   = CallKind{Name: "ethtool", TakesRTNL: true, HidesTimeouts: true}
)

// A host has a clock, and a directory that its processes share.
type host struct {
	dir string
	now time.Duration
}

func newHost(t *testing.T) *host { return &host{dir: t.TempDir(), now: sinceBoot()()} }

// process returns the Caller of a new process.
func (h *host) process(kind CallKind, registration uint64) *Caller {
	j := OpenJournal(h.dir, "boot", slog.New(slog.DiscardHandler))
	j.now = func() time.Duration { return h.now }
	return j.NewCaller(kind, "d", fmt.Sprint(registration))
}

// call reports whether a call that takes a time was made.
func (h *host) call(c *Caller, takes time.Duration, err error) (made bool) {
	_ = c.Do(func() error {
		made, h.now = true, h.now+takes
		return err
	})
	return made
}

func TestCallsThatTimeOutAreRare(t *testing.T) {
	const hang = 6 * time.Second
	for name, try := range map[string]func(*host, *Caller) bool{
		"one process":    func(h *host, c *Caller) bool { return h.call(c, hang, errRefused) },
		"new processes":  func(h *host, _ *Caller) bool { return h.call(h.process(plainCall, 1), hang, errRefused) },
		"ethtool":        func(h *host, _ *Caller) bool { return h.call(h.process(rtnlCall, 1), hang, nil) },
		"a hidden one":   func(h *host, _ *Caller) bool { return h.call(h.process(stateCall, 1), hang, nil) },
		"between others": func(h *host, c *Caller) bool { return h.call(c, 0, nil) && h.call(c, hang, errRefused) },
		"killed processes": func(h *host, _ *Caller) bool {
			c := h.process(plainCall, 1)
			return h.call(c, 0, errRefused) && c.journal.tryLock(c.lock, holder{math.MaxInt32, h.now, c.file}) == nil
		},
	} {
		h := newHost(t)
		c, began, inAnHour, inADay := h.process(plainCall, 1), h.now, 0, 0
		for ; h.now < began+24*time.Hour; h.now += 20*time.Second + (h.now-began)/100 {
			if try(h, c) {
				inADay++
			}
			if h.now < began+time.Hour {
				inAnHour = inADay
			}
		}
		if inAnHour != 3 || inADay != 5 {
			t.Errorf("%s: %d calls in an hour and %d in a day, want 3 and 5", name, inAnHour, inADay)
		}
	}
}

func TestWhatATimeoutDoesNotStop(t *testing.T) {
	h := newHost(t)
	h.call(h.process(rtnlCall, 1), time.Minute, nil)
	if !h.call(h.process(plainCall, 1), 0, nil) || !h.call(h.process(rtnlCall, 2), 0, nil) {
		t.Error("another kind of call or another registration is paused")
	}
	c := h.process(plainCall, 3)
	if !h.call(c, time.Minute, nil) || !h.call(c, TimedOutAfter, errRefused) || !h.call(c, 0, nil) {
		t.Error("a slow success or a quick failure started a pause")
	}
	c = h.process(stateCall, 4)
	for range 3 {
		if !h.call(c, time.Minute, nil) || !h.call(c, 0, nil) {
			t.Error("a single stall started a pause")
		}
	}
}

func TestTimeoutsAreForgottenAfterADay(t *testing.T) {
	h := newHost(t)
	c := h.process(plainCall, 1)
	for range 5 {
		h.call(c, time.Minute, errRefused)
		if h.now += time.Minute; !h.call(c, 0, nil) {
			t.Fatal("the pause is longer than a first one")
		}
		h.now += forgetAfter
		h.call(c, 0, nil)
	}
}

func TestFirstCallWaitsForAnotherProcess(t *testing.T) {
	open := func(dir string) *Journal { return OpenJournal(dir, "boot", slog.New(slog.DiscardHandler)) }
	for _, earlierCalls := range []int{0, 1} {
		dir := t.TempDir()
		stuck, release, ended := open(dir).NewCaller(plainCall, "d", "1"), make(chan struct{}), make(chan error, 2)
		for range earlierCalls {
			_ = stuck.Do(func() error { return nil })
		}
		go func() { ended <- stuck.Do(func() error { <-release; return nil }) }()
		for _, err := os.Lstat(dir + "/boot.1..lock"); err != nil; _, err = os.Lstat(dir + "/boot.1..lock") {
			time.Sleep(lockPoll)
		}
		go func() {
			ended <- open(dir).NewCaller(stateCall, "d", "1").Do(func() error {
				select {
				case <-release:
					return nil
				default:
					return errors.New("it did not wait")
				}
			})
		}()
		time.Sleep(10 * lockPoll)
		close(release)
		if err := errors.Join(<-ended, <-ended); err != nil {
			t.Errorf("after %d calls: %v", earlierCalls, err)
		}
		if left, _ := filepath.Glob(dir + "/*"); len(left) > 0 {
			t.Errorf("left: %v", left)
		}
	}
}

func TestJournalWithoutItsDirectory(t *testing.T) {
	link := t.TempDir() + "/link"
	if err := os.Symlink(t.TempDir(), link); err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{"", "/proc/nowhere", link} {
		h := &host{dir: dir}
		c := h.process(plainCall, 1)
		if made := fmt.Sprint(h.call(c, time.Minute, errRefused), h.call(c, 0, nil), h.call(h.process(plainCall, 1), 0, nil)); made != "true false true" {
			t.Errorf("in %q, the calls that were made: %s", dir, made)
		}
	}
}

func TestValuesOutliveTheirProcess(t *testing.T) {
	dir, want := t.TempDir(), []uint64{0, 7, math.MaxUint64}
	open := func(bootID string) *Journal { return OpenJournal(dir, bootID, slog.New(slog.DiscardHandler)) }
	for _, id := range []string{"eth0", "eth1"} {
		open("boot").StoreValues(id, want)
	}
	if err := os.Truncate(filepath.Join(dir, "boot.eth1"+valuesSuffix), 5); err != nil {
		t.Fatal(err)
	}
	if got := open("boot").LoadValues("eth0"); !slices.Equal(got, want) {
		t.Errorf("loaded %v, want %v", got, want)
	}
	if got := open("boot").LoadValues("eth1"); got != nil {
		t.Errorf("loaded %v from a file that was cut short", got)
	}
	if got := open("later").LoadValues("eth0"); got != nil {
		t.Errorf("loaded %v from an earlier boot", got)
	}
}
