package counters

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/rdmastatd/rdmastatd/internal/text"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// Values are named numbers in the kernel's order. Names are distinct, and are
// shared between Readings.
type Values struct {
	Names   []string `json:"names,omitempty"`
	Numbers Numbers  `json:"values"`
}

func valuesOf(kernel rdmanl.Counters) Values {
	return Values{Names: text.EscapeNames(kernel.Names), Numbers: kernel.Values}
}

// Get returns the number with a name.
func (v Values) Get(name string) (uint64, bool) {
	if i := slices.Index(v.Names, name); i >= 0 {
		return v.Numbers[i], true
	}
	return 0, false
}

// All yields each name with its number.
func (v Values) All() iter.Seq2[string, uint64] {
	return func(yield func(string, uint64) bool) {
		for i, name := range v.Names {
			if !yield(name, v.Numbers[i]) {
				return
			}
		}
	}
}

// only returns the values that have one of these names.
func (v Values) only(names []string) Values {
	kept := Values{make([]string, 0, len(names)), make(Numbers, 0, len(names))}
	for name, number := range v.All() {
		if slices.Contains(names, name) {
			kept.Names, kept.Numbers = append(kept.Names, name), append(kept.Numbers, number)
		}
	}
	return kept
}

// fellSince reports whether a name that both have is lower than it was in earlier.
func (v Values) fellSince(earlier Values) bool {
	for i, name := range v.Names {
		if before, _ := earlier.getNear(i, name); v.Numbers[i] < before {
			return true
		}
	}
	return false
}

// getNear is Get for a name that is likely to have a known position.
func (v Values) getNear(position int, name string) (uint64, bool) {
	if position < len(v.Names) && v.Names[position] == name {
		return v.Numbers[position], true
	}
	return v.Get(name)
}

// Numbers are written in JSON as strings, because many tools round numbers
// past 2^53.
type Numbers []uint64

// at returns a number of a list that leaves out the zeros at its end.
func (n Numbers) at(i int) uint64 {
	if i < len(n) {
		return n[i]
	}
	return 0
}

// set puts a number in such a list, and lengthens it if it must.
func (n *Numbers) set(i int, number uint64) {
	*n = append(*n, make(Numbers, max(0, i+1-len(*n)))...)
	(*n)[i] = number
}

// MarshalJSON implements [encoding/json.Marshaler].
func (n Numbers) MarshalJSON() ([]byte, error) {
	b := append(make([]byte, 0, 2+8*len(n)), '[')
	for i, number := range n {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(strconv.AppendUint(append(b, '"'), number, 10), '"')
	}
	return append(b, ']'), nil
}

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (n *Numbers) UnmarshalJSON(b []byte) error {
	*n = nil
	list := bytes.TrimSpace(bytes.TrimSuffix(bytes.TrimPrefix(b, []byte("[")), []byte("]")))
	if len(list) == 0 {
		return nil
	}
	*n = make(Numbers, 0, bytes.Count(list, []byte(","))+1)
	for item := range bytes.SplitSeq(list, []byte(",")) {
		item = bytes.TrimSpace(item)
		number, err := strconv.ParseUint(string(bytes.Trim(item, `"`)), 10, 64)
		if err != nil {
			return fmt.Errorf("the value %.40s is not a whole number of at most 64 bits", item)
		}
		*n = append(*n, number)
	}
	return nil
}
