// Package unwrap turns a sum of 32-bit counters into a total that never wraps.
// It is plain arithmetic, and knows nothing of where its numbers come from.
//
// The kernel gives a port's value as one sum of several parts: the default
// counter and each dynamic counter. Each part is 32 bits wide and wraps by
// itself, which takes 2^32 off the sum. So between two reads, whichever parts
// wrap, the sum changes by the true gain modulo 2^32.
//
// The dynamic counters can also be read one by one, and what they are seen to
// gain is a lower bound on the true gain. The gain is then taken to be the
// smallest number that
//
//   - equals the sum's change modulo 2^32,
//   - is at least the sum's own rise, and
//   - is at least that bound.
//
// # Example
//
// A port has one dynamic counter. Between two reads the default counter gains
// 400 million and wraps, and the dynamic one gains 500 million:
//
//	               default        dynamic        sum
//	first read     4,000,000,000  1,000,000,000  5,000,000,000
//	second read      105,032,704  1,500,000,000  1,605,032,704
//
// The sum has changed by -3,394,967,296, and the bound is 500,000,000. Adding
// 2^32 once gives 900,000,000, which is the first candidate that reaches the
// bound. So the total goes from 5,000,000,000 to 5,900,000,000.
//
// # Limits
//
// The gain that the bound does not cover must be below 2^32, or below
// [MaxUnseen] on a port with dynamic counters. A larger one loses 2^32.
//
// A sum that lacks a part of over 2^30 looks just like a wrap, and adds 2^32. The
// caller must keep such sums away as far as it can tell them.
package unwrap

import "math"

const (
	// Wrap is what a sum loses when one of its parts wraps.
	Wrap = 1 << 32
	// MaxUnseen is the limit on the gain beyond the bound, on a port with dynamic
	// counters. There the sum can also fall a little with no wrap at all, because
	// the kernel has left out a counter or had counted one twice. To take such a
	// fall for a wrap would imply a gain of nearly 2^32.
	MaxUnseen = 3 << 30
)

// A Total follows one sum. Its JSON form is part of the state file's format.
type Total struct {
	// Value is the total to show. It never falls.
	Value uint64 `json:"value,omitempty,string"`
	// Sum is the sum at the last accepted read, and Offset what wraps had taken
	// from it. Together they are the total at that read.
	Sum    uint64 `json:"raw,omitempty,string"`
	Offset uint64 `json:"offset,omitempty,string"`
	// Bound is what the dynamic counters are known to have gained since then.
	Bound uint64 `json:"bound,omitempty,string"`
}

// Observe takes two consecutive values of one dynamic counter.
//
// If the value fell, the counter has either wrapped or been replaced by a new one
// under the same id. Only the new value was certainly gained, and the bound must
// be certain: one that is too high by 1 adds 2^32 to the total.
func (t *Total) Observe(before, after uint32) {
	gain := after
	if after >= before {
		gain = after - before
	}
	t.Bound += uint64(gain)
}

// A Step is how a total got from one accepted read to the next.
type Step struct {
	Wraps uint64
	// Unseen is the gain beyond the bound.
	Unseen uint64
}

// Accept moves the total on to a new sum. hadDynamic says that the port has had
// dynamic counters since the last accepted read.
//
// It reports false and changes nothing if the sum would imply a wrap with a gain
// of MaxUnseen or more. The total then waits for the sum to come back.
func (t *Total) Accept(sum uint64, hadDynamic bool) (_ Step, ok bool) {
	// Without a wrap, the sum would have reached at least this.
	least := Add(t.Sum, t.Bound)
	if sum >= least {
		t.Rebase(sum, t.Offset)
		return Step{Unseen: sum - least}, true
	}
	// The subtraction underflows, which does no harm: 2^64 is a multiple of Wrap.
	unseen := (sum - least) % Wrap
	if hadDynamic && unseen >= MaxUnseen {
		return Step{}, false
	}
	lost := Add(least-sum, unseen)
	t.Rebase(sum, Add(t.Offset, lost))
	return Step{Wraps: lost / Wrap, Unseen: unseen}, true
}

// Rebase accepts a sum with a given offset.
func (t *Total) Rebase(sum, offset uint64) {
	*t = Total{Value: max(t.Value, Add(sum, offset)), Sum: sum, Offset: offset}
}

// RaiseTo raises the value to the most that is certain while no new sum can be
// accepted: the last accepted total plus the bound, or a known part of the total.
func (t *Total) RaiseTo(part uint64) {
	t.Value = max(t.Value, Add(Add(t.Sum, t.Offset), t.Bound), part)
}

// Overflowed reports whether the total has outgrown 64 bits.
func (t *Total) Overflowed() bool { return t.Value == math.MaxUint64 && t.Value != t.Sum }

// Add returns a + b, or the largest number if that does not fit.
func Add(a, b uint64) uint64 { return a + min(b, math.MaxUint64-a) }
