// Package rbac turns permissions into the roles and bindings that grant them.
package rbac

import (
	"cmp"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed/source"
)

// Objects returns what gives a service account exactly these rights: a
// ClusterRole if one is needed, and a Role for each namespace, each followed by
// its binding. The order of the rights makes no difference.
//
// All are named "NAMESPACE:NAME" after the account, so that no two accounts
// share a role.
func Objects(rights []source.Permission, namespace, name string) (objects []source.Object) {
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}}
	grants := byNamespace(rights)
	for _, where := range slices.Sorted(maps.Keys(grants)) {
		meta, rules := metav1.ObjectMeta{Namespace: where, Name: namespace + ":" + name}, rulesOf(grants[where])
		ref := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: meta.Name}
		if where == "" {
			ref.Kind = "ClusterRole"
			objects = append(objects,
				&rbacv1.ClusterRole{TypeMeta: typeOf(ref.Kind), ObjectMeta: meta, Rules: rules},
				&rbacv1.ClusterRoleBinding{TypeMeta: typeOf("ClusterRoleBinding"), ObjectMeta: meta, RoleRef: ref, Subjects: subjects})
		} else {
			objects = append(objects,
				&rbacv1.Role{TypeMeta: typeOf(ref.Kind), ObjectMeta: meta, Rules: rules},
				&rbacv1.RoleBinding{TypeMeta: typeOf("RoleBinding"), ObjectMeta: meta, RoleRef: ref, Subjects: subjects})
		}
	}
	return objects
}

func typeOf(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
}

// A target is a resource, or one object of it.
type target struct{ group, resource, name string }

// byNamespace returns the verbs on each target, without those that a wider
// right includes. The empty namespace is the whole cluster.
func byNamespace(rights []source.Permission) map[string]map[target][]string {
	type grant struct {
		target
		namespace, verb string
	}
	all := map[grant]bool{}
	for _, p := range rights {
		for _, verb := range p.Verbs {
			all[grant{target{p.Group, p.Resource, p.Name}, p.Namespace, verb}] = true
		}
	}
	grants := map[string]map[target][]string{}
	for g := range all {
		anyName := target{g.group, g.resource, ""}
		wider := []grant{{anyName, "", g.verb}, {anyName, g.namespace, g.verb}, {g.target, "", g.verb}}
		if slices.ContainsFunc(wider, func(w grant) bool { return w != g && all[w] }) {
			continue
		}
		if grants[g.namespace] == nil {
			grants[g.namespace] = map[target][]string{}
		}
		grants[g.namespace][g.target] = append(grants[g.namespace][g.target], g.verb)
	}
	return grants
}

// rulesOf merges only rules that differ in nothing but the resource, since a
// rule grants every combination of its lists.
func rulesOf(verbs map[target][]string) (rules []rbacv1.PolicyRule) {
	for _, t := range slices.SortedFunc(maps.Keys(verbs), func(a, b target) int {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.resource, b.resource), cmp.Compare(a.name, b.name))
	}) {
		rule := rbacv1.PolicyRule{APIGroups: []string{t.group}, Resources: []string{t.resource}, Verbs: slices.Sorted(slices.Values(verbs[t]))}
		if t.name != "" {
			rule.ResourceNames = []string{t.name}
		}
		if i := slices.IndexFunc(rules, func(r rbacv1.PolicyRule) bool {
			return r.APIGroups[0] == t.group && slices.Equal(r.ResourceNames, rule.ResourceNames) && slices.Equal(r.Verbs, rule.Verbs)
		}); i >= 0 {
			rules[i].Resources = append(rules[i].Resources, t.resource)
		} else {
			rules = append(rules, rule)
		}
	}
	return rules
}
