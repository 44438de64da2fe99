package tags

import "github.com/tickwheel/tickwheel/internal/policy"

// nearest returns the candidate that word most likely means, if any. That is one that
// differs only in letter case and separators, or else the first that is one typo away.
func nearest(word string, candidates []string) (match string, ok bool) {
	word = policy.Fold(word)
	for _, candidate := range candidates {
		folded := policy.Fold(candidate)
		if folded == word {
			return candidate, true
		}
		if !ok && oneTypoApart(folded, word) {
			match, ok = candidate, true
		}
	}
	return match, ok
}

// oneTypoApart reports whether b is a with two adjacent letters swapped, or with one
// substring of at most a quarter of its length added, dropped or changed. A looser
// rule would take the key json for a misspelling of cron.
func oneTypoApart(a, b string) bool {
	maxTypo := max(1, len(a)/4)
	// Cutting the common prefix and suffix leaves only the part that differs.
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	swapped := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	return swapped || max(len(a), len(b)) <= maxTypo
}
