// Package checked is arithmetic on sizes and sums that refuses to overflow.
package checked

import (
	"errors"
	"fmt"
	"math/bits"
)

// ErrOverflow matches the error for a result that does not fit 64 bits.
var ErrOverflow = errors.New("overflows 64 bits")

// Add returns a + b.
func Add(a, b uint64) (uint64, error) {
	sum, carry := bits.Add64(a, b, 0)
	if carry != 0 {
		return 0, fmt.Errorf("%d + %d %w", a, b, ErrOverflow)
	}
	return sum, nil
}

// Mul returns a × b.
func Mul(a, b uint64) (uint64, error) {
	high, product := bits.Mul64(a, b)
	if high != 0 {
		return 0, fmt.Errorf("%d × %d %w", a, b, ErrOverflow)
	}
	return product, nil
}
