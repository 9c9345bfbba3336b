package source

// ClassEntry returns the entry of a class's routes for one scheme. It is for kinds
// that route HTTP and HTTPS apart, and attach to no Gateway. Its listener has no
// port, and is served wherever Ingresses are.
func ClassEntry(class string, secure bool) *Entry {
	l := &Listener{Parent: Ref{Kind: classParent, Name: class}, Name: UsualDoor(secure).Scheme(), Protocol: HTTP}
	if secure {
		l.Protocol = HTTPS
	}
	return &Entry{Class: class, Listener: l}
}

const classParent = "class"

// OfGateway reports whether l is a Gateway's, and so neither nil nor that of a [ClassEntry].
func (l *Listener) OfGateway() bool { return l != nil && l.Parent.Kind != classParent }
