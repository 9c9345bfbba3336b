package edge

// Relieve has f called when a connection is about to be refused, until stop is. f closes
// those that it can do without, and reports whether there were any. It has to be quick.
func (g *Gate) Relieve(f func() bool) (stop func()) {
	g.reliefs.Store(&f, nil)
	return func() { g.reliefs.Delete(&f) }
}

func (g *Gate) makeRoom() (made bool) {
	for f := range g.reliefs.Range {
		made = (*f.(*func() bool))() || made
	}
	return made
}
