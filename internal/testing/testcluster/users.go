package testcluster

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/routefeed/routefeed/source"
)

// A User is an identity with limited rights.
type User struct {
	Name   string
	Config *rest.Config

	cluster *Cluster
	rights  []source.Permission
	objects []source.Object
}

// User returns a new user with these rights, and beyond them only those that
// everybody has, such as discovery.
func (c *Cluster) User(t testing.TB, rights ...source.Permission) *User {
	t.Helper()
	u := &User{Name: "user-" + rand.String(8), cluster: c}
	u.Config = c.ConfigFor(t, u.Name)
	u.Grant(t, rights...)
	return u
}

// ConfigFor returns a config for a name such as "system:serviceaccount:ns:name",
// for tests that apply their own roles.
func (c *Cluster) ConfigFor(t testing.TB, name string) *rest.Config {
	t.Helper()
	config, err := c.addUser(name)
	require.NoError(t, err)
	return config
}

// Token returns a token of a service account that exists.
func (c *Cluster) Token(t testing.TB, namespace, account string) string {
	t.Helper()
	var request struct{ Status struct{ Token string } }
	data, err := c.Client.rest.Post().AbsPath("/api/v1/namespaces", namespace, "serviceaccounts", account, "token").Body([]byte("{}")).DoRaw(context.Background())
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &request))
	return request.Status.Token
}

func (c *Cluster) addUser(name string, groups ...string) (*rest.Config, error) {
	user, err := newIdentity(c.identity, name, groups...)
	if err != nil {
		return nil, err
	}
	return &rest.Config{
		Host:            "https://" + c.address,
		TLSClientConfig: rest.TLSClientConfig{CAData: c.identity.certPEM, CertData: user.certPEM, KeyData: user.keyPEM},
	}, nil
}

// Grant adds rights, and waits until they hold.
func (u *User) Grant(t testing.TB, rights ...source.Permission) {
	t.Helper()
	for _, p := range rights {
		meta := metav1.ObjectMeta{Name: u.Name + "-" + rand.String(8)}
		role := &rbacv1.ClusterRole{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{p.Group}, Resources: []string{p.Resource}, Verbs: p.Verbs, ResourceNames: strings.Fields(p.Name)},
		}}
		ref := rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name}
		subjects := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: u.Name}}
		var binding source.Object = &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects}
		if meta.Namespace = p.Namespace; meta.Namespace != "" {
			binding = &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects}
		}
		for _, obj := range []source.Object{role, binding} {
			require.NoError(t, u.cluster.Client.Create(context.Background(), obj))
			u.objects = append(u.objects, obj)
		}
	}
	u.rights = append(u.rights, rights...)
	u.awaitRights(t, true)
}

// Revoke takes all rights away, and waits until they are gone. Open watches go
// on, because the server checks rights only when a request starts.
func (u *User) Revoke(t testing.TB) {
	t.Helper()
	for _, obj := range u.objects {
		require.NoError(t, u.cluster.Client.Delete(context.Background(), obj))
	}
	u.awaitRights(t, false)
	u.rights, u.objects = nil, nil
}

// AwaitRights waits until roles that a test has applied itself hold for a name.
func (c *Cluster) AwaitRights(t testing.TB, name string, rights ...source.Permission) {
	t.Helper()
	(&User{Name: name, cluster: c, rights: rights}).awaitRights(t, true)
}

func (u *User) awaitRights(t testing.TB, allowed bool) {
	t.Helper()
	for _, p := range u.rights {
		resource, subresource, _ := strings.Cut(p.Resource, "/")
		require.NoError(t, await(func() error {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User: u.Name,
				ResourceAttributes: &authorizationv1.ResourceAttributes{
					Verb: p.Verbs[0], Group: p.Group, Resource: resource, Subresource: subresource, Namespace: p.Namespace, Name: p.Name,
				},
			}}
			if err := u.cluster.Client.Create(context.Background(), review); err != nil || review.Status.Allowed == allowed {
				return err
			}
			return fmt.Errorf("%+v: allowed is still %t", p, !allowed)
		}))
	}
}

// Kubeconfig writes config as a kubeconfig file whose current context is named
// "test", and returns its path.
func Kubeconfig(t testing.TB, config *rest.Config) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"test": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{
			"test": {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData, Token: config.BearerToken},
		},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	}, path))
	return path
}
