// Package probe reads the host in a child process.
//
// A process with a thread stuck in firmware cannot exit, and keeps its files
// open. The child has none of the caller's, so the parent can always finish on
// time, and whoever reads its output sees the end of it.
package probe

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/scan"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
)

// ChildArg is the only argument of the child, whose main must call [Serve].
const ChildArg = "read-for-parent"

const (
	// maxMargin is the most of a timeout that is kept for passing the snapshot
	// back, and grace how much longer than that a busy child may take.
	maxMargin = 400 * time.Millisecond
	grace     = 500 * time.Millisecond
	// maxCrashReport is room for a panic and the stack of its goroutine.
	maxCrashReport = 8 << 10
	// errorPrefix begins a reply that is not a snapshot.
	errorPrefix = "error: "
)

type request struct {
	Settings scan.Settings
	// Timeout is not a time of day, which could be set meanwhile.
	Timeout time.Duration
	Only    []counters.Collector
}

// A Probe is a running child. It is not safe for concurrent use.
type Probe struct {
	settings scan.Settings
	requests io.Closer
	encoder  *json.Encoder
	// crash is the start of what the child wrote to its standard error. It is set
	// before replies is closed.
	crash   []byte
	replies chan []byte
	// owed is how many replies are due to requests that timed out.
	owed int
}

// Start starts a child that reads what settings ask for.
func Start(settings scan.Settings) (*Probe, error) {
	// All of one user's commands share a journal, whatever their environment. This
	// directory is in memory and writable on any host and in any container.
	settings.JournalDir = fmt.Sprintf("/dev/shm/rdmastatd-%d", os.Geteuid())
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: []string{os.Args[0], ChildArg}, Dir: "/"}
	// In a process group of its own, no key stops or ends it in the middle of a call.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	messages, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the reading process: %w", err)
	}
	p := &Probe{settings: settings, requests: requests, encoder: json.NewEncoder(requests), replies: make(chan []byte, 1)}
	crash := make(chan []byte)
	go func() {
		start, _ := io.ReadAll(io.LimitReader(messages, maxCrashReport))
		_, _ = io.Copy(io.Discard, messages)
		crash <- start
	}()
	go func() {
		defer close(p.replies)
		for lines := bufio.NewReaderSize(replies, 64<<10); ; {
			line, err := lines.ReadBytes('\n')
			if err != nil {
				p.crash = <-crash
				return
			}
			p.replies <- line
		}
	}()
	return p, nil
}

// Read returns a snapshot by the deadline. A device that has not answered by
// then is in it with failed Results.
func (p *Probe) Read(deadline time.Time) (snapshot.Snapshot, error) { return p.ReadOnly(deadline) }

// ReadOnly is Read for some of the collectors, or for all if none is named.
func (p *Probe) ReadOnly(deadline time.Time, only ...counters.Collector) (snapshot.Snapshot, error) {
	data, err := p.ReadEncoded(deadline, only...)
	if err != nil {
		return snapshot.Snapshot{}, err
	}
	return snapshot.Decode(data)
}

// ReadEncoded is ReadOnly for a snapshot that is only to be stored.
func (p *Probe) ReadEncoded(deadline time.Time, only ...counters.Collector) ([]byte, error) {
	margin := min(time.Until(deadline)/8, maxMargin)
	_ = p.encoder.Encode(request{p.settings, time.Until(deadline) - margin, only}) // fails if the child has ended, which is seen below
	timeout := time.After(time.Until(deadline) + grace)
	for p.owed++; ; {
		select {
		case reply, ok := <-p.replies:
			if !ok {
				return nil, p.ended()
			}
			if p.owed--; p.owed > 0 {
				continue
			}
			if cause, failed := bytes.CutPrefix(reply, []byte(errorPrefix)); failed {
				return nil, errors.New(string(bytes.TrimSpace(cause)))
			}
			return reply, nil
		case <-timeout:
			return nil, errors.New("the reading process did not answer in time")
		}
	}
}

// ended returns the error for a child that has ended, with its last words.
func (p *Probe) ended() error {
	if len(p.crash) == 0 {
		return errors.New("the reading process ended")
	}
	return fmt.Errorf("the reading process ended: %s", bytes.Join(bytes.Fields(p.crash), []byte(" ")))
}

// Close tells the child to end. It does not wait for it, which could take for ever.
func (p *Probe) Close() { _ = p.requests.Close() }
