package checked

import (
	"errors"
	"math"
	"testing"
)

func TestArithmetic(t *testing.T) {
	const most = math.MaxUint64
	for i, c := range []struct {
		op         func(a, b uint64) (uint64, error)
		a, b, want uint64
		err        error
	}{
		{Add, most, 0, most, nil}, {Add, most - 1, 1, most, nil}, {Add, most, 1, 0, ErrOverflow},
		{Mul, most, 0, 0, nil}, {Mul, 0, most, 0, nil}, {Mul, most, 1, most, nil}, {Mul, 1 << 32, 1 << 32, 0, ErrOverflow},
	} {
		if got, err := c.op(c.a, c.b); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("case %d: %d and %v, want %d and %v", i, got, err, c.want, c.err)
		}
	}
}
