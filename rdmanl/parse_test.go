package rdmanl

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/mdlayher/netlink"
)

// claiming returns an attribute whose header claims a size, whatever follows.
func claiming(size, typ uint16, rest ...byte) []byte {
	return append(binary.NativeEndian.AppendUint16(binary.NativeEndian.AppendUint16(nil, size), typ), rest...)
}

func attr(typ uint16, parts ...[]byte) []byte {
	payload := slices.Concat(parts...)
	return append(claiming(uint16(4+len(payload)), typ, payload...), make([]byte, -len(payload)&3)...)
}

func name(s string) []byte { return attr(attrHWCounterName, []byte(s)) }
func value(v uint64) []byte {
	return attr(attrHWCounterValue, binary.NativeEndian.AppendUint64(nil, v))
}

func entry(parts ...[]byte) []byte   { return attr(attrHWCounterEntry|netlink.Nested, parts...) }
func hwTable(parts ...[]byte) []byte { return attr(attrHWCounters|netlink.Nested, parts...) }

var longestName = strings.Repeat("n", counterNameSize-1)

var counterCases = []struct {
	name    string
	message []byte
	want    Counters
	cause   string
}{
	{name: "order and repeats are kept",
		message: hwTable(entry(name("b\x00"), value(1<<64-1)), entry(value(2), name("a\x00")), entry(name("b\x00"), value(3))),
		want:    Counters{[]string{"b", "a", "b"}, []uint64{1<<64 - 1, 2, 3}}},
	{name: "PAD and unknown attributes are not entries",
		message: slices.Concat(attr(attrPad), attr(999, []byte{1}), hwTable(attr(attrPad), attr(7), entry(name("a\x00"), attr(attrPad), value(5), attr(200)))),
		want:    Counters{[]string{"a"}, []uint64{5}}},
	{name: "a name stops at its terminator", message: hwTable(entry(name("ab\x00junk"), value(1))), want: Counters{[]string{"ab"}, []uint64{1}}},
	{name: "the longest name", message: hwTable(entry(name(longestName+"\x00"), value(1))), want: Counters{[]string{longestName}, []uint64{1}}},
	{name: "the last padding may be missing", message: hwTable(entry(value(1), claiming(6, attrHWCounterName, 'a', 0))), want: Counters{[]string{"a"}, []uint64{1}}},

	{name: "padding does not terminate a name", message: hwTable(entry(name("abc"), value(1))), cause: "unterminated"},
	{name: "an empty name attribute", message: hwTable(entry(name(""), value(1))), cause: "unterminated"},
	{name: "a name past its buffer", message: hwTable(entry(name(longestName+"n\x00"), value(1))), cause: "256 bytes, the kernel allows 255"},
	{name: "padding does not widen a value", message: hwTable(entry(name("a\x00"), attr(attrHWCounterValue, make([]byte, 5)))), cause: "5 bytes wide, want 8"},
	{name: "a value too wide", message: hwTable(entry(name("a\x00"), attr(attrHWCounterValue, make([]byte, 12)))), cause: "12 bytes wide"},
	{name: "a repeated value", message: hwTable(entry(name("a\x00"), value(1), value(2))), cause: "repeated"},
	{name: "a repeated table", message: slices.Concat(hwTable(), hwTable()), cause: "repeated"},
	{name: "no value", message: hwTable(entry(name("a\x00"))), cause: "83 is missing"},
	{name: "no table", message: attr(attrPad), cause: "80 is missing"},
	{name: "a size of 0", message: claiming(0, attrHWCounters), cause: "truncated"},
	{name: "a size that padding would wrap", message: claiming(0xffff, attrHWCounters, 0, 0, 0, 0), cause: "truncated"},
	{name: "an entry past its table", message: slices.Concat(hwTable(claiming(12, attrHWCounterEntry)), make([]byte, 8)), cause: "truncated"},
	{name: "stray bytes", message: append(hwTable(), 1, 2), cause: "stray"},
}

func TestParsePortCounters(t *testing.T) {
	for _, c := range counterCases {
		t.Run(c.name, func(t *testing.T) {
			got, err := parsePortCounters(c.message)
			if (c.cause != "") != errors.Is(err, ErrMalformed) || !strings.Contains(fmt.Sprint(err), c.cause) {
				t.Fatalf("error %v, want one with %q", err, c.cause)
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestNamesPastTheirBuffers(t *testing.T) {
	text := func(typ uint16, length int) []byte { return attr(typ, bytes.Repeat([]byte("x"), length), []byte{0}) }
	ids := slices.Concat(attr(attrDevIndex, make([]byte, 4)), attr(attrPortIndex, make([]byte, 4)))
	states := slices.Concat(attr(attrPortState, []byte{4}), attr(attrPortPhysState, []byte{5}))
	for longest, parse := range map[int]func(int) error{
		63: func(n int) error { _, err := parseDevice(slices.Concat(ids, text(attrDevName, n))); return err },
		31: func(n int) error {
			_, err := parseDevice(slices.Concat(ids, text(attrDevName, 1), text(attrFirmware, n)))
			return err
		},
		15: func(n int) error { _, err := parsePort(slices.Concat(states, text(attrNetdevName, n))); return err },
	} {
		if fits, over := parse(longest), parse(longest+1); fits != nil || !errors.Is(over, ErrMalformed) {
			t.Errorf("%d bytes give %v, and one more %v", longest, fits, over)
		}
	}
}

func message(size uint32, typ netlink.HeaderType, sequence uint32, payload ...byte) []byte {
	b, _ := binary.Append(nil, binary.NativeEndian, netlink.Header{Length: size, Type: typ, Sequence: sequence})
	return append(b, payload...)
}

func TestParseDatagramRefuses(t *testing.T) {
	for cause, datagram := range map[string][]byte{
		"0 bytes where":             nil,
		"claims 0 bytes":            message(0, nldevClient, 7),
		"claims 4294967295 bytes":   message(1<<32-1, nldevClient, 7),
		"answers request 8":         message(16, nldevClient, 8),
		"a status of 2 bytes":       message(18, netlink.Error, 7, 0, 0),
		"an acknowledgement in pla": message(20, netlink.Error, 7, 0, 0, 0, 0),
	} {
		_, err := parseDatagram(datagram, netlink.Header{Sequence: 7}, func([]byte) error { return nil })
		if !errors.Is(err, ErrMalformed) || !strings.Contains(err.Error(), cause) {
			t.Errorf("error %v, want one with %q", err, cause)
		}
	}
}

// FuzzWalker wants the walker to see what mdlayher's decoder does, wherever it
// accepts the bytes.
func FuzzWalker(f *testing.F) {
	for _, c := range counterCases {
		f.Add(c.message)
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		var got, want []string
		w := walker{rest: b}
		for w.next() {
			got = append(got, fmt.Sprintf("%d %x", w.typ, w.value))
		}
		if w.err != nil {
			return
		}
		decoder, err := netlink.NewAttributeDecoder(b)
		if err != nil {
			t.Fatal(err)
		}
		for decoder.Next() {
			if decoder.Type() != attrPad {
				want = append(want, fmt.Sprintf("%d %x", decoder.Type(), decoder.Bytes()))
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

func FuzzParsers(f *testing.F) {
	for _, c := range counterCases {
		f.Add(c.message)
		f.Add(attr(attrCounters, attr(attrCounterEntry, attr(attrCounterID, make([]byte, 4)), attr(attrQPs, attr(attrQPEntry)), c.message)))
		f.Add(message(uint32(16+len(c.message)), nldevClient, 0, c.message...))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		counters, err1 := parsePortCounters(b)
		dynamic, err2 := parseDynamicChunk(b)
		_, err3 := parseCounterNames(b)
		_, err4 := parseDevice(b)
		_, err5 := parsePort(b)
		_, err6 := parseMode(b)
		_, err7 := summaryTable.parseIn(b)
		_, err8 := contextTable.parseIn(b)
		_, err9 := parseDatagram(b, netlink.Header{Flags: netlink.Dump}, func([]byte) error { return nil })
		for _, err := range []error{err1, err2, err3, err4, err5, err6, err7, err8, err9} {
			if _, refused := errors.AsType[refusal](err); err != nil && !refused && !errors.Is(err, ErrMalformed) {
				t.Errorf("an error of no known kind: %v", err)
			}
		}
		for _, c := range append(dynamic, DynamicCounter{Counters: counters}) {
			if len(c.Names) != len(c.Values) || strings.Contains(strings.Join(c.Names, ""), "\x00") {
				t.Errorf("names %q with values %d", c.Names, c.Values)
			}
		}
	})
}

func portReply() []byte {
	var entries [][]byte
	for i := range 31 {
		entries = append(entries, entry(name(fmt.Sprintf("a_counter_name_%d\x00", i)), value(uint64(i))))
	}
	return hwTable(entries...)
}

func TestParseAllocatesOnlyTheValues(t *testing.T) {
	reply := portReply()
	if allocs := testing.AllocsPerRun(100, func() { _, _ = parsePortCounters(reply) }); allocs > 1 {
		t.Errorf("%v allocations, want 1", allocs)
	}
}

func BenchmarkParsePortCounters(b *testing.B) {
	reply := portReply()
	b.ReportAllocs()
	for b.Loop() {
		if _, err := parsePortCounters(reply); err != nil {
			b.Fatal(err)
		}
	}
}
