package rbac

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/routefeed/routefeed/source"
)

// granted lists what the roles among objects allow, one verb at a time.
func granted(objects []source.Object) (rights []source.Permission) {
	for _, object := range objects {
		var rules []rbacv1.PolicyRule
		switch role := object.(type) {
		case *rbacv1.Role:
			rules = role.Rules
		case *rbacv1.ClusterRole:
			rules = role.Rules
		}
		for _, rule := range rules {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					rights = append(rights, source.Permission{
						Group: rule.APIGroups[0], Resource: resource, Verbs: []string{verb}, Namespace: object.GetNamespace(), Name: append(rule.ResourceNames, "")[0],
					})
				}
			}
		}
	}
	return rights
}

func includes(rights []source.Permission, p source.Permission) bool {
	return slices.ContainsFunc(rights, func(r source.Permission) bool {
		return r.Group == p.Group && r.Resource == p.Resource && r.Verbs[0] == p.Verbs[0] &&
			(r.Namespace == "" || r.Namespace == p.Namespace) && (r.Name == "" || r.Name == p.Name)
	})
}

func TestRolesGrantExactlyTheRights(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		oneOf := func(words ...string) string { return words[random.IntN(len(words))] }
		rights := make([]source.Permission, random.IntN(20))
		for i := range rights {
			rights[i] = source.Permission{
				Group: oneOf("", "apps"), Resource: oneOf("a", "a/status"), Verbs: []string{oneOf("get", "patch")},
				Namespace: oneOf("", "shop", "blog"), Name: oneOf("", "x", "y"),
			}
		}
		objects := Objects(rights, "edge", "feed")
		got := granted(objects)
		for _, p := range rights {
			require.True(t, includes(got, p), "seed %d: %v is missing", seed, p)
		}
		for i, p := range got {
			require.True(t, includes(rights, p), "seed %d: nobody asked for %v", seed, p)
			require.False(t, includes(slices.Concat(got[:i], got[i+1:]), p), "seed %d: %v is there twice", seed, p)
		}
		slices.Reverse(rights)
		require.Equal(t, objects, Objects(rights, "edge", "feed"), "seed %d", seed)
	}
}
