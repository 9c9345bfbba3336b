package gatewayapi

import (
	"errors"
	"fmt"
	"net/textproto"
	"slices"

	"golang.org/x/net/http/httpguts"

	"github.com/routefeed/routefeed/internal/field"
	"github.com/routefeed/routefeed/source"
)

const (
	maxHeaderName  = 256
	maxHeaderValue = 4096
	maxQueryValue  = 1024
)

// A Condition is a header or query match of either kind of route.
type Condition struct{ Type, Name, Value string }

// Headers converts the header matches of the match at.
func Headers[M any](r *Rule, at *field.Path, matches []M, read func(M) Condition) []source.Predicate {
	return predicates(r, at.Child("headers"), matches, func(m M) (Condition, error) {
		c := read(m)
		c.Name = textproto.CanonicalMIMEHeaderKey(c.Name)
		return c, headerValue(c.Value)
	})
}

// Query converts the query matches of the match at.
func Query[M any](r *Rule, at *field.Path, matches []M, read func(M) Condition) []source.Predicate {
	return predicates(r, at.Child("queryParams"), matches, func(m M) (Condition, error) {
		c := read(m)
		return c, value(c.Value, maxQueryValue)
	})
}

// predicates converts matches with read, whose error is about the value.
func predicates[M any](r *Rule, list *field.Path, matches []M, read func(M) (Condition, error)) []source.Predicate {
	if len(matches) == 0 || !r.Limit(list, len(matches)) {
		return nil
	}
	all := make([]source.Predicate, 0, len(matches))
	for i, m := range matches {
		at := list.Index(i)
		c, err := read(m)
		if slices.ContainsFunc(all, func(p source.Predicate) bool { return p.Name == c.Name }) {
			r.repeated(at, c.Name)
			continue
		}
		p := source.Predicate{Name: c.Name, Value: c.Value, Regexp: c.Type == "RegularExpression"}
		if err == nil && p.Regexp {
			err = Pattern(p.Value)
		}
		r.Check(at.Child("type"), OneOf(c.Type, "Exact", "RegularExpression"))
		r.Check(at.Child("name"), headerName(c.Name))
		r.Check(at.Child("value"), err)
		all = append(all, p)
	}
	return all
}

func (r *Rule) repeated(at *field.Path, name string) {
	r.route.warn(at, "only the first entry for %q counts; remove this one", name)
}

// headerName checks the name of a header or a query parameter.
func headerName(name string) error {
	if !httpguts.ValidHeaderFieldName(name) {
		return fmt.Errorf("%q is no name; use letters, digits and punctuation such as hyphens", name)
	}
	return Length(name, maxHeaderName)
}

func headerValue(text string) error {
	if !httpguts.ValidHeaderFieldValue(text) {
		return errors.New("a header's value cannot hold a line break or another control character; remove it")
	}
	return value(text, maxHeaderValue)
}

func value(text string, most int) error {
	if text == "" {
		return errors.New("set a value")
	}
	return Length(text, most)
}
