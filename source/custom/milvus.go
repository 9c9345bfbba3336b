package custom

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/routefeed/routefeed/source"
)

// MilvusResource describes the Milvus operator's resource. Do not change it.
var MilvusResource = source.Resource{
	Kind:     source.Kind{Group: "milvus.io", Kind: "Milvus"},
	Plural:   "milvuses",
	Versions: []string{"v1beta1", "v1alpha1"},
}

// Milvus returns the adapter for [MilvusResource]. It reads the ingress section of
// the proxy in cluster mode, and else that of the standalone component. Each
// host leads to the Service NAME-milvus, on the component's port or 19530.
func Milvus(opts ...Option) source.Adapter {
	cluster, standalone := milvusLayout("$.spec.components.proxy"), milvusLayout("$.spec.components.standalone")
	alpha := milvusLayout("$.spec")
	return newAdapter(MilvusResource, opts, func(obj *unstructured.Unstructured, b *builder) {
		switch mode, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "mode"); {
		case obj.GroupVersionKind().Version == "v1alpha1":
			alpha.read(obj, b)
		case mode == "cluster":
			cluster.read(obj, b)
		case mode == "standalone" || mode == "" || mode == nil:
			standalone.read(obj, b)
		default:
			b.check("spec.mode", fmt.Errorf("%q is no mode; use standalone or cluster", fmt.Sprint(mode)))
		}
	})
}

func milvusLayout(component string) *layout {
	const name = "{$.metadata.name}-milvus"
	in := func(field string) string { return "{" + component + ".ingress" + field + "}" }
	l, err := compile(Paths{
		When: in(""), Name: name, Class: in(".ingressClassName"), Labels: in(".labels"), Annotations: in(".annotations"),
		Rules: []RulePaths{{Each: in(""), Hosts: "{.hosts}", Service: name, Port: "{" + component + ".port} ?? 19530"}},
		TLS:   []TLSPaths{{Each: in(".tlsSecretRefs.*"), Secret: "{key}", Hosts: "{@}"}},
	})
	if err != nil {
		panic(err) // a mistake above
	}
	return l
}
