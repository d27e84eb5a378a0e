package monitor

import (
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/atomicfile"
)

const (
	stateFileName = "state.jsonl"
	// keepUnlisted is how long the totals of a device outlive its listing. It may
	// be in another network namespace, or excluded for a while.
	keepUnlisted = time.Hour
	// writeDelay lets the devices of one poll share a write.
	writeDelay = 200 * time.Millisecond
)

// A State holds each registration's saved Ledger, and keeps a file of them.
// No fault of that file stops anything: it is logged once.
type State struct {
	path, bootID string
	log          *slog.Logger
	// last is the file as it was last written. Only the writer uses it.
	last fs.FileInfo

	// mu guards the rest. It is not held during a write.
	mu      sync.Mutex
	entries map[uint64]*stateEntry
	// listed is the latest listing of the devices.
	listed []counters.Device
	dirty  bool
	// written is closed when the writer has caught up. It is nil without a writer.
	written chan struct{}
	delayed *time.Timer
	failing bool
}

// OpenState loads what dir holds of this boot. With no dir nothing is stored.
func OpenState(dir, bootID string, log *slog.Logger) *State {
	s := &State{bootID: bootID, log: log, entries: map[uint64]*stateEntry{}}
	if dir == "" {
		return s
	}
	s.path = filepath.Join(dir, stateFileName)
	s.removeLeftovers()

	data, err := os.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return s
	} else if err != nil {
		s.noteFailure(err)
		return s
	}
	entries, err := decodeState(data, bootID)
	if err != nil {
		aside := s.path + ".unusable"
		s.failing = os.Rename(s.path, aside) != nil
		log.Warn("cannot use the state file; totals start from the kernel's values", "file", s.path, "err", err, "kept", aside)
		return s
	}
	s.entries = entries
	s.last, _ = os.Stat(s.path)
	return s
}

// removeLeftovers removes the temporary files of killed daemons, but not that
// of one which is writing now.
func (s *State) removeLeftovers() {
	leftovers, _ := filepath.Glob(atomicfile.TempPattern(s.path))
	for _, path := range leftovers {
		if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > time.Minute {
			_ = os.Remove(path)
		}
	}
}

func (s *State) restore(device counters.Device, ledger *counters.Ledger) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[device.Registration]; e != nil && e.Address == device.Address {
		if err := ledger.Restore(e.Ledger); err != nil {
			s.log.Warn("cannot use the saved totals", "device", device.Name, "err", err)
		}
	}
}

func (s *State) put(device counters.Device, ledger *counters.Ledger) {
	saved, err := ledger.Save()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.noteFailure(err)
		return
	}
	s.entries[device.Registration] = &stateEntry{Registration: device.Registration, Address: device.Address, Ledger: saved, own: true}
	s.dirty = true
}

func (s *State) setListed(listed []counters.Device) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listed = listed
	s.prune()
}

// prune forgets the registrations that another has replaced, or that have long
// been unlisted.
func (s *State) prune() {
	listed := s.listed
	maps.DeleteFunc(s.entries, func(registration uint64, e *stateEntry) bool {
		if slices.ContainsFunc(listed, func(d counters.Device) bool { return d.Registration == registration }) {
			e.unlisted = time.Time{}
			return false
		}
		if e.unlisted.IsZero() {
			e.unlisted = time.Now()
		}
		return time.Since(e.unlisted) > keepUnlisted ||
			e.Address != "" && slices.ContainsFunc(listed, func(d counters.Device) bool { return d.Address == e.Address })
	})
}

// sync returns once all that was put is in the file, or after the timeout: a
// file system can hang too.
func (s *State) sync(timeout time.Duration) {
	if written := s.write(); written != nil {
		select {
		case <-written:
		case <-time.After(timeout):
		}
	}
}

func (s *State) writeSoon() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.delayed == nil {
		s.delayed = time.AfterFunc(writeDelay, func() { s.write() })
	}
}

// write starts the writer if it has work, and returns its channel.
func (s *State) write() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.delayed = nil
	if s.dirty && s.path != "" && s.written == nil {
		s.written = make(chan struct{})
		go s.writeUntilClean()
	}
	return s.written
}

func (s *State) writeUntilClean() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.dirty {
		s.mu.Unlock()
		others := s.writtenByOthers()
		s.mu.Lock()
		for registration, e := range others {
			if known := s.entries[registration]; known == nil {
				s.entries[registration] = e
			} else if !known.own {
				known.Ledger = e.Ledger
			}
		}
		s.prune()
		data := encodeState(s.entries, s.bootID)
		s.dirty = false
		s.mu.Unlock()
		err := s.replaceFile(data)
		s.mu.Lock()
		if err != nil {
			s.noteFailure(err)
			s.dirty = true
			break
		}
		s.failing = false
	}
	close(s.written)
	s.written = nil
}

// writtenByOthers returns the file's entries if another daemon has written it,
// which may read other devices. There is no lock: a killed daemon with a stuck
// thread would hold it for ever.
func (s *State) writtenByOthers() map[uint64]*stateEntry {
	info, err := os.Stat(s.path)
	if err != nil || s.last != nil && os.SameFile(info, s.last) && info.ModTime().Equal(s.last.ModTime()) {
		return nil
	}
	data, _ := os.ReadFile(s.path) // what cannot be used is replaced
	entries, _ := decodeState(data, s.bootID)
	return entries
}

func (s *State) replaceFile(data []byte) error {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	// The file is of use only within this boot, so it needs no fsync.
	err := atomicfile.Write(s.path, data, 0o600, atomicfile.Volatile)
	// A full disk has no room for a second file, but the blocks of this one will do.
	// Failing that the file must go: after a restart, its old totals would be lower
	// than those already shown, and Prometheus would count all of them again.
	if err != nil && overwrite(s.path, data) == nil {
		err = nil
	} else if err != nil {
		_ = os.Remove(s.path)
	}
	s.last, _ = os.Stat(s.path)
	return err
}

// overwrite writes a file in place. If that is cut short, the checksum shows it.
func overwrite(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil {
		err = f.Truncate(int64(len(data)))
	}
	return errors.Join(err, f.Close())
}

func (s *State) noteFailure(err error) {
	if !s.failing {
		s.failing = true
		s.log.Warn("cannot keep the state file; a restart will lose wraps and sums", "file", s.path, "err", err)
	}
}
