package apisix

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/resolve/upstream"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// The labels that make up a mark. They and the ids are a stored format.
const (
	versionLabel   = "routefeed/version"
	ownerLabel     = "routefeed/owner"
	scopeLabel     = "routefeed/scope"
	sourceLabel    = "routefeed/source"
	namespaceLabel = "routefeed/namespace"
	nameLabel      = "routefeed/name"
	// These two are digests of the source's scope, and absent where that is empty.
	inputLabel  = "routefeed/input"
	limitsLabel = "routefeed/limits"
	// uidLabel has a digest of the UID of the object behind a backend, if that has one.
	uidLabel = "routefeed/uid"
	// earlierLabel and a number hold a part of the values that a policy has replaced.
	earlierLabel = "routefeed/earlier."

	markVersion = "1"

	// The scope says how much of an upstream is the owner's.
	wholeScope  = "upstream"
	policyScope = "policy"
)

var markLabels = []string{versionLabel, ownerLabel, scopeLabel, sourceLabel, namespaceLabel, nameLabel, inputLabel, limitsLabel, uidLabel}

func (s *Sink) scope() string {
	if s.policyOnly {
		return policyScope
	}
	return wholeScope
}

// mark returns the labels for the backend of a change. The upstream may be nil.
func (s *Sink) mark(c *sink.Change, stored *upstreamDoc) map[string]string {
	id := subject(c).BackendID
	mark := map[string]string{
		versionLabel: markVersion, ownerLabel: s.owner, scopeLabel: s.scope(),
		sourceLabel: url.PathEscape(id.Source), namespaceLabel: id.Namespace, nameLabel: id.Name,
	}
	input, limits := s.stamps(id.Source)
	if stored != nil && s.sameInputs[inputOf(stored)] {
		input = stored.Labels[inputLabel] // or each change of leader would rewrite all
	}
	if c.Origin != nil && c.Origin.UID != "" {
		mark[uidLabel] = uidOf(c.Origin)
	}
	if input != "" {
		mark[inputLabel] = input
	}
	if limits != "" {
		mark[limitsLabel] = limits
	}
	return mark
}

// owns is false for a mark of another version, whose meaning is not known.
func (s *Sink) owns(doc *upstreamDoc) bool {
	return doc.Labels[versionLabel] == markVersion && doc.Labels[ownerLabel] == s.owner && doc.Labels[scopeLabel] == s.scope()
}

func isFrom(doc *upstreamDoc, sourceName string) bool {
	return doc.Labels[sourceLabel] == url.PathEscape(sourceName)
}

// covers reports whether b would have the backend behind a marked upstream, if
// that still existed.
func covers(b *sink.Batch, doc *upstreamDoc) bool {
	has := func(k source.Kind) bool {
		return b.Covers(source.Ref{Source: sourceOf(doc), Group: k.Group, Kind: k.Kind, Namespace: doc.Labels[namespaceLabel], Name: doc.Labels[nameLabel]})
	}
	return has(kinds.Service.Kind) && has(upstream.Resource.Kind)
}

// conventionalName is the name that APISIX's own controller gives an upstream.
func conventionalName(id source.BackendID) string {
	name := id.Namespace + "_" + id.Name
	if id.Subset != "" {
		name += "_" + id.Subset
	}
	if id.Port != 0 {
		name += "_" + strconv.Itoa(int(id.Port))
	}
	return name
}

// namesOf adds the names that later controllers give: 1.8 for an upstream that
// leads to the cluster IP, and 2.x for the backend of a Gateway API route.
func namesOf(id source.BackendID) []string {
	name := conventionalName(id)
	return []string{name, name + "_service", "Service_" + name}
}

// serviceIn returns the "NAMESPACE_SERVICE" in such a name.
func serviceIn(name string) string {
	parts := strings.Split(strings.TrimPrefix(name, "Service_"), "_")
	return strings.Join(parts[:min(len(parts), 2)], "_")
}

const (
	maxID     = 64
	sumLength = 32
)

var notInID = regexp.MustCompile(`[^a-zA-Z0-9._-]`)

// ID returns the id of the upstream that the sink keeps for a backend, for use
// as a route's upstream_id. It is "OWNER_SOURCE_NAMESPACE_SERVICE_[SUBSET_]PORT".
// Where that is too long for APISIX or could be another backend's too, it is cut
// short and ends in ".." and a 128-bit hash of all the parts.
func (s *Sink) ID(id source.BackendID) string {
	text := s.owner + "_" + id.Source + "_" + conventionalName(id)
	// Only the subset may hold underscores, and no plain id ends like a hashed one.
	plain := validate.Label(id.Source) == nil && validate.Label(id.Namespace) == nil && validate.Name(id.Name) == nil &&
		(id.Subset == "" || id.Port != 0)
	if plain && len(text) <= maxID && !notInID.MatchString(text) {
		return text
	}
	sum := sha256.Sum256([]byte(source.JoinID(s.owner, id.Source, id.Namespace, id.Name, strconv.Itoa(int(id.Port)), id.Subset)))
	text = notInID.ReplaceAllString(text, "-")
	return text[:min(len(text), maxID-len("..")-sumLength)] + ".." + hex.EncodeToString(sum[:sumLength/2])
}
