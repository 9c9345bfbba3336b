package labeler

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

var zones = Rule{
	Mapping:   source.Resource{Kind: source.Kind{Group: "example.com", Kind: "Member"}, Plural: "members", Versions: []string{"v1"}},
	Resource:  source.Resource{Kind: source.Kind{Group: "example.com", Kind: "Zone"}, Plural: "zones", Versions: []string{"v1"}},
	Reference: "{.spec.zone}",
	Label:     "example.com/zone",
	Value:     "{.spec.label} ?? {.metadata.name}",
}

func member(name, zone string, day int) string {
	return fmt.Sprintf("---\n{apiVersion: example.com/v1, kind: Member, metadata: {name: %s, namespace: shop, creationTimestamp: 2026-01-%02dT00:00:00Z}, spec: {zone: %s}}\n", name, day, zone)
}

var zoneObjects = strings.Join([]string{
	"---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n",
	"---\n{apiVersion: example.com/v1, kind: Zone, metadata: {name: east}}\n",
	"---\n{apiVersion: example.com/v1, kind: Zone, metadata: {name: west}, spec: {label: w}}\n",
	member("a-young", "east", 3), member("b-tied", "west", 2), member("c-tied", "east", 2), member("d-agrees", "west", 4),
	member("missing", "north", 1), member("blank", "null", 1), member("bad", "No_Name", 1), member("map", "{}", 1),
}, "")

// decide sends the objects one by one in a random order, as a cluster's unless file is set.
func decide(t *testing.T, seed uint64, file string, opts ...Option) ([]*edit, *feedtest.Feed) {
	l, err := New(nil, zones, opts...)
	require.NoError(t, err)
	edits := feedtest.NewRecorder(sink.Needs{Items: []source.ItemType{editItem}})
	f := feedtest.Start(t, routefeed.Resolve(l), routefeed.To(edits))
	events := feedtest.Events(t, f.Feed.Watches(), zoneObjects)
	for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(events)) {
		events[i].File = file
		f.Send(events[i])
	}
	return feedtest.Items[*edit](edits), f
}

func TestRivalsSettleAlikeInAnyOrder(t *testing.T) {
	for seed := range uint64(20) {
		edits, f := decide(t, seed, "")
		require.Len(t, edits, 1)
		assert.Equal(t, offer{"b-tied", "w"}, edits[0].New)
		codes := map[string]source.Code{}
		for _, finding := range f.Findings() {
			codes[finding.Origin.Name] = finding.Code
		}
		assert.Equal(t, map[string]source.Code{
			"a-young": source.CodeConflict, "c-tied": source.CodeConflict, "missing": CodeMissingResource,
			"blank": source.CodeInvalid, "bad": source.CodeInvalid, "map": source.CodeInvalid,
		}, codes)
		assert.Empty(t, f.Claims())
	}
}

func TestLabelsOnlyItsOwnClusterAndNamespaces(t *testing.T) {
	for file, option := range map[string]Option{"a.yaml": WithSource(feedtest.SourceName), "": WithSource("other")} {
		edits, _ := decide(t, 0, file, option)
		assert.Empty(t, edits, file)
	}
	edits, _ := decide(t, 0, "", WithNamespaces("other"))
	assert.Empty(t, edits)
}

func TestNewReportsEveryMistake(t *testing.T) {
	_, err := New(nil, Rule{Reference: "{.a", Label: "no label"}, WithOwner("No"))
	for _, field := range []string{"owner", "label", "mapping", "reference", "value"} {
		assert.ErrorContains(t, err, field+": ")
	}
}
