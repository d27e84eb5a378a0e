package text

import "strings"

// maxTypos is the most edits by which a name is still taken for another.
const maxTypos = 4

// Nearest returns the candidate that a mistyped name is most likely meant to be,
// or "" if none is near. Case does not matter.
func Nearest(name string, candidates []string) (nearest string) {
	best := maxTypos + 1
	for _, c := range candidates {
		if len(name) > len(c)+maxTypos {
			continue
		}
		if d := editDistance(strings.ToLower(name), strings.ToLower(c)); d < best {
			nearest, best = c, d
		}
	}
	return nearest
}

// editDistance is the Levenshtein distance, in bytes.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
