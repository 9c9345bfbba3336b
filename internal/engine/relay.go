package engine

import (
	"reflect"

	"github.com/routefeed/routefeed/internal/track"
	"github.com/routefeed/routefeed/source"
)

// Routes find their backends by the name of their source. Where two sources
// deliver objects under one name, each that relays them therefore puts its own
// name in front, so the outcome does not depend on which came first.

// aliasOf returns the name that objects relayed from origin bear in this feed.
func (s *sourceState) aliasOf(origin string) string {
	if alias, known := s.aliases[origin]; known {
		return alias
	}
	s.aliases[origin] = origin
	if origin == s.Name {
		return origin
	}
	for _, other := range s.engine.sources {
		if _, relays := other.aliases[origin]; other.Name == origin {
			s.setApart(origin, other)
		} else if other != s && relays {
			s.setApart(origin, other)
			other.setApart(origin, s)
		}
	}
	return s.aliases[origin]
}

// setApart renames what the source relays from origin, from now on and so far.
func (s *sourceState) setApart(origin string, rival *sourceState) {
	if s.aliases[origin] != origin {
		return
	}
	alias := s.Name + "/" + origin
	s.aliases[origin] = alias
	s.logger.Info("two sources deliver objects under one name; keeping them apart", "name", origin, "other", rival.Name, "now", alias)
	for ref, old := range s.shelves {
		if ref.Source != origin {
			continue
		}
		delete(s.shelves, ref)
		ref.Source = alias
		moved := s.shelfFor(ref)
		for _, o := range old.objects.drafted {
			name := track.Name{Namespace: o.origin.Namespace, Name: o.origin.Name}
			a := renamed(&arrival{base: o.base()}, origin, alias)
			old.retire(o)
			moved.put(name, a)
		}
		moved.stale = old.stale
	}
}

func (s *sourceState) relays() bool { return len(s.aliases) > 0 }

// renamed returns a relayed object with another name for its source.
func renamed(a *arrival, from, to string) *arrival {
	if a == nil || from == to {
		return a
	}
	d := source.Draft{Origin: a.draft.Origin, Items: a.draft.Items}
	rename(reflect.ValueOf(&d).Elem(), from, to)
	return &arrival{base: base{draft: d}}
}

// rename replaces the source in each Ref and BackendID that v leads to, in items
// of any type. It copies what it passes through, since items are shared.
func rename(v reflect.Value, from, to string) {
	switch v.Kind() {
	case reflect.Struct:
		if t := v.Type(); t == reflect.TypeFor[source.Ref]() || t == reflect.TypeFor[source.BackendID]() {
			if name := v.FieldByName("Source"); name.String() == from {
				name.SetString(to)
			}
			return
		}
		for _, field := range v.Fields() {
			if field.CanSet() {
				rename(field, from, to)
			}
		}
	case reflect.Pointer, reflect.Interface:
		if v.IsNil() {
			return
		}
		own := reflect.New(v.Elem().Type())
		own.Elem().Set(v.Elem())
		if rename(own.Elem(), from, to); v.Kind() == reflect.Interface {
			own = own.Elem()
		}
		v.Set(own)
	case reflect.Slice:
		// Routes share their certificates, which name no source.
		if v.Len() == 0 || v.Type() == reflect.TypeFor[[]source.TLS]() || v.Type().Elem().Kind() == reflect.Uint8 {
			return
		}
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := range v.Len() {
			rename(v.Index(i), from, to)
		}
	default:
	}
}
