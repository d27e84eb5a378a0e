package rdmanl

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// ErrMalformed matches the error for any reply that breaks the wire format.
var ErrMalformed = errors.New("malformed reply")

// A walker steps through one level of attributes without copying them. Its
// first error is sticky and ends the walk.
type walker struct {
	rest []byte
	typ  uint16
	// value is the current payload at its real size, without padding.
	value []byte
	// seen marks the attributes read as single values. All that this package
	// reads are below 128.
	seen [2]uint64
	err  error
}

// padded rounds a real size up to the space that it takes on the wire.
func padded(size int) int { return (size + unix.NLA_ALIGNTO - 1) &^ (unix.NLA_ALIGNTO - 1) }

func (w *walker) next() bool {
	for w.err == nil && len(w.rest) > 0 {
		if len(w.rest) < unix.NLA_HDRLEN {
			w.failf("%d stray bytes after the last attribute", len(w.rest))
			break
		}
		size := int(binary.NativeEndian.Uint16(w.rest))
		w.typ = binary.NativeEndian.Uint16(w.rest[2:]) &^ (unix.NLA_F_NESTED | unix.NLA_F_NET_BYTEORDER)
		if size < unix.NLA_HDRLEN || size > len(w.rest) {
			w.failf("attribute %d is truncated: it claims %d bytes and %d remain", w.typ, size, len(w.rest))
			break
		}
		w.value = w.rest[unix.NLA_HDRLEN:size]
		w.rest = w.rest[min(padded(size), len(w.rest)):]
		if w.typ != attrPad {
			return true
		}
	}
	return false
}

func (w *walker) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *walker) failf(format string, args ...any) {
	w.fail(fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...)))
}

func (w *walker) has(typ uint16) bool { return w.seen[typ/64]&(1<<(typ%64)) != 0 }

// single returns the payload of an attribute that may appear only once.
func (w *walker) single() []byte {
	if w.has(w.typ) {
		w.failf("attribute %d is repeated", w.typ)
	}
	w.seen[w.typ/64] |= 1 << (w.typ % 64)
	return w.value
}

func (w *walker) hasWidth(width int) bool {
	if len(w.single()) != width {
		w.failf("attribute %d is %d bytes wide, want %d", w.typ, len(w.value), width)
	}
	return w.err == nil
}

func (w *walker) uint8() uint8 {
	if !w.hasWidth(1) {
		return 0
	}
	return w.value[0]
}

func (w *walker) uint32() uint32 {
	if !w.hasWidth(4) {
		return 0
	}
	return binary.NativeEndian.Uint32(w.value)
}

func (w *walker) uint64() uint64 {
	if !w.hasWidth(8) {
		return 0
	}
	return binary.NativeEndian.Uint64(w.value)
}

// name returns the bytes before the terminator of a string that the kernel
// keeps in a buffer of the given size.
func (w *walker) name(bufferSize int) []byte {
	end := bytes.IndexByte(w.single(), 0)
	switch {
	case end < 0:
		w.failf("the name in attribute %d is unterminated", w.typ)
	case end >= bufferSize:
		w.failf("the name in attribute %d has %d bytes, the kernel allows %d", w.typ, end, bufferSize-1)
	default:
		return w.value[:end]
	}
	return nil
}

// finish returns the walk's error, or one for a required attribute not read.
func (w *walker) finish(required ...uint16) error {
	for _, typ := range required {
		if !w.has(typ) {
			w.failf("attribute %d is missing", typ)
		}
	}
	return w.err
}

// eachEntry calls visit with the payload of each entry of a table.
func eachEntry(table []byte, entryType uint16, visit func(entry []byte) error) error {
	w := walker{rest: table}
	for w.next() {
		if w.typ == entryType {
			w.fail(visit(w.value))
		}
	}
	return w.err
}

// eachInTable is eachEntry for the one table that a message must hold.
func eachInTable(message []byte, tableType, entryType uint16, visit func(entry []byte) error) error {
	w := walker{rest: message}
	for w.next() {
		if w.typ == tableType {
			w.fail(eachEntry(w.single(), entryType, visit))
		}
	}
	return w.finish(tableType)
}
