package source

// An Item is one value in the feed. Items are pointers to structs, and nobody
// may change one once it has left the resolvers.
//
// Items of one type with the same ID conflict: the feed carries the one from
// the oldest object, and promotes the next when that goes away.
type Item interface {
	// ItemType returns a constant. It must work on a nil pointer.
	ItemType() ItemType
	// ItemID identifies the item among those of its type.
	ItemID() string
}

// An ItemType names a type of [Item]. Third parties prefix theirs with a
// domain, as in "example.com/record".
type ItemType string

// The item types of this package.
const (
	RouteItem   ItemType = "route"   // *IngressValues
	EntryItem   ItemType = "entry"   // *Entry
	BackendItem ItemType = "backend" // *Backend
)

// A Key identifies an item in the feed.
type Key struct {
	Type ItemType `json:"type"`
	ID   string   `json:"id"`
}

// KeyOf returns the key of item.
func KeyOf(item Item) Key { return Key{item.ItemType(), item.ItemID()} }

// String returns the key in a form for messages.
func (k Key) String() string { return string(k.Type) + " " + k.ID }

// appendPart adds one part of an ID. The separator is escaped, so that
// different parts never give the same ID.
func appendPart(id []byte, part string) []byte {
	for i := range len(part) {
		if c := part[i]; c == '|' || c == '\\' {
			id = append(id, '\\')
		}
		id = append(id, part[i])
	}
	return append(id, '|')
}

// JoinID builds an item ID from parts. Different parts give different IDs.
func JoinID(parts ...string) string {
	id := make([]byte, 0, 128)
	for _, part := range parts {
		id = appendPart(id, part)
	}
	return string(id[:max(len(id)-1, 0)])
}
