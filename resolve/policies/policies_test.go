package policies_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/policystate"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/policies"
	"github.com/routefeed/routefeed/resolve/resolvetest"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

type word string

func (w word) String() string { return string(w) }

var (
	lock     = source.NewGuard[word]("test/lock", source.PhaseLogin)
	paint    = source.NewTuning[word]("test/paint", source.PhaseEdit)
	resource = source.Resource{Kind: source.Kind{Group: "test", Kind: "Rule"}, Plural: "rules", Versions: []string{"v1"}}
)

type spec struct {
	Lock  word `json:"lock"`
	Paint word `json:"paint"`
}

func newResolver() resolve.Resolver {
	return policies.Kind[spec]{
		Name: "rule", Resource: resource, Types: []source.PolicyKind{paint.PolicyKind, lock.PolicyKind},
		Filters: func(s spec, from source.Extension) (filters []source.Filter, _ error) {
			if s.Paint != "" {
				filters = append(filters, paint.Filter(from, s.Paint))
			}
			if s.Lock != "" {
				filters = append(filters, lock.Filter(from, s.Lock))
			}
			return filters, nil
		},
	}.Resolver()
}

const scene = `
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: edge}, spec: {controllerName: example.com/edge}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge}, spec: {gatewayClassName: edge, listeners: [{name: web, port: 80, protocol: HTTP}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: app}, spec: {parentRefs: [{name: edge}], rules: [
  {name: admin, matches: [{path: {value: /admin}}], backendRefs: [{name: web, port: 80}]},
  {matches: [{path: {value: /named}}], filters: [{type: ExtensionRef, extensionRef: {group: test, kind: Rule, name: named}}]},
  {}]}}
---
{apiVersion: test/v1, kind: Rule, metadata: {name: named}, spec: {paint: named}}
`

// rule returns an object that aims at "Kind/name[/section]".
func rule(name, target, fields string) string {
	parts := append(strings.Split(target, "/"), "")
	group := map[bool]string{false: kinds.Gateway.Kind.Group}[parts[0] == "Service"]
	return fmt.Sprintf("---\n{apiVersion: test/v1, kind: Rule, metadata: {name: %s}, spec: {%s, targetRefs: [{group: %q, kind: %s, name: %s, sectionName: %q}]}}\n",
		name, fields, group, parts[0], parts[1], parts[2])
}

func filtersAt(f *feedtest.Feed, path string) string {
	var words []string
	for filter := range f.Match("http://a.test" + path).AllFilters() {
		if filter.Policy.Problem() != nil {
			words = append(words, "closed")
		} else {
			words = append(words, filter.Policy.Text)
		}
	}
	return strings.Join(words, " ")
}

func TestAttachmentPrecedenceAndStatus(t *testing.T) {
	for name, c := range map[string]struct{ objects, admin, named, rest, reason string }{
		"a rule":     {objects: rule("p", "HTTPRoute/app/admin", "lock: p"), admin: "p", named: "named"},
		"a Service":  {objects: rule("p", "Service/web", "lock: p"), admin: "p", named: "named"},
		"a listener": {objects: rule("p", "Gateway/edge/web", "lock: p"), admin: "p", named: "p named", rest: "p"},
		"guards add up": {objects: rule("p", "Gateway/edge", "lock: outer") + rule("q", "HTTPRoute/app/admin", "lock: inner"),
			admin: "inner outer", named: "outer named", rest: "outer"},
		"the nearest tuning wins": {objects: rule("p", "Gateway/edge", "paint: outer") + rule("q", "HTTPRoute/app", "paint: route") + rule("r", "HTTPRoute/app/admin", "paint: rule"),
			admin: "rule", named: "named", rest: "route"},
		"a conflict": {objects: rule("a", "HTTPRoute/app/admin", "lock: first") + rule("p", "HTTPRoute/app/admin", "lock: second"),
			admin: "first", named: "named", reason: "Conflicted"},
		"a misspelt field": {objects: rule("p", "HTTPRoute/app/admin", "paint: p, lokc: p"), admin: "closed", named: "named", reason: "Invalid"},
		"an invalid rival": {objects: rule("a", "HTTPRoute/app/admin", "lock: a") + rule("p", "HTTPRoute/app/admin", "lock: 1"), admin: "a closed", named: "named", reason: "Invalid"},
		"a misspelt rule":  {objects: rule("p", "HTTPRoute/app/admn", "lock: p"), admin: "closed", named: "closed named", rest: "closed", reason: "TargetNotFound"},
	} {
		t.Run(name, func(t *testing.T) {
			f := feedtest.Start(t, routefeed.Resolve(newResolver()))
			f.Apply(scene + c.objects)
			assert.Equal(t, []string{c.admin, c.named, c.rest}, []string{filtersAt(f, "/admin"), filtersAt(f, "/named"), filtersAt(f, "/")})
			status, _ := policystate.Fact.Get(f.Report(resource, "default", "p").Facts)
			assert.Equal(t, cmp.Or(c.reason, "Accepted"), status.Accepted.Reason)
			if assert.Len(t, status.Ancestors, 1) {
				assert.Equal(t, "example.com/edge", status.Ancestors[0].Controller)
			}
			assert.Equal(t, c.reason == "", len(f.Findings()) == 0, "%v", f.Findings())
		})
	}
}

func TestAMissingObjectClosesItsRuleAlone(t *testing.T) {
	f := feedtest.Start(t, routefeed.Resolve(newResolver()))
	f.Apply(scene + rule("p", "HTTPRoute/gone", "lock: p"))
	f.Delete(resource, "default", "named")
	assert.Equal(t, []string{"", "closed"}, []string{filtersAt(f, "/admin"), filtersAt(f, "/named")})
	assert.Regexp(t, `(?s)Rule default/named does not exist.*no effect on HTTPRoute default/gone|no effect on HTTPRoute default/gone.*Rule default/named does not exist`, fmt.Sprint(f.Findings()))
}

func TestContract(t *testing.T) {
	resolvetest.Run(t, resolvetest.Subject{New: newResolver,
		Manifests: scene + rule("p", "Gateway/edge/web", "lock: p") + rule("q", "HTTPRoute/app/admin", "paint: q") + rule("r", "Service/web", "lock: r")})
}
