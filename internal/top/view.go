package top

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gdamore/tcell/v2"
)

// A page is one of the tables.
type page int

const (
	portsPage page = iota
	countersPage
	ownersPage
)

// The orders beside those by column, which count from 0.
const (
	byName    = -2
	byTrouble = -1
)

// A view is the latest frame and what the keys have made of it.
type view struct {
	frame frame
	page  page
	order int
	// reversed turns the order round: largest first is the usual one.
	reversed bool
	filter   string
	typing   bool
	// opened names the port of the counters page.
	opened string
	// cursor and scroll are kept for each page.
	cursor, scroll [3]int
}

func (v *view) rows() []row {
	rows := slices.DeleteFunc(slices.Clone(v.frame.rows), func(r row) bool { return !strings.Contains(r.name, v.filter) })
	slices.SortStableFunc(rows, func(a, b row) int {
		switch v.order {
		case byName: // as they are listed
			return 0
		case byTrouble:
			return cmp.Compare(max(b.trouble, idle), max(a.trouble, idle))
		}
		return cmp.Compare(columns[v.order].value(b).Value, columns[v.order].value(a).Value)
	})
	if v.reversed {
		slices.Reverse(rows)
	}
	return rows
}

func (v *view) orderName() string {
	switch v.order {
	case byName:
		return "name"
	case byTrouble:
		return "trouble"
	}
	return columns[v.order].title
}

// press acts on a key, and reports whether it was one to quit.
func (v *view) press(key *tcell.EventKey, pageSize int) (quit bool) {
	if key.Key() == tcell.KeyCtrlC {
		return true
	}
	if v.typing {
		v.typeFilter(key)
		return false
	}
	cursor := &v.cursor[v.page]
	switch k, r := key.Key(), key.Rune(); {
	case r == 'q':
		return true
	case k == tcell.KeyUp || r == 'k':
		*cursor--
	case k == tcell.KeyDown || r == 'j':
		*cursor++
	case k == tcell.KeyPgUp:
		*cursor -= pageSize
	case k == tcell.KeyPgDn || r == ' ':
		*cursor += pageSize
	case k == tcell.KeyHome || r == 'g':
		*cursor = 0
	case k == tcell.KeyEnd || r == 'G':
		*cursor = 1 << 30
	case k == tcell.KeyEnter && v.page == portsPage:
		if rows := v.rows(); *cursor < len(rows) {
			v.page, v.opened, v.cursor[countersPage] = countersPage, rows[*cursor].name, 0
		}
	case k == tcell.KeyEscape && v.page == portsPage:
		v.filter = ""
	case k == tcell.KeyEscape || k == tcell.KeyEnter || r == 'o' && v.page == ownersPage:
		v.page = portsPage
	case r == 'o':
		v.page = ownersPage
	case r == 's':
		if v.order++; v.order == len(columns) {
			v.order = byName
		}
	case r == 'r':
		v.reversed = !v.reversed
	case r == '/' && v.page != countersPage:
		v.typing, v.filter = true, ""
	}
	return false
}

func (v *view) typeFilter(key *tcell.EventKey) {
	switch key.Key() {
	case tcell.KeyEnter:
		v.typing = false
	case tcell.KeyEscape:
		v.typing, v.filter = false, ""
	case tcell.KeyBackspace, tcell.KeyBackspace2:
		runes := []rune(v.filter)
		v.filter = string(runes[:max(len(runes)-1, 0)])
	case tcell.KeyRune:
		v.filter += string(key.Rune())
	}
}
