package state

// A run that crashes its process takes its neighbours with it, and from the database they
// all look alike. So a run whose node has died twice is a suspect. Suspects are repeated a
// few at a time and then, if that node dies too, one at a time. Only a run whose node dies
// while it is the one suspect there is given up.

// Suspicion says in what company a run may be repeated.
type Suspicion int

// The degrees of suspicion.
const (
	NoSuspect    Suspicion = iota
	SuspectGroup           // with at most suspectGroupSize suspects on a node
	SuspectAlone           // with no other suspect on its node
)

const suspectGroupSize = 16

func (r *Run) suspicion() Suspicion {
	switch {
	case r.Expired >= 3:
		return SuspectAlone
	case r.Expired == 2:
		return SuspectGroup
	}
	return NoSuspect
}

// Suspects counts the attempts of a node, by suspicion.
type Suspects [SuspectAlone + 1]int

// Room returns how many more runs of the given suspicion a node may take that has so many free workers.
func (s *Suspects) Room(suspicion Suspicion, free int) int {
	switch {
	case suspicion == NoSuspect:
		return free
	case s[SuspectAlone] > 0, suspicion == SuspectAlone && s[SuspectGroup] > 0:
		return 0
	case suspicion == SuspectAlone:
		return min(free, 1)
	}
	return min(free, suspectGroupSize-s[SuspectGroup])
}
