package snapshot

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"syscall"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxSize is the largest file that is read.
	MaxSize = 64 << 20
	// maxItems is the most items that a file may have beside its counters' values.
	// An item of 3 bytes can take 500 in memory.
	maxItems = 500_000
)

var (
	// ErrEmpty is the cause for a file that has nothing in it.
	ErrEmpty = errors.New("it is empty")

	errTooLarge     = fmt.Errorf("it is larger than the limit of %d MiB", MaxSize>>20)
	errTooManyItems = fmt.Errorf("it has more than the limit of %d items", maxItems)
)

// Load reads a snapshot file, in UTF-8 or, with a byte order mark, UTF-16. Its
// errors are [*fs.PathError].
func Load(path string) (Snapshot, error) {
	f, err := os.Open(path)
	if err != nil {
		return Snapshot{}, err
	}
	defer func() { _ = f.Close() }()
	return Read(f)
}

// Open opens a file for [Read]. If it is a pipe, neither waits for longer than the
// timeout.
func Open(path string, timeout time.Duration) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err == nil {
		_ = f.SetReadDeadline(time.Now().Add(timeout)) // a regular file needs none
	}
	return f, err
}

// Read is Load for an open file.
func Read(f *os.File) (Snapshot, error) {
	s, err := read(f)
	if err != nil {
		return Snapshot{}, &fs.PathError{Op: "read", Path: f.Name(), Err: err}
	}
	return s, nil
}

func read(f *os.File) (Snapshot, error) {
	if info, err := f.Stat(); err == nil && info.Size() > MaxSize {
		return Snapshot{}, errTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	if err != nil {
		return Snapshot{}, err
	}
	if len(data) > MaxSize {
		return Snapshot{}, errTooLarge
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return Snapshot{}, err
	}
	if countItems(data) > maxItems {
		return Snapshot{}, errTooManyItems
	}
	return Decode(data)
}

var listOfValues = regexp.MustCompile(`"values"\s*:\s*\[`)

// countItems counts the commas outside the lists of values. A file with few commas
// in all is not searched for those.
func countItems(data []byte) int {
	items := bytes.Count(data, []byte(","))
	for items > maxItems {
		start := listOfValues.FindIndex(data)
		if start == nil {
			break
		}
		var values []byte
		values, data, _ = bytes.Cut(data[start[1]:], []byte("]"))
		items -= bytes.Count(values, []byte(","))
	}
	return items
}
