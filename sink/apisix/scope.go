package apisix

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/resolve/upstream"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// stamps returns the digests of what a source reads, and of the settings that can
// hide its backends or policies. Namespaces need none, since each mark names its own.
func (s *Sink) stamps(sourceName string) (input, limits string) {
	scope := s.scopes[sourceName]
	var narrowing source.Scope
	for _, limit := range []string{source.LimitFilter, upstream.LimitClass} {
		narrowing = narrowing.With(limit, scope.Limits[limit]...)
	}
	return source.Scope{Input: scope.Input}.Digest(), narrowing.Digest()
}

func sourceOf(doc *upstreamDoc) string {
	name, _ := url.PathUnescape(doc.Labels[sourceLabel]) // no source has the empty name
	return name
}

// hasOtherInput reports whether an upstream is of a namesake of one of the feed's
// sources, such as another cluster.
func (s *Sink) hasOtherInput(doc *upstreamDoc) bool {
	input, _ := s.stamps(sourceOf(doc))
	return doc.Labels[inputLabel] != "" && doc.Labels[inputLabel] != input && !s.sameInputs[inputOf(doc)]
}

// uidOf is a digest, since a file may give any text as a UID.
func uidOf(o *source.Origin) string { return source.Scope{Input: o.UID}.Digest() }

func inputOf(doc *upstreamDoc) string { return source.JoinID(sourceOf(doc), doc.Labels[inputLabel]) }

// findSameInputs notes the other addresses under which the feed's clusters have
// been read, as by another replica. An object's UID proves that.
func (s *Sink) findSameInputs(b *sink.Batch, stored map[string]*upstreamDoc) {
	if !b.Complete {
		return
	}
	sources := map[string]string{} // by UID
	for _, c := range b.Changes {
		if c.Origin != nil && c.Origin.UID != "" {
			sources[uidOf(c.Origin)] = c.Origin.Source
		}
	}
	for _, doc := range stored {
		if name, ok := sources[doc.Labels[uidLabel]]; ok && name == sourceOf(doc) && s.owns(doc) && s.hasOtherInput(doc) {
			s.sameInputs[inputOf(doc)] = true
		}
	}
}

// sees reports whether the feed would have the backend and the policy behind a
// marked upstream, if those still existed.
func (s *Sink) sees(doc *upstreamDoc) bool {
	scope, namespace := s.scopes[sourceOf(doc)], doc.Labels[namespaceLabel]
	_, limits := s.stamps(sourceOf(doc))
	_, notAPort := strconv.Atoi(strings.TrimPrefix(doc.Name, namespace+"_"+doc.Labels[nameLabel]+"_"))
	fromPolicy := s.policyOnly || notAPort != nil // as a subset or external nodes are
	return s.hasNamespace(namespace) && scope.Admits(source.LimitReferences, namespace) && !s.hasOtherInput(doc) &&
		(limits == "" || limits == doc.Labels[limitsLabel]) &&
		scope.Reads(kinds.Service.Kind) && (!fromPolicy || scope.Reads(upstream.Resource.Kind))
}

// mayHidePolicy reports whether a backend may lack its upstream's policy only
// because the feed now reads another class of policies.
func (s *Sink) mayHidePolicy(doc *upstreamDoc) bool {
	_, limits := s.stamps(sourceOf(doc))
	return !s.takeOver && s.scopes[sourceOf(doc)].Limits[upstream.LimitClass] != nil && limits != doc.Labels[limitsLabel]
}

// orphans returns the ids of the sink's upstreams that a complete batch does not
// want and may clean up. It keeps those that other settings have written.
func (s *Sink) orphans(b *sink.Batch, stored map[string]*upstreamDoc, wanted map[string]bool) (ids []string) {
	var held []string
	s.contested = false
	for id, doc := range stored {
		_, known := s.scopes[sourceOf(doc)]
		switch gone := b.Whole && !known && s.scopes != nil; {
		case wanted[id] || !s.owns(doc) || !gone && !covers(b, doc):
		case s.takeOver || !gone && s.sees(doc):
			ids = append(ids, id)
		default:
			held = append(held, id)
			s.contested = s.contested || !gone && s.hasOtherInput(doc)
		}
	}
	if len(held) > 0 && len(held) != s.held {
		b.Logger.Error("upstreams that other settings have written are kept, and no longer updated; "+
			"correct the settings, give each sink its own owner, or set takeOver to clean them up", "upstreams", len(held), "first", slices.Min(held))
	}
	s.held = len(held)
	return ids
}
