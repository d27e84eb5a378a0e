package rdmanl

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

const (
	// The kernel sizes a dump's chunks by the largest read on the socket, up
	// to this.
	datagramSize = 32 << 10
	// A healthy dump has one empty chunk before an entry that needs a large
	// one, and one more if the rest belongs to other ports.
	maxEmptyChunks = 3
	maxDumpChunks  = 8192
)

// errEndless reports a dump that is stuck at an entry too big for a chunk.
var errEndless = errors.New("the dump does not advance")

var datagrams = sync.Pool{New: func() any { return new([datagramSize]byte) }}

// A Client makes one request at a time. It is not safe for concurrent use.
//
// A request that the kernel refuses gives an error that matches its
// [unix.Errno]. EINVAL is ambiguous: it stands for an unknown device, port or
// command, and for most firmware failures.
type Client struct {
	dial     func() (Conn, error)
	conn     Conn
	datagram *[datagramSize]byte
	sequence uint32
}

// Dial returns a Client with an open socket. On a kernel without RDMA the
// error matches [unix.EPROTONOSUPPORT].
func Dial() (*Client, error) {
	c := New(DialKernel)
	if err := c.connect(); err != nil {
		return nil, err
	}
	return c, nil
}

// New returns a Client that calls dial at its first request, and again
// whenever it has had to give up a connection.
func New(dial func() (Conn, error)) *Client { return &Client{dial: dial} }

// Close closes the connection. A later request opens a new one.
func (c *Client) Close() error {
	if c.conn == nil {
		return nil
	}
	err := c.conn.Close()
	datagrams.Put(c.datagram)
	c.conn, c.datagram = nil, nil
	return err
}

func (c *Client) connect() error {
	if c.conn != nil {
		return nil
	}
	conn, err := c.dial()
	if err != nil {
		return fmt.Errorf("open RDMA netlink: %w", err)
	}
	c.conn, c.datagram = conn, datagrams.Get().(*[datagramSize]byte)
	return nil
}

// An arg is a request attribute. Every one that is sent is 32 bits wide.
type arg struct {
	typ   uint16
	value uint32
}

// get makes a request that has one reply.
func get[T any](c *Client, cmd command, parse func([]byte) (T, error), args ...arg) (reply T, err error) {
	err = c.execute(cmd, 0, args, func(message []byte) (err error) {
		reply, err = parse(message)
		return err
	})
	return reply, err
}

// dump collects the objects of a dump, each once and as it was last sent. On
// an error it also returns those that came before.
func dump[T any](c *Client, cmd command, parse func([]byte) ([]T, error), id func(T) uint32, args ...arg) ([]T, error) {
	var (
		objects       []T
		position      = map[uint32]int{}
		chunks, empty int
	)
	err := c.execute(cmd, netlink.Dump, args, func(message []byte) error {
		chunk, err := parse(message)
		if err != nil {
			return err
		}
		for _, object := range chunk {
			if i, repeated := position[id(object)]; repeated {
				objects[i] = object
				continue
			}
			position[id(object)] = len(objects)
			objects = append(objects, object)
		}
		if empty++; len(chunk) > 0 {
			empty = 0
		}
		if chunks++; empty == maxEmptyChunks || chunks == maxDumpChunks {
			return errEndless
		}
		return nil
	})
	return objects, err
}

// execute sends a request and gives visit each message of the reply, which is
// valid only during the call.
func (c *Client) execute(cmd command, flags netlink.HeaderFlags, args []arg, visit func([]byte) error) error {
	if err := c.connect(); err != nil {
		return err
	}
	err := c.exchange(cmd, flags, args, visit)
	if _, refused := errors.AsType[refusal](err); err != nil && !refused {
		// The rest of the reply may be queued, and only closing ends a dump.
		_ = c.Close()
	}
	return err
}

func (c *Client) exchange(cmd command, flags netlink.HeaderFlags, args []arg, visit func([]byte) error) error {
	encoder := netlink.NewAttributeEncoder()
	for _, a := range args {
		encoder.Uint32(a.typ, a.value)
	}
	data, err := encoder.Encode()
	if err != nil {
		return err
	}
	c.sequence++
	request := netlink.Message{Data: data, Header: netlink.Header{
		Length: uint32(unix.NLMSG_HDRLEN + len(data)), Type: netlink.HeaderType(nldevClient | cmd), Flags: netlink.Request | flags, Sequence: c.sequence,
	}}
	if data, err = request.MarshalBinary(); err == nil {
		_, err = c.conn.Write(data)
	}
	for done := false; err == nil && !done; {
		var n int
		if n, err = c.conn.Read(c.datagram[:]); err == nil {
			done, err = parseDatagram(c.datagram[:n], request.Header, visit)
		}
	}
	return err
}

// A refusal is the kernel's errno for a request. It leaves nothing queued.
type refusal struct{ errno unix.Errno }

func (r refusal) Error() string { return r.errno.Error() }
func (r refusal) Unwrap() error { return r.errno }

// parseDatagram visits the messages that answer request, and reports whether
// the reply is complete.
func parseDatagram(b []byte, request netlink.Header, visit func([]byte) error) (done bool, err error) {
	isDump := request.Flags&netlink.Dump != 0
	for first := true; first || len(b) > 0; first = false {
		if len(b) < unix.NLMSG_HDRLEN {
			return false, fmt.Errorf("%w: %d bytes where a message should begin", ErrMalformed, len(b))
		}
		size := binary.NativeEndian.Uint32(b)
		if size < unix.NLMSG_HDRLEN || uint64(size) > uint64(len(b)) {
			return false, fmt.Errorf("%w: a message is truncated: it claims %d bytes and %d remain", ErrMalformed, size, len(b))
		}
		if sequence := binary.NativeEndian.Uint32(b[8:]); sequence != request.Sequence {
			return false, fmt.Errorf("%w: it answers request %d, not %d", ErrMalformed, sequence, request.Sequence)
		}
		payload := b[unix.NLMSG_HDRLEN:size]
		if typ := netlink.HeaderType(binary.NativeEndian.Uint16(b[4:])); typ == netlink.Error || typ == netlink.Done {
			return true, parseStatus(payload, isDump)
		}
		if err := visit(payload); err != nil || !isDump {
			return true, err
		}
		b = b[min(padded(int(size)), len(b)):]
	}
	return false, nil
}

// parseStatus reads the negative errno that ends a dump or refuses a request.
func parseStatus(payload []byte, isDump bool) error {
	if len(payload) < 4 {
		return fmt.Errorf("%w: a status of %d bytes", ErrMalformed, len(payload))
	}
	if code := binary.NativeEndian.Uint32(payload); code != 0 {
		return refusal{unix.Errno(-code)}
	}
	if !isDump {
		return fmt.Errorf("%w: an acknowledgement in place of an answer", ErrMalformed)
	}
	return nil
}

// describe names the request that an error belongs to.
func describe(request string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", request, err)
}
