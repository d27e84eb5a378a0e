package top

import (
	"fmt"
	"io"
	"strings"
)

// plainWidth leaves room for any device name.
const plainWidth = 512

// Print writes count tables as plain text, or with 0 goes on without end. The
// first comes after one interval, since a rate needs two reads.
func Print(w io.Writer, feed Feed, count int) error {
	printed := -1
	for f := range feed.frames {
		if f.err != nil {
			return f.err
		}
		if printed++; printed == 0 {
			continue
		}
		out := portTable(f.rows, plainWidth).appendTo(fmt.Appendln(nil, f.title()))
		if owners := ownerTable(f.rows, plainWidth); len(owners.lines) > 0 {
			out = owners.appendTo(append(out, '\n'))
		}
		if printed != count {
			out = append(out, '\n')
		}
		if _, err := w.Write(out); err != nil || printed == count {
			return err
		}
	}
	return nil
}

func (t table) appendTo(b []byte) []byte {
	b = fmt.Appendln(b, strings.TrimRight(t.heading, " "))
	for _, l := range t.lines {
		b = fmt.Appendln(b, strings.TrimRight(l.text, " "))
	}
	return b
}
