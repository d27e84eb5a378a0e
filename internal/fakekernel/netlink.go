package fakekernel

import (
	"cmp"
	"encoding/binary"
	"io"
	"slices"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// An Op is a kind of request.
type Op string

// The kinds of request.
const (
	Devices      Op = "devices"
	PortState    Op = "state"
	Names        Op = "names"
	Mode         Op = "mode"
	SetMode      Op = "set"
	Dump         Op = "dump"
	Get          Op = "get"
	PortRead     Op = "port"
	Resources    Op = "resources"
	Contexts     Op = "contexts"
	Domains      Op = "domains"
	Ethtool      Op = "ethtool"
	EthtoolNames Op = "ethtool names"
	Health       Op = "health"
	Speed        Op = "speed"
)

// A Request is what the kernel was asked.
type Request struct {
	Op              Op
	Device, Port    uint32
	Netdev, Address string
}

// The most queue pairs of a counter that fit a get and a chunk of a dump.
const (
	getQPs   = 202
	chunkQPs = 2590
)

// Attr encodes an attribute. The numbers in this file are the kernel's, written
// apart from rdmanl's constants so that each checks the other.
func Attr(typ uint16, parts ...[]byte) []byte {
	payload := slices.Concat(parts...)
	b := binary.NativeEndian.AppendUint16(nil, uint16(4+len(payload)))
	return slices.Concat(binary.NativeEndian.AppendUint16(b, typ), payload, make([]byte, -len(payload)&3))
}

func u32(typ uint16, v uint32) []byte { return Attr(typ, binary.NativeEndian.AppendUint32(nil, v)) }
func u64(typ uint16, v uint64) []byte { return Attr(typ, binary.NativeEndian.AppendUint64(nil, v)) }
func str(typ uint16, s string) []byte { return Attr(typ, []byte(s), []byte{0}) }

func table(names []string, rest func(name string) []byte) []byte {
	var entries [][]byte
	for _, name := range names {
		entries = append(entries, Attr(81|unix.NLA_F_NESTED, str(82, name), rest(name)))
	}
	return Attr(80|unix.NLA_F_NESTED, entries...)
}

func (c *Counter) encode() []byte {
	b := slices.Concat(u32(79, c.ID), u32(74, 1), Attr(26, []byte{2}))
	if c.Thread != 0 {
		b = append(b, u32(28, c.Thread)...)
	}
	return slices.Concat(b, Attr(19, slices.Repeat(Attr(20, u32(21, 1)), cmp.Or(c.QPs, 1))),
		table(c.Names, func(name string) []byte { return u64(83, c.Values[name]) }))
}

type conn struct {
	k       *Kernel
	request Request
	header  netlink.Header
	queue   [][]byte
	endless bool
}

// Dial opens a socket.
func (k *Kernel) Dial() (rdmanl.Conn, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.sockets++
	return &conn{k: k}, nil
}

func (c *conn) Close() error {
	c.k.mu.Lock()
	defer c.k.mu.Unlock()
	c.k.sockets--
	return nil
}

func (c *conn) Read(datagram []byte) (int, error) {
	if len(c.queue) == 0 && c.endless {
		c.reply(Attr(77))
	} else if len(c.queue) == 0 {
		return 0, io.EOF
	}
	n := copy(datagram, c.queue[0])
	c.queue = c.queue[1:]
	return n, nil
}

func (c *conn) enqueue(typ netlink.HeaderType, payload []byte) {
	header := netlink.Header{Length: uint32(unix.NLMSG_HDRLEN + len(payload)), Type: typ, Sequence: c.header.Sequence}
	b, _ := binary.Append(nil, binary.NativeEndian, header) // has a fixed size
	c.queue = append(c.queue, append(b, payload...))
}

func (c *conn) reply(attrs ...[]byte) {
	payload := slices.Concat(attrs...)
	if c.k.Mangle != nil {
		payload = c.k.Mangle(c.request, payload)
	}
	c.enqueue(c.header.Type, payload)
}

func (c *conn) Write(datagram []byte) (int, error) {
	if c.endless || len(c.queue) > 0 {
		return 0, unix.EBUSY
	}
	var m netlink.Message
	if err := m.UnmarshalBinary(datagram); err != nil {
		return 0, err
	}
	attrs, err := netlink.UnmarshalAttributes(m.Data)
	if err != nil {
		return 0, err
	}
	args := map[uint16]uint32{}
	for _, a := range attrs {
		args[a.Type] = binary.NativeEndian.Uint32(a.Data)
	}
	isDump := m.Header.Flags&netlink.Dump != 0
	c.header, c.request = m.Header, Request{Op: classify(m.Header.Type, isDump, args), Device: args[1], Port: args[3]}
	c.k.note(c.request)

	c.k.mu.Lock()
	defer c.k.mu.Unlock()
	if errno := c.answer(args); errno != 0 {
		c.enqueue(netlink.Error, binary.NativeEndian.AppendUint32(nil, -uint32(errno)))
	} else if isDump && !c.endless {
		c.enqueue(netlink.Done, make([]byte, 4))
	}
	return len(datagram), nil
}

func classify(typ netlink.HeaderType, isDump bool, args map[uint16]uint32) Op {
	_, hasMode := args[74]
	_, hasID := args[79]
	switch {
	case typ != 5120+17:
		return map[netlink.HeaderType]Op{1: Devices, 5: PortState, 9: Resources, 14: Domains, 16: SetMode, 22: Contexts, 24: Names}[typ-5120]
	case args[75] != 19:
		return PortRead
	case isDump:
		return Dump
	case hasID:
		return Get
	case hasMode:
		return Mode
	}
	return ""
}

func (c *conn) answer(args map[uint16]uint32) unix.Errno {
	r := c.request
	if r.Op == Devices {
		for i, d := range c.k.devices {
			c.reply(u32(1, uint32(i)), str(2, d.Name), u32(3, uint32(len(d.Ports))), str(5, "1.2.3"), u64(6, 0xa088c20300000000+uint64(i)))
		}
		return 0
	}
	if int(r.Device) >= len(c.k.devices) {
		return unix.EINVAL
	}
	d := c.k.devices[r.Device]
	switch {
	case r.Op == Resources:
		c.reply(Attr(15, Attr(16, str(17, "ctx"), u64(18, uint64(len(d.Threads))))))
	case r.Op == Contexts && !c.k.NoContexts:
		c.reply(holders(86, 87, 64, d.Threads))
	case r.Op == Domains:
		c.reply(holders(46, 47, 60, d.Threads))
	case r.Port < 1 || int(r.Port) > len(d.Ports):
		return unix.EINVAL
	default:
		return c.answerPort(d.Ports[r.Port-1], args)
	}
	return 0
}

func holders(tableType, entryType, idType uint16, threads []uint32) []byte {
	entries := Attr(entryType, u32(idType, 0), str(29, "ib_core"))
	for i, thread := range threads {
		entries = append(entries, Attr(entryType, u32(idType, uint32(i+1)), u32(28, thread))...)
	}
	return Attr(tableType, entries)
}

func (c *conn) answerPort(p *Port, args map[uint16]uint32) unix.Errno {
	switch op := c.request.Op; {
	case op == PortState && !p.Fail && p.Netdev != "":
		c.reply(Attr(12, []byte{4}), Attr(13, []byte{5}), u32(50, 2), str(51, p.Netdev))
	case op == PortState && !p.Fail:
		c.reply(Attr(12, []byte{4}), Attr(13, []byte{5}))
	case op == Names && !c.k.NoStatus && len(p.Names) > 0:
		c.reply(table(slices.Concat(p.Names, p.Optional), func(name string) []byte {
			if slices.Contains(p.Enabled, name) {
				return Attr(95, []byte{1})
			} else if slices.Contains(p.Optional, name) {
				return Attr(95, []byte{0})
			}
			return nil
		}))
	case op == Mode && p.Auto:
		c.reply(u32(74, 1), u32(76, 3))
	case op == Mode:
		c.reply(u32(74, 0))
	case op == SetMode:
		p.Auto = args[76] != 0
		c.reply()
	case op == PortRead && !p.Fail && len(p.Names) > 0:
		if slices.ContainsFunc(p.Counters, func(c *Counter) bool { return len(c.Names) < len(p.Names) }) {
			c.k.overruns++
		}
		c.reply(table(slices.Concat(p.Names, p.Enabled), func(name string) []byte { return u64(83, p.sum(name)) }))
	case op == Dump:
		c.dump(p)
	case op == Get:
		i := slices.IndexFunc(p.Counters, func(c *Counter) bool { return c.ID == args[79] && !c.Hidden })
		if i < 0 {
			return unix.ENOENT
		} else if p.Counters[i].QPs > getQPs {
			return unix.EMSGSIZE
		}
		c.reply(p.Counters[i].encode())
	default:
		return unix.EINVAL
	}
	return 0
}

func (c *conn) dump(p *Port) {
	for _, counter := range p.Counters {
		if counter.Hidden || counter.Skipped {
			continue
		}
		if c.endless = counter.QPs > chunkQPs; c.endless {
			return
		}
		c.reply(Attr(77, Attr(78, counter.encode())))
		if counter.Repeated {
			c.reply(Attr(77, Attr(78, counter.encode())))
		}
	}
}
