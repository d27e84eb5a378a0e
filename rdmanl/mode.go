package rdmanl

import "sync"

// A Binding says how a port's queue pairs are bound to dynamic counters.
type Binding uint32

// The bindings. A port with BindNone has no dynamic counter.
const (
	BindNone Binding = iota
	BindAuto
	BindManual
)

func (b Binding) String() string { return enumName(uint8(min(b, 255)), "none", "auto", "manual") }

// A Mask says what gives a queue pair its own counter in auto mode.
type Mask uint32

// The criteria of a Mask. ByPID groups by thread, despite its name.
const (
	ByType Mask = 1 << iota
	ByPID
)

func (m Mask) String() string {
	return enumName(uint8(min(m, 255)), "nothing", "type", "pid", "type and pid")
}

// A Mode is a port's binding and, in auto mode, its mask.
type Mode struct {
	Binding Binding
	Mask    Mask
	// BindsOptional says that in auto mode the dynamic counters have the optional
	// names too, which Linux 6.15 and later can do.
	BindsOptional bool
}

// modeMu keeps this process's mode queries apart: the kernel passes the answer
// through static variables, so parallel ones swap theirs.
var modeMu sync.Mutex

// CounterMode returns a port's mode. If another process asks at the same
// instant, the answer can be that of the other port.
func (c *Client) CounterMode(id PortID) (Mode, error) {
	modeMu.Lock()
	defer modeMu.Unlock()
	mode, err := get(c, cmdStatGet, parseMode, id.args(arg{attrStatResource, attrQPs}, arg{attrStatMode, 0})...)
	return mode, describe("read counter mode", err)
}

// SetAutoMode binds a port's new queue pairs by mask, or with 0 stops that.
// It needs CAP_NET_ADMIN (EPERM). The kernel refuses a new mask while the port
// has dynamic counters (EBUSY). It also clears [Mode.BindsOptional].
func (c *Client) SetAutoMode(id PortID, mask Mask) error {
	args := id.args(arg{attrStatResource, attrQPs}, arg{attrStatMode, uint32(BindAuto)}, arg{attrStatMask, uint32(mask)})
	return describe("set counter mode", c.execute(cmdStatSet, 0, args, func([]byte) error { return nil }))
}

func parseMode(message []byte) (Mode, error) {
	var m Mode
	w := walker{rest: message}
	for w.next() {
		switch w.typ {
		case attrStatMode:
			m.Binding = Binding(w.uint32())
		case attrStatMask:
			m.Mask = Mask(w.uint32())
		case attrBindsOptional:
			m.BindsOptional = w.uint8() != 0
		}
	}
	return m, w.finish(attrStatMode)
}
