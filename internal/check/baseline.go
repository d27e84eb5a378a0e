package check

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/internal/atomicfile"
	"github.com/rdmastatd/rdmastatd/internal/check/rules"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
)

// maxLockWait is the longest wait for another check to finish writing. Whoever can
// read the file can lock it, so the wait must end.
const maxLockWait = 500 * time.Millisecond

var errOvertaken = errors.New("another check has advanced the baseline")

// A baseline is the file of --since, as it was when the check began.
type baseline struct {
	path string
	// file stays open, so that its identity shows whether it has been replaced.
	file *os.File
	snapshot.Snapshot
	// memory is nil in a plain snapshot.
	memory *rules.Memory
	// err says why the file cannot be used.
	err error
}

func openBaseline(path string, timeout time.Duration) *baseline {
	b := &baseline{path: path}
	if b.file, b.err = snapshot.Open(path, timeout); b.err == nil {
		b.Snapshot, b.err = snapshot.Read(b.file)
	}
	if b.err == nil && b.Check != nil {
		b.memory = new(rules.Memory)
		if err := json.Unmarshal(b.Check, b.memory); err != nil || slices.Contains(b.memory.Uplinks, nil) {
			b.err = &fs.PathError{Op: "read", Path: path, Err: errors.New(`it is damaged in its "check" field`)}
		}
	}
	return b
}

func (b *baseline) close() { _ = b.file.Close() }

// isMissing is also true of an empty file, which a full disk leaves.
func (b *baseline) isMissing() bool {
	return errors.Is(b.err, fs.ErrNotExist) || errors.Is(b.err, snapshot.ErrEmpty)
}

// isUsable reports whether the file may be replaced.
func (b *baseline) isUsable() bool { return b.err == nil || b.isMissing() }

// replace writes the next baseline, unless another check has done so meanwhile.
// It follows a link, and keeps the file's permissions.
func (b *baseline) replace(next snapshot.Snapshot) error {
	data, err := next.Encode()
	if err != nil {
		return err
	}
	mask := unix.Umask(0o077)
	unix.Umask(mask)
	path, perm := b.path, fs.FileMode(0o666&^mask)
	if b.file != nil {
		b.lock()
		opened, err := b.file.Stat()
		if err != nil {
			return err
		}
		if !opened.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file", path)
		}
		if present, err := os.Stat(path); err == nil && !os.SameFile(opened, present) {
			return errOvertaken
		} else if err != nil {
			return nil // it was removed to accept a change, and the next check starts afresh
		}
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
		perm = opened.Mode().Perm()
	}
	return atomicfile.Write(path, data, perm, atomicfile.Synced)
}

// lock keeps other checks from replacing the file until it is closed.
func (b *baseline) lock() {
	for began := time.Now(); time.Since(began) < maxLockWait; time.Sleep(5 * time.Millisecond) {
		if err := unix.Flock(int(b.file.Fd()), unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			return
		}
	}
}

func baselineProblem(verb string, err error) rules.Finding {
	return rules.Finding{Severity: rules.Unknown, Rule: rules.RuleBaseline, Reason: "cannot " + verb + " the baseline: " + cause(err), Detail: err.Error(),
		Remedy: "Check the path and its permissions. To start afresh, remove the file and use --advance."}
}
