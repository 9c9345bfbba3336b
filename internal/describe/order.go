package describe

import (
	"cmp"
	"strings"

	"github.com/routefeed/routefeed/source"
)

// CompareFindings orders findings as a reader meets them: by place, then object.
func CompareFindings(a, b source.Finding) int {
	return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), CompareRefs(a.Origin, b.Origin),
		strings.Compare(a.Field, b.Field), cmp.Compare(a.Code, b.Code), strings.Compare(a.Message, b.Message))
}

// CompareRefs orders objects by source, namespace and name.
func CompareRefs(a, b source.Ref) int {
	return cmp.Or(strings.Compare(a.Source, b.Source), strings.Compare(a.Namespace, b.Namespace),
		strings.Compare(a.Name, b.Name), strings.Compare(a.Kind, b.Kind), strings.Compare(a.Group, b.Group))
}

// CompareRoutes orders routes for reading: by host and path, then by precedence.
func CompareRoutes(a, b *source.IngressValues) int {
	if c := strings.Compare(a.Host, b.Host); c != 0 {
		return c
	}
	precedence, by := source.Compare(a, b)
	if by == source.ByDefault {
		return precedence
	}
	if c := cmp.Or(strings.Compare(a.Path, b.Path), precedence); c != 0 {
		return c
	}
	return strings.Compare(a.ItemID(), b.ItemID())
}
