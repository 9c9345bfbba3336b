package dialect

import "strings"

// A Vocabulary sorts the annotations of one controller by what they do. Names
// lack the prefix, and a final star stands for any ending.
type Vocabulary struct {
	// Prefix ends in a slash, as in "nginx.ingress.kubernetes.io/".
	Prefix string
	// Guard lists those that can keep a request out.
	Guard []string
	// Route lists those that change where a request goes, or what it asks for there.
	Route []string
	// Tune lists those that change anything else about an answer.
	Tune []string
	// Inert lists those that have no effect on an answer.
	Inert []string
	// Reader says how to have them read, to complete "read it with".
	Reader string
}

// An effect is what an annotation does.
type effect int

const (
	unlisted effect = iota
	guards
	routes
	tunes
	inert
)

// effectOf lets a full name overrule a star, and a longer star a shorter one.
func (v *Vocabulary) effectOf(name string) (found effect) {
	longest := -1
	for e, names := range [...][]string{guards: v.Guard, routes: v.Route, tunes: v.Tune, inert: v.Inert} {
		for _, listed := range names {
			start, open := strings.CutSuffix(listed, "*")
			switch {
			case listed == name:
				return effect(e)
			case open && strings.HasPrefix(name, start) && len(start) > longest:
				found, longest = effect(e), len(start)
			}
		}
	}
	return found
}
