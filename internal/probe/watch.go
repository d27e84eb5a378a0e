package probe

import (
	"time"

	"github.com/rdmastatd/rdmastatd/internal/scan"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
)

// A window is read about windowReads times, with pauses within these bounds. The
// longest pause is short enough for no wrap to be missed.
const (
	windowReads        = 60
	minPause, maxPause = time.Second, 5 * time.Second
)

// A Reader gives snapshots, as a [Probe] does.
type Reader interface {
	Read(deadline time.Time) (snapshot.Snapshot, error)
	Close()
}

// Open returns this host, or the snapshot in a file if one is named.
func Open(settings scan.Settings, file string) (Reader, error) {
	if file != "" {
		return savedHost(file), nil
	}
	return Start(settings)
}

type savedHost string

func (path savedHost) Read(time.Time) (snapshot.Snapshot, error) { return snapshot.Load(string(path)) }
func (savedHost) Close()                                         {}

// Watch reads a host throughout a window that begins now, and once more at its end.
// It goes by the monotonic clock, so setting the time changes nothing.
func Watch(host Reader, window, timeout time.Duration, observe func(snapshot.Snapshot)) error {
	end, pause := time.Now().Add(window), min(max(window/windowReads, minPause), maxPause)
	for {
		left := time.Until(end)
		time.Sleep(min(left, pause))
		s, err := host.Read(time.Now().Add(timeout))
		if err != nil {
			return err
		}
		if observe(s); left <= pause {
			return nil
		}
	}
}
