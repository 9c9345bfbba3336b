package track

import (
	"reflect"

	"github.com/routefeed/routefeed/source"
)

// A Name identifies an object within its kind and source.
type Name struct{ Namespace, Name string }

// A Store holds the inputs of one source.
type Store struct {
	tables map[*Spec]*table
}

type table struct {
	cells      map[Name]*cell
	indexes    map[*IndexSpec]*index
	assumed    bool
	withheld   map[string]bool // by namespace, where "" is all
	assumption topic           // hears of both
	anyChange  topic
}

// A cell exists while it has a value or a reader.
type cell struct {
	topic
	table   *table
	name    Name
	value   any
	present bool
}

// NewStore returns an empty store for the given inputs.
func NewStore(specs []*Spec) *Store {
	s := &Store{tables: map[*Spec]*table{}}
	for _, spec := range specs {
		s.tables[spec] = &table{cells: map[Name]*cell{}, indexes: map[*IndexSpec]*index{}, withheld: map[string]bool{}}
	}
	return s
}

func (t *table) cell(name Name) *cell {
	c := t.cells[name]
	if c == nil {
		c = &cell{table: t, name: name}
		c.owner = c
		t.cells[name] = c
	}
	return c
}

func (c *cell) release() {
	if !c.present && len(c.readers) == 0 {
		delete(c.table.cells, c.name)
	}
}

// Set stores or removes an object's value, and wakes its readers if that is a
// change.
func (s *Store) Set(spec *Spec, name Name, value any, present bool) {
	t := s.tables[spec]
	if !present {
		value = nil
		if t.cells[name] == nil {
			return
		}
	}
	c := t.cell(name)
	if c.present == present && reflect.DeepEqual(c.value, value) {
		return
	}
	for key, x := range t.indexes {
		if !x.move(c, value, present) {
			delete(t.indexes, key)
		}
	}
	c.value, c.present = value, present
	c.wake()
	t.anyChange.wake()
	c.release()
}

// Assume sets whether references to a kind count as good without the objects.
func (s *Store) Assume(kind source.Kind, assumed bool) {
	for spec, t := range s.tables {
		if spec.Resource.Kind == kind && t.assumed != assumed {
			t.assumed = assumed
			t.assumption.wake()
		}
	}
}

// Withhold sets whether a kind is unknown in a namespace, or with "" in all.
func (s *Store) Withhold(kind source.Kind, namespace string, withheld bool) {
	for spec, t := range s.tables {
		if spec.Resource.Kind == kind && t.withheld[namespace] != withheld {
			t.withheld[namespace] = withheld
			t.assumption.wake()
		}
	}
}
