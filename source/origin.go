package source

import (
	"cmp"
	"strings"
	"time"
)

// A Kind is an API group and a kind in it. The core group is empty.
type Kind struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
}

// String returns "Kind.group", or "Kind" in the core group.
func (k Kind) String() string {
	if k.Group == "" {
		return k.Kind
	}
	return k.Kind + "." + k.Group
}

// A Ref identifies an object in one source of a feed.
type Ref struct {
	Source    string `json:"source,omitempty"`
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// GroupKind returns the object's kind.
func (r Ref) GroupKind() Kind { return Kind{r.Group, r.Kind} }

// ID returns a string that no other Ref has.
func (r Ref) ID() string { return JoinID(r.Source, r.Group, r.Kind, r.Namespace, r.Name) }

// String returns "Kind namespace/name", for messages.
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// An Origin describes the object that an item comes from.
type Origin struct {
	Ref
	// Version is the API version that the object was read in, such as "v1".
	Version    string `json:"version,omitempty"`
	UID        string `json:"uid,omitempty"`
	Generation int64  `json:"generation,omitempty"`
	// Created is zero for a manifest without a creationTimestamp.
	Created time.Time `json:"created,omitzero"`
	Labels  Labels    `json:"labels,omitzero"`
	// Annotations lack kubectl's copy of the last applied configuration.
	Annotations Labels `json:"annotations,omitzero"`
	// File and Line say where the object starts, if it comes from a file.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// Compare settles a tie between objects. It is negative if o wins: the older
// first and undated ones last, then by "namespace/name", source and kind.
func (o *Origin) Compare(other *Origin) int {
	order, _ := o.compare(other)
	return order
}

func (o *Origin) compare(other *Origin) (int, Criterion) {
	if o == other {
		return 0, ByName
	}
	if c := cmp.Or(trueFirst(!o.Created.IsZero(), !other.Created.IsZero()), o.Created.Compare(other.Created)); c != 0 {
		return c, ByAge
	}
	if o.Namespace != other.Namespace {
		// The slash takes part: "a-b/x" sorts before "a/x".
		return compareWithSlash(o.Namespace, other.Namespace), ByName
	}
	if c := strings.Compare(o.Name, other.Name); c != 0 {
		return c, ByName
	}
	return cmp.Or(strings.Compare(o.Source, other.Source), strings.Compare(o.Kind, other.Kind),
		strings.Compare(o.Group, other.Group)), BySource
}

// compareWithSlash compares a+"/" with b+"/", for a != b, without allocating.
func compareWithSlash(a, b string) int {
	switch {
	case strings.HasPrefix(b, a):
		return cmp.Or(cmp.Compare('/', b[len(a)]), -1)
	case strings.HasPrefix(a, b):
		return cmp.Or(cmp.Compare(a[len(b)], '/'), 1)
	}
	return strings.Compare(a, b)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
