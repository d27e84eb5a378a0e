package schedule

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/atomicfile"
)

// The mlx5 driver gives up on a firmware command after about a minute, and then
// loses one of the card's 31 command slots until the firmware answers. With
// none left, no job can open the card. So a call that has timed out is repeated
// only rarely.
const (
	// TimedOutAfter is the least time for which a call that timed out has run.
	TimedOutAfter = 5 * time.Second
	// forgetAfter is the time since the last timeout after which a call that
	// succeeds starts with a clean record.
	forgetAfter = 24 * time.Hour
)

// pauseAfter returns the pause after the nth timeout: 30 s, 10 minutes, an hour,
// and then six times as long each time. That allows 3 calls in the first hour,
// and 5 in the first day.
func pauseAfter(n int) time.Duration {
	if n <= 1 {
		return 30 * time.Second
	}
	return time.Duration(float64(10*time.Minute) * math.Pow(6, float64(min(n-2, 6))))
}

// A CallKind describes one kind of call to a device's firmware.
type CallKind struct {
	// Name is a word for files and messages.
	Name string
	// Lock names the Journal's lock that a device's calls of this kind take. At
	// most one of a user's processes is stuck under each lock. Calls that take the
	// RTNL lock share one for the whole host instead.
	Lock      string
	TakesRTNL bool
	// HidesTimeouts marks an ethtool call. The driver reports success whatever becomes
	// of its commands, so a slow one always counts as a timeout.
	HidesTimeouts bool
	// MayHideTimeouts marks a call that succeeds although some of its commands
	// timed out. A slow one that succeeds is suspected of that.
	MayHideTimeouts bool
}

// A record is the timeouts of one kind of call. Its times count from boot.
type record struct {
	Timeouts int           `json:"timeouts"`
	Last     time.Duration `json:"last_ns"`
	// Until is the end of the pause. It is 0 if the only timeout is a suspected one.
	Until time.Duration `json:"until_ns"`
}

// A Caller makes one kind of call to one registration of a device. A reset or
// reload of the card makes a new registration, which has no timeouts. A Caller
// is not safe for concurrent use.
type Caller struct {
	journal    *Journal
	kind       CallKind
	device     string
	lock, file string
	hasCalled  bool
	record     record
}

// NewCaller returns a Caller. The device's name is for the log, and its id is part
// of the names of files.
func (j *Journal) NewCaller(kind CallKind, device, id string) *Caller {
	c := &Caller{journal: j, kind: kind, device: device, file: id + "." + kind.Name}
	if c.lock = id + "." + kind.Lock + ".lock"; kind.TakesRTNL {
		c.lock = "rtnl.lock"
	}
	return c
}

// Do calls f and returns its error, unless such calls are paused or this one
// times out. The first call waits for any that another process is making.
func (c *Caller) Do(f func() error) error { return c.DoAfter(func() {}, f) }

// DoAfter is Do with a first step that may block for reasons other than the
// device, and so is not timed.
func (c *Caller) DoAfter(untimed func(), f func() error) (err error) {
	j := c.journal
	if err := c.Paused(); err != nil {
		return err
	}
	// After a timeout too, since another process may have tried meanwhile.
	consult := !c.hasCalled || c.record.Timeouts > 0
	c.hasCalled = true
	j.whileLocked(c.lock, c.file, consult, func() {
		if consult {
			j.load(c.file, &c.record)
		}
		if err = c.Paused(); err != nil {
			return
		}
		untimed()
		began := j.now()
		err = f()
		err = c.judge(j.now()-began, err)
	})
	return err
}

// Paused returns an error while calls are paused after a timeout.
func (c *Caller) Paused() error {
	if c.record.Until == 0 {
		return nil
	}
	if left := c.record.Until - c.journal.now(); left > 0 {
		return &TimeoutError{Call: c.kind.Name, Pause: left}
	}
	return nil
}

// judge records how a call ended, and returns its error.
func (c *Caller) judge(took time.Duration, err error) error {
	j, r := c.journal, &c.record
	switch slow := took > TimedOutAfter; {
	case slow && (err != nil || c.kind.HidesTimeouts):
		r.add(j.now(), false)
	case slow && c.kind.MayHideTimeouts:
		r.add(j.now(), true)
	case err == nil && r.Timeouts > 0 && (r.Until == 0 || j.now()-r.Last > forgetAfter):
		*r = record{Last: j.now()}
	default:
		return err
	}
	j.store(c.file, *r)
	if r.Until == 0 {
		return nil
	}
	j.log.Warn("a firmware call timed out; backing off, because each timeout costs the card a command slot",
		"device", c.device, "call", c.kind.Name, "took", took.Round(time.Second), "timeouts", r.Timeouts, "retry_in", r.Until-r.Last)
	return c.Paused()
}

// add counts a timeout. One that is only suspected starts no pause if it is the
// first, and the next success then forgets it.
func (r *record) add(at time.Duration, suspected bool) {
	r.Timeouts, r.Last = r.Timeouts+1, at
	if r.Timeouts > 1 || !suspected {
		r.Until = at + pauseAfter(r.Timeouts)
	}
}

// noteKilled records a call whose process was killed, so that nobody saw
// whether it timed out.
func (j *Journal) noteKilled(h holder) {
	if j.now()-h.began > TimedOutAfter {
		var r record
		j.load(h.record, &r)
		r.add(max(h.began, r.Last), true)
		j.store(h.record, r)
	}
}

// load replaces r with the stored record, unless that is older or missing.
func (j *Journal) load(file string, r *record) {
	if j.prefix == "" {
		return
	}
	var stored record
	if data, err := os.ReadFile(j.prefix + file); err == nil && json.Unmarshal(data, &stored) == nil && stored.Last >= r.Last {
		*r = stored
	}
}

func (j *Journal) store(file string, r record) {
	if j.prefix == "" {
		return
	}
	data, _ := json.Marshal(r) // has no value that can fail
	if err := atomicfile.Write(j.prefix+file, data, 0o600, atomicfile.Volatile); err != nil {
		j.log.Warn("a restart will forget the calls that timed out", "err", err)
	}
}

// A TimeoutError is the error of a call that timed out, and of those that are
// not made because of it.
type TimeoutError struct {
	Call  string
	Pause time.Duration
}

func (e *TimeoutError) Error() string {
	return fmt.Sprintf("the firmware timed out (%s); the next try is in %v, or after a reset of the card", e.Call, e.Pause.Round(time.Second))
}
