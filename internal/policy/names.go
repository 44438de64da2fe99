package policy

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Overlap decides about a firing that falls due while its task is busy.
type Overlap int

// The overlap policies. Package scheduler exports these numbers, so a new policy goes last.
const (
	OverlapWait Overlap = iota
	OverlapSkip
	OverlapReplace
)

var overlapNames = names[Overlap]{kind: "Overlap", texts: []string{"wait", "skip", "replace"}}

// ParseOverlap is UnmarshalText for text that a person wrote, where a number is a mistake.
func ParseOverlap(name string) (Overlap, error) { return overlapNames.parse(name) }

// Misfire decides about due times that passed unserved.
type Misfire int

// The misfire policies. Package scheduler exports these numbers, so a new policy goes last.
const (
	MisfireRunOnce Misfire = iota
	MisfireRunAll
	MisfireSkip
)

var misfireNames = names[Misfire]{kind: "Misfire", texts: []string{"runOnce", "runAll", "skip"}}

// ParseMisfire is UnmarshalText for text that a person wrote, where a number is a mistake.
func ParseMisfire(name string) (Misfire, error) { return misfireNames.parse(name) }

func (o Overlap) String() string { return overlapNames.format(o) }

// MarshalText returns the policy's name, or an error for a number that is no policy.
func (o Overlap) MarshalText() ([]byte, error) { return overlapNames.marshal(o) }

// UnmarshalText reads a name in any letter case, a constant's name, or its number.
func (o *Overlap) UnmarshalText(text []byte) error { return overlapNames.unmarshal(o, text) }

func (m Misfire) String() string { return misfireNames.format(m) }

// MarshalText returns the policy's name, or an error for a number that is no policy.
func (m Misfire) MarshalText() ([]byte, error) { return misfireNames.marshal(m) }

// UnmarshalText reads a name in any letter case, a constant's name, or its number.
func (m *Misfire) UnmarshalText(text []byte) error { return misfireNames.unmarshal(m, text) }

// names holds the text forms of one kind of policy.
type names[P ~int] struct {
	kind  string   // the name of the type, with which the names of its constants begin
	texts []string // indexed by policy
}

func (n names[P]) has(p P) bool { return 0 <= p && int(p) < len(n.texts) }

// unknown returns the error for a number that is no policy. It lists the constants.
func (n names[P]) unknown(p P) error {
	constants := make([]string, len(n.texts))
	for i, text := range n.texts {
		constants[i] = n.kind + strings.ToUpper(text[:1]) + text[1:]
	}
	return fmt.Errorf("%d is not %s", p, anyOf(constants))
}

func (n names[P]) format(p P) string {
	if !n.has(p) {
		return fmt.Sprintf("%s(%d)", n.kind, p)
	}
	return n.texts[p]
}

func (n names[P]) marshal(p P) ([]byte, error) {
	if !n.has(p) {
		return nil, n.unknown(p)
	}
	return []byte(n.texts[p]), nil
}

// matches reports whether text is the name of the policy or of its constant.
func (n names[P]) matches(p P, text string) bool {
	return strings.TrimPrefix(Fold(text), Fold(n.kind)) == Fold(n.texts[p])
}

func (n names[P]) parse(text string) (P, error) {
	for i := range n.texts {
		if n.matches(P(i), text) {
			return P(i), nil
		}
	}
	return 0, fmt.Errorf("want %s", anyOf(n.texts))
}

func (n names[P]) unmarshal(p *P, text []byte) error {
	number := strings.TrimSpace(string(text))
	for i := range n.texts {
		if n.matches(P(i), string(text)) || number == strconv.Itoa(i) {
			*p = P(i)
			return nil
		}
	}
	return fmt.Errorf("%s policy %.40q is not %s", Fold(n.kind), text, anyOf(n.texts))
}

// Fold gives runOnce, RUN_ONCE, run-once and "run once" one spelling.
func Fold(word string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, word)
}

func anyOf(words []string) string {
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
