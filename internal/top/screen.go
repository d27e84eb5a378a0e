package top

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/gdamore/tcell/v2"

	"github.com/rdmastatd/rdmastatd/internal/text"
)

// Show runs the table in the terminal until the user quits.
func Show(feed Feed) error {
	screen, err := tcell.NewScreen() // which honours NO_COLOR
	if err == nil {
		err = screen.Init()
	}
	if err != nil {
		return fmt.Errorf("open the terminal: %w; a pipe gets plain text", err)
	}
	defer screen.Fini()
	run(screen, feed)
	return nil
}

func run(screen tcell.Screen, feed Feed) {
	done := make(chan struct{})
	defer close(done)
	events, frames, signals := make(chan tcell.Event), make(chan frame), make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer signal.Stop(signals)
	go screen.ChannelEvents(events, done)
	go feed.frames(func(f frame) bool {
		select {
		case frames <- f:
			return true
		case <-done:
			return false
		}
	})

	// Trouble comes first, so that it shows however many ports there are.
	v := view{order: byTrouble}
	for {
		pageSize := v.draw(screen)
		select {
		case v.frame = <-frames:
		case <-signals:
			return
		case event := <-events:
			switch event := event.(type) {
			case *tcell.EventKey:
				if v.press(event, pageSize) {
					return
				}
			case *tcell.EventResize:
				screen.Sync()
			case *tcell.EventError, nil:
				return
			}
		}
	}
}

func (t trouble) style() tcell.Style {
	plain := tcell.StyleDefault
	return [...]tcell.Style{plain, plain.Dim(true), plain.Foreground(tcell.ColorYellow), plain.Foreground(tcell.ColorRed).Bold(true)}[t]
}

// draw shows the view, and returns how many lines of its table fit.
func (v *view) draw(screen tcell.Screen) (pageSize int) {
	width, height := screen.Size()
	put := func(y int, s string, style tcell.Style) {
		screen.PutStrStyled(0, y, text.Printable(s)+strings.Repeat(" ", width), style)
	}
	t, notes, keys := v.content(width)
	const noteLines = 3
	pageSize = max(height-3-noteLines, 1)
	cursor, scroll := &v.cursor[v.page], &v.scroll[v.page]
	*cursor = max(min(*cursor, len(t.lines)-1), 0)
	*scroll = max(min(*scroll, *cursor, len(t.lines)-pageSize), *cursor-pageSize+1, 0)

	screen.Clear()
	title := v.frame.title()
	if v.frame.time.IsZero() {
		title = "rdmastatd  reading"
	} else if v.page == countersPage {
		title = v.opened + "  " + v.frame.time.Local().Format("15:04:05")
	}
	if len(t.lines) > pageSize {
		title += fmt.Sprintf("  (%d-%d of %d)", *scroll+1, *scroll+pageSize, len(t.lines))
	}
	put(0, title, tcell.StyleDefault.Bold(true))
	put(1, t.heading, tcell.StyleDefault.Reverse(true))
	for i, l := range t.lines[*scroll:min(*scroll+pageSize, len(t.lines))] {
		put(2+i, l.text, l.trouble.style().Underline(*scroll+i == *cursor))
	}
	note := notes(*cursor)
	if v.frame.err != nil {
		note = v.frame.err.Error()
	}
	for i, s := range wrap(note, width, noteLines) {
		put(height-1-noteLines+i, s, tcell.StyleDefault)
	}
	put(height-1, keys, tcell.StyleDefault.Reverse(true))
	screen.Show()
	return pageSize
}

// content returns the page's table, the note on each of its lines, and its keys.
func (v *view) content(width int) (t table, note func(line int) string, keys string) {
	rows := v.rows()
	keys = "s sort: " + v.orderName() + "  r reverse  / filter"
	if v.filter != "" {
		keys += ": " + v.filter
	}
	switch v.page {
	case countersPage:
		opened := row{Port: emptyPort(nil)}
		if i := slices.IndexFunc(v.frame.rows, func(r row) bool { return r.name == v.opened }); i >= 0 {
			opened = v.frame.rows[i]
		}
		t, changes := counterTable(opened)
		return t, func(i int) string {
			if i >= len(changes) {
				return opened.why
			}
			e := changes[i].Entry
			if e.End != "" {
				e.Meaning += " Points to " + string(e.End) + "."
			}
			if e.Gauge {
				return fmt.Sprintf("%d now. %s %s", changes[i].Value, e.Meaning, e.Remedy)
			}
			return fmt.Sprintf("%d %s in all. %s %s", changes[i].Value, e.Unit, e.Meaning, e.Remedy)
		}, "q quit  Esc back  o owners"
	case ownersPage:
		t, keys = ownerTable(rows, width), "q quit  Esc back  "+keys
		note = func(int) string { return ownersNote(rows) }
	default:
		t, keys = portTable(rows, width), "q quit  Enter counters  o owners  "+keys
		note = func(i int) string {
			if i >= len(rows) {
				return "No RDMA port to show."
			}
			return rows[i].note()
		}
	}
	if v.typing {
		keys = "filter: " + v.filter + "_"
	}
	return t, note, keys
}

// note says why a row stands out, and which of its errors are rising.
func (r row) note() string {
	var rising []string
	for _, c := range r.Changes() {
		if c.Rise > 0 && c.Entry.Class.IsError() {
			rising = append(rising, fmt.Sprintf("%s +%d", c.Name, c.Rise))
		}
	}
	if r.why != "" && rising != nil {
		return fmt.Sprintf("%s: %s (%s)", r.name, r.why, strings.Join(rising, ", "))
	} else if why := r.why + strings.Join(rising, ", "); why != "" {
		return r.name + ": " + why
	}
	return ""
}

func wrap(s string, width, maxLines int) (lines []string) {
	for word := range strings.FieldsSeq(s) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines[:min(len(lines), maxLines)]
}
