package engine

import (
	"reflect"
	"slices"

	"github.com/routefeed/routefeed/source"
)

// equalItems is reflect.DeepEqual, which for routes would be a third of the
// cost of a change. A test fails if a field is missing here.
func equalItems(a, b source.Item) bool {
	routeA, isRoute := a.(*source.IngressValues)
	if routeB, ok := b.(*source.IngressValues); ok && isRoute {
		return equalButForEntry(routeA, routeB) && equalValues(routeA.Entry, routeB.Entry)
	}
	return reflect.DeepEqual(a, b)
}

func equalButForEntry(a, b *source.IngressValues) bool {
	return a.Host == b.Host && a.Path == b.Path && a.PathType == b.PathType && a.Method == b.Method &&
		a.Timeouts == b.Timeouts && a.Unattached == b.Unattached && a.Name == b.Name && a.Field == b.Field &&
		a.Line == b.Line && a.Order == b.Order && a.AnyDepth == b.AnyDepth && a.Default == b.Default && a.OwnsHost == b.OwnsHost &&
		a.PCRE == b.PCRE && a.Decoded == b.Decoded && a.FailStatus == b.FailStatus &&
		slices.EqualFunc(a.Targets, b.Targets, equalTargets) &&
		equalLists(a.Headers, b.Headers) && equalLists(a.Query, b.Query) && equalLists(a.Filters, b.Filters) &&
		equalValues(a.GRPC, b.GRPC) && equalValues(a.Stream, b.Stream) && equalValues(a.Retry, b.Retry) && equalValues(a.Rank, b.Rank) &&
		(a.Attachments == b.Attachments || reflect.DeepEqual(a.Attachments, b.Attachments)) &&
		// Every route of an Ingress has all its TLS entries, so those come last.
		equalOrigins(a.Origin, b.Origin) && equalLists(a.TLS, b.TLS)
}

func equalTargets(a, b source.Target) bool {
	return a.Type == b.Type && a.Namespace == b.Namespace && a.Name == b.Name && a.Port == b.Port && a.Weight == b.Weight &&
		a.PortName == b.PortName && a.Subset == b.Subset && a.Field == b.Field &&
		equalValues(a.Resource, b.Resource) && equalValues(a.Invalid, b.Invalid) && equalLists(a.Filters, b.Filters)
}

func equalOrigins(a, b *source.Origin) bool {
	return a == b || a.Generation == b.Generation && reflect.DeepEqual(a, b)
}

func equalValues[T any](a, b *T) bool { return a == b || reflect.DeepEqual(a, b) }

func equalLists[T any](a, b []T) bool { return a == nil && b == nil || reflect.DeepEqual(a, b) }
