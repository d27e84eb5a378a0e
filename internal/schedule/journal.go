package schedule

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// lockPoll is how often a process looks whether another's call has ended.
const lockPoll = 5 * time.Millisecond

// A Journal tells later processes of the calls that timed out, and of those
// that are still running. It keeps three kinds of file in a directory:
//
//   - A record holds the timeouts of one kind of call on one device.
//   - A lock names the process that is inside a call. It is a symbolic link and
//     not a file lock, because a killed process keeps all its file locks for as
//     long as any one of its threads is stuck.
//   - A list of values holds a call's last result. A later process compares its own
//     result with that, in place of making the call twice.
//
// No fault of the directory stops a call. Each process then remembers only its
// own timeouts.
type Journal struct {
	// prefix begins each file's path. It is empty without a directory.
	prefix  string
	log     *slog.Logger
	process int
	// now returns the time since boot, which no change of the clock disturbs.
	now func() time.Duration
	// calls is read-locked by each running call, and locked for good by Close.
	calls sync.RWMutex
}

// OpenJournal returns a Journal that keeps its files in dir, which it creates.
// With no dir, it keeps none.
func OpenJournal(dir, bootID string, log *slog.Logger) *Journal {
	j := &Journal{log: log, now: sinceBoot(), process: os.Getpid()}
	if dir == "" {
		return j
	}
	if err := makePrivateDir(dir); err != nil {
		log.Warn("a restart will forget the calls that timed out", "err", err)
		return j
	}
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), bootID) {
			_ = os.Remove(filepath.Join(dir, e.Name()))
		}
	}
	j.prefix = filepath.Join(dir, bootID) + "."
	return j
}

// makePrivateDir refuses a directory that another user has put there, since
// that user could then stop our reads.
func makePrivateDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Lstat(dir)
	if err == nil && (!info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid()) {
		err = fmt.Errorf("%s is not a directory of this user", dir)
	}
	return err
}

// Close waits until the running calls have ended and are recorded, and blocks
// all later ones. It is for a process that is about to exit.
func (j *Journal) Close() { j.calls.Lock() }

// sinceBoot returns a clock that counts from boot, and makes no system call.
func sinceBoot() func() time.Duration {
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) // cannot fail for this clock
	began := time.Now()
	return func() time.Duration { return time.Duration(uptime.Nano()) + time.Since(began) }
}

// A holder is the content of a lock.
type holder struct {
	process int
	began   time.Duration
	// record names the record of the call.
	record string
}

const holderFormat = "%d %d %s"

// tryLock takes a lock unless somebody has it.
func (j *Journal) tryLock(name string, h holder) error {
	return os.Symlink(fmt.Sprintf(holderFormat, h.process, h.began, h.record), j.prefix+name)
}

func (j *Journal) unlock(name string) { _ = os.Remove(j.prefix + name) }

// lock takes a lock. If its holder is still in its call, lock fails and reports the
// lock as busy.
func (j *Journal) lock(name, record string) (locked, busy bool) {
	for {
		err := j.tryLock(name, holder{j.process, j.now(), record})
		if !os.IsExist(err) {
			return err == nil, false
		}
		target, err := os.Readlink(j.prefix + name)
		if os.IsNotExist(err) {
			continue
		}
		var h holder
		_, err = fmt.Sscanf(target, holderFormat, &h.process, &h.began, &h.record)
		if err == nil && h.isRunning() {
			return false, true
		}
		if removeErr := os.Remove(j.prefix + name); removeErr == nil && err == nil {
			j.noteKilled(h)
		} else if removeErr != nil && !os.IsNotExist(removeErr) {
			return false, false
		}
	}
}

// isRunning reports whether the process that took a lock can still be in its call.
// One that was killed is a zombie, and keeps any thread that is stuck.
func (h holder) isRunning() bool {
	const ticksPerSecond, stateField, threadsField, startField = 100, 0, 17, 19
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", h.process))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startField {
		return false
	}
	started, _ := strconv.ParseInt(fields[startField], 10, 64)
	state := fields[stateField]
	hasReusedID := time.Duration(started)*(time.Second/ticksPerSecond) > h.began
	return !hasReusedID && (strings.Contains("RSD", state) || state == "Z" && fields[threadsField] != "1")
}

// lockAfter is when a call takes its lock, if it did not before it began.
const lockAfter = 250 * time.Millisecond

// whileLocked runs f so that other processes can see it running.
//
// With wait, f runs only once the lock is free. Without, the lock is taken only
// if f turns out to be slow, which spares a long-running process two changes
// to the directory for each call.
func (j *Journal) whileLocked(name, record string, wait bool, f func()) {
	j.calls.RLock()
	defer j.calls.RUnlock()
	if j.prefix == "" {
		f()
		return
	}
	if wait {
		locked, busy := j.lock(name, record)
		for ; busy; locked, busy = j.lock(name, record) {
			j.calls.RUnlock() // Close does not wait for a call that has not begun
			time.Sleep(lockPoll)
			j.calls.RLock()
		}
		if locked {
			defer j.unlock(name)
		}
		f()
		return
	}
	h, locked := holder{j.process, j.now(), record}, make(chan bool, 1)
	slow := time.AfterFunc(lockAfter, func() { locked <- j.tryLock(name, h) == nil })
	f()
	if !slow.Stop() && <-locked {
		j.unlock(name)
	}
}
