package catalog

import (
	"cmp"
	"fmt"
	"slices"
)

// A Split is the size of each part of an mlx5 port's fixed names.
type Split struct {
	Q        int `json:"q"`
	Cong     int `json:"cong"`
	ExtPPCNT int `json:"ext_ppcnt"`
}

func (s Split) String() string {
	return fmt.Sprintf("%d q + %d cong + %d ext_ppcnt", s.Q, s.Cong, s.ExtPPCNT)
}

// SplitOf divides fixed names that are in wire order. A name counts as q until
// the first cong or ext_ppcnt one, and after that as the last of those seen.
func SplitOf(names []string) Split {
	var s Split
	part := &s.Q
	for _, name := range names {
		switch e, _ := Lookup(name); e.Group {
		case Cong:
			part = &s.Cong
		case ExtPPCNT:
			part = &s.ExtPPCNT
		}
		*part++
	}
	return s
}

// SortByPart puts the names of an unordered listing in an order that SplitOf
// can divide: q and unknown names, then cong, then ext_ppcnt.
func SortByPart(names []string) {
	rank := func(name string) int {
		e, _ := Lookup(name)
		return slices.Index([]Group{Cong, ExtPPCNT}, e.Group)
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
}
