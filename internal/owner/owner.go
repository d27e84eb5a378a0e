// Package owner names the job, pod, container, unit or process that a thread
// belongs to.
package owner

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/internal/text"
)

// ticksPerSecond is USER_HZ, the unit of start times in /proc.
const ticksPerSecond = 100

// An Owner is whoever a thread works for. Name is escaped text.
type Owner struct {
	Kind Kind
	Name string
	UID  string
}

// A Thread is a resolved thread.
type Thread struct {
	Owner
	// Started tells this thread from others that had or will have its id.
	Started Ticks
	// cgroups is the text that Owner was found in.
	cgroups string
}

// Ticks is a time since boot.
type Ticks uint64

// Now returns the present time.
func Now() Ticks {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // cannot fail for this clock
	return Ticks(now.Nano() / (1e9 / ticksPerSecond))
}

// A Proc is a mounted procfs, named by its root.
type Proc string

// Host is the usual mount.
const Host Proc = "/proc"

// BootID returns the id of the running boot, or "" if it cannot be read.
func (p Proc) BootID() string {
	id, _ := os.ReadFile(string(p) + "/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}

// ErrHidden is the error for a thread that exists, but that the mount does not show.
var ErrHidden = errors.New("/proc hides other users' processes (hidepid); mount it with gid=GROUP, " +
	"and add rdmastatd to that group, as with SupplementaryGroups=GROUP in its unit")

// Resolve returns the thread that had an id at the time seen. known is the last
// answer for that id, if any, and stands until the thread moves to other cgroups.
func (p Proc) Resolve(id uint32, seen Ticks, known Thread) (Thread, error) {
	// The open directory stays with its thread, whoever gets the id next.
	dir, err := os.OpenRoot(fmt.Sprintf("%s/%d", p, id))
	if (errors.Is(err, os.ErrNotExist) || errors.Is(err, os.ErrPermission)) && exists(id) {
		return Thread{}, ErrHidden
	} else if err != nil {
		return Thread{}, err
	}
	defer func() { _ = dir.Close() }()

	// Cgroup v1 shows an exiting thread in the root. Reading in this order makes
	// sure that such a text is not taken for a move.
	cgroups, err := dir.ReadFile("cgroup")
	if err != nil {
		return Thread{}, err
	}
	started, exiting, err := readStat(dir)
	switch {
	case err != nil:
		return Thread{}, err
	case started > seen:
		return Thread{}, fmt.Errorf("thread %d has ended and its id is in use again: %w", id, os.ErrNotExist)
	case known.Kind != "" && started == known.Started && (exiting || string(cgroups) == known.cgroups):
		return known, nil
	}
	o, err := p.owner(dir, string(cgroups))
	return Thread{o, started, string(cgroups)}, err
}

// exists asks for a thread by a call that needs neither /proc nor a privilege.
func exists(id uint32) bool {
	_, err := unix.Getpgid(int(id))
	return err == nil
}

func readStat(dir *os.Root) (started Ticks, exiting bool, _ error) {
	stat, err := dir.ReadFile("stat")
	if err != nil {
		return 0, false, err
	}
	// The name, in brackets, may itself hold spaces and brackets.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	const flagsField, startTimeField, pfExiting = 6, 19, 0x4
	if len(fields) <= startTimeField {
		return 0, false, fmt.Errorf("%s/stat has no start time", dir.Name())
	}
	flags, flagsErr := strconv.ParseUint(fields[flagsField], 10, 64)
	ticks, err := strconv.ParseUint(fields[startTimeField], 10, 64)
	return Ticks(ticks), flags&pfExiting != 0, errors.Join(flagsErr, err)
}

func (p Proc) owner(dir *os.Root, cgroups string) (Owner, error) {
	status, err := dir.ReadFile("status")
	if err != nil {
		return Owner{}, err
	}
	kind, name, ok := classify(cgroups)
	if !ok {
		// The process's name, since a thread often has its own.
		comm, err := os.ReadFile(fmt.Sprintf("%s/%s/comm", p, statusField(string(status), "Tgid")))
		if err != nil {
			return Owner{}, err
		}
		kind, name = Process, strings.TrimSuffix(string(comm), "\n")
	}
	return Owner{Kind: kind, Name: text.Escape(name), UID: statusField(string(status), "Uid")}, nil
}

// statusField returns the first value on a line of /proc/PID/status, in which
// the kernel escapes the newlines of a name.
func statusField(status, key string) string {
	_, rest, _ := strings.Cut(status, "\n"+key+":")
	for value := range strings.FieldsSeq(rest) {
		return value
	}
	return ""
}
