package rights_test

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/routefeed/routefeed/internal/testing/writertest"
)

// work has, for each type of sink that writes to a cluster, the changes that
// make it use all its rights.
var work = map[string]func(*run, *plugin){
	"status": func(r *run, p *plugin) {
		r.apply(strings.ReplaceAll(served, "CONTROLLER", p.Config["controller"].(string)))
		// Each of these gets a warning, the second in place of the first.
		r.apply(ingress("faulty", "alb.ingress.kubernetes.io/group.order: first", "absent"))
		r.wrote("create", "events", "faulty.")
		r.apply(ingress("faulty", "alb.ingress.kubernetes.io/group.order: last", "missing"))
		r.wrote("update", "events", "faulty.")
	},
	"finalizer": func(r *run, _ *plugin) {
		r.apply(ingress("kept", "", "cart"))
		r.wrote("patch", "ingresses", "kept")
	},
	"policy-status": func(r *run, _ *plugin) {
		const policy = "{apiVersion: apisix.apache.org/v2, kind: ApisixUpstream, metadata: {name: policy}, spec: {retries: %d}}"
		r.apply(fmt.Sprintf(policy, -1))
		r.wrote("patch", "apisixupstreams/status", "policy")
		r.apply(fmt.Sprintf(policy, -2))
		r.wrote("update", "events", "policy.")
	},
	"render": func(r *run, _ *plugin) {
		milvus := strings.Replace(writertest.File(r.T, examples+"custom-resources/milvus.yaml"), "ingressClassName: nginx", "ingressClassName: edge", 1)
		r.apply(milvus)
		r.wrote("create", "ingresses", "search-milvus")
		r.apply(strings.Replace(milvus, "team: search", "team: other", 1))
		r.wrote("patch", "ingresses", "search-milvus")
		r.cluster.DeleteIn(r, "shop", milvus)
		r.wrote("delete", "ingresses", "search-milvus")
	},
	"labeler": func(r *run, _ *plugin) {
		const header = "---\napiVersion: applicationconnector.kyma-project.io/v1alpha1\nmetadata: {name: partners}\nkind: "
		label := path.Base(r.Name()) // which no earlier run has left
		r.apply(header + "RemoteEnvironment\nspec: {accessLabel: " + label + "}\n" + header + "EnvironmentMapping\n")
		r.wrote("patch", "namespaces", "shop")
	},
}

// apply puts objects into the namespace shop until the test ends.
func (r *run) apply(manifests string) {
	r.cluster.ApplyIn(r, "shop", manifests)
	r.applied = append(r.applied, manifests)
}

// tidy deletes them once the command has ended, whatever finalizers it has left,
// and any Lease, so that the next run has to create its own.
func (r *run) tidy() {
	for _, manifests := range r.applied {
		r.cluster.DeleteIn(r, "shop", manifests)
	}
	for _, rights := range r.rights {
		if i := slices.IndexFunc(rights, func(a access) bool { return a.Resource == "leases" }); i >= 0 {
			require.NoError(r, r.cluster.Client.DeleteAll(context.Background(), rights[i].Namespace, &coordinationv1.Lease{}))
		}
	}
	var left networkingv1.IngressList
	require.NoError(r, r.cluster.Client.List(context.Background(), "", &left))
	for _, ing := range left.Items {
		ing.Finalizers = nil
		require.NoError(r, r.cluster.Client.Update(context.Background(), &ing))
	}
}

func ingress(name, annotation, service string) string {
	return fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s, annotations: {%s}}, spec: {ingressClassName: edge,
		rules: [{host: %[1]s.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: %[3]s, port: {number: 80}}}}]}}]}}`, name, annotation, service)
}

// served has a route of each Gateway API kind, and the classes of a controller.
const served = `
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: edge}, spec: {controller: CONTROLLER}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: edge}, spec: {controllerName: CONTROLLER}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge}, spec: {gatewayClassName: edge, listeners: [{name: http, port: 80, protocol: HTTP}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web}, spec: {parentRefs: [{name: edge}], hostnames: [web.test]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: GRPCRoute, metadata: {name: rpc}, spec: {parentRefs: [{name: edge}], hostnames: [rpc.test]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: TLSRoute, metadata: {name: db}, spec: {parentRefs: [{name: edge}], hostnames: [db.test], rules: [{backendRefs: [{name: db, port: 1}]}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: TCPRoute, metadata: {name: db}, spec: {parentRefs: [{name: edge}], rules: [{backendRefs: [{name: db, port: 1}]}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: UDPRoute, metadata: {name: db}, spec: {parentRefs: [{name: edge}], rules: [{backendRefs: [{name: db, port: 1}]}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: load-balancer, namespace: edge}, spec: {ports: [{port: 80}], externalIPs: [192.0.2.1]}}
`
