package rdmanl

import (
	"errors"

	"golang.org/x/sys/unix"
)

var summaryTable = valueTable{attrSummary, attrSummaryEntry, attrSummaryName, attrSummaryCount, resourceNameSize}

// Resources counts a device's objects of each kind ("qp", "cq", "mr" and so
// on) without a firmware command.
func (c *Client) Resources(device uint32) (Counters, error) {
	counts, err := get(c, cmdResGet, summaryTable.parseIn, arg{attrDevIndex, device})
	return counts, describe("count resources", err)
}

// A Holder is an object through which a process holds a device.
type Holder struct {
	ID uint32
	// Thread is the id of the thread that made it, or 0 once that has exited.
	Thread uint32
}

// Holders lists a device's user contexts without a firmware command. Before
// Linux 5.14, which cannot list them, it lists users' protection domains.
func (c *Client) Holders(device uint32) ([]Holder, error) {
	id := func(h Holder) uint32 { return h.ID }
	holders, err := dump(c, cmdResContextGet, contextTable.parseIn, id, arg{attrDevIndex, device})
	if errors.Is(err, unix.EINVAL) {
		holders, err = dump(c, cmdResPDGet, domainTable.parseIn, id, arg{attrDevIndex, device})
	}
	if err != nil {
		return nil, describe("list holders", err)
	}
	return holders, nil
}

// A holderTable describes a table of objects that each have an id and a maker.
type holderTable struct{ table, entry, id uint16 }

var (
	contextTable = holderTable{attrContexts, attrContextEntry, attrContextNumber}
	domainTable  = holderTable{attrPDs, attrPDEntry, attrPDNumber}
)

func (t holderTable) parseIn(message []byte) (holders []Holder, err error) {
	err = eachInTable(message, t.table, t.entry, func(entry []byte) error {
		var h Holder
		w := walker{rest: entry}
		for w.next() {
			switch w.typ {
			case t.id:
				h.ID = w.uint32()
			case attrPID:
				h.Thread = w.uint32()
			case attrKernelName:
				w.single()
			}
		}
		if w.has(t.id) && !w.has(attrKernelName) {
			holders = append(holders, h)
		}
		return w.err
	})
	return holders, err
}
