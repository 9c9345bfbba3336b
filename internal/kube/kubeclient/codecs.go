package kubeclient

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"

	"github.com/routefeed/routefeed/source"
)

const (
	jsonType     = runtime.ContentTypeJSON
	protobufType = runtime.ContentTypeProtobuf
)

// An Unreadable stands in for an object that does not fit its Go type, as a CRD
// with a loose schema allows, so that it does not spoil a whole list or watch.
type Unreadable struct {
	metav1.PartialObjectMetadata
	Err error `json:"-"`
}

// codecs encodes and decodes one resource in one version.
type codecs struct {
	runtime.NegotiatedSerializer
	parameters   runtime.ParameterCodec
	kind         schema.GroupVersionKind
	metadataOnly bool
	protobuf     bool
}

func newCodecs(r source.Resource, gv schema.GroupVersion) *codecs {
	c := &codecs{kind: gv.WithKind(r.Kind.Kind)}
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, gv)
	register := func(gv schema.GroupVersion, kind string, obj, list runtime.Object) {
		scheme.AddKnownTypeWithName(gv.WithKind(kind), obj)
		if list != nil {
			scheme.AddKnownTypeWithName(gv.WithKind(kind+"List"), list)
		}
	}
	switch obj := r.New().(type) {
	case *metav1.PartialObjectMetadata:
		c.metadataOnly = true
		register(metav1.SchemeGroupVersion, "PartialObjectMetadata", obj, &metav1.PartialObjectMetadataList{})
		scheme.AddKnownTypes(metav1.SchemeGroupVersion, &metav1.WatchEvent{})
	case *unstructured.Unstructured:
		register(gv, c.kind.Kind, obj, &unstructured.UnstructuredList{})
	default:
		// Other types may inherit protobuf methods from the ObjectMeta that they embed.
		c.protobuf = r.List != nil && strings.HasPrefix(reflect.TypeOf(obj).Elem().PkgPath(), "k8s.io/api/")
		register(gv, c.kind.Kind, obj, r.List)
	}
	c.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	c.parameters = runtime.NewParameterCodec(scheme)
	return c
}

// accept returns the Accept header for an object, or with "List" for a list.
func (c *codecs) accept(suffix string) string {
	switch {
	case c.metadataOnly:
		as := ";as=PartialObjectMetadata" + suffix + ";g=meta.k8s.io;v=v1"
		return protobufType + as + "," + jsonType + as
	case c.protobuf:
		return protobufType + "," + jsonType
	}
	return jsonType
}

// object checks a decoded value and gives it its kind, which the server leaves
// out of list items and protobuf.
func (c *codecs) object(decoded runtime.Object, err error) (source.Object, error) {
	if err != nil {
		return nil, err
	}
	obj, ok := decoded.(source.Object)
	if !ok {
		return nil, fmt.Errorf("the server sent a %T for a %s", decoded, c.kind.Kind)
	}
	obj.GetObjectKind().SetGroupVersionKind(c.kind)
	return obj, nil
}

// body returns a copy of obj to send, in the client's version.
func (c *codecs) body(obj source.Object) runtime.Object {
	body := obj.DeepCopyObject()
	body.GetObjectKind().SetGroupVersionKind(c.kind)
	return body
}

// DecoderToVersion implements [runtime.NegotiatedSerializer].
func (c *codecs) DecoderToVersion(d runtime.Decoder, _ runtime.GroupVersioner) runtime.Decoder {
	return tolerantDecoder{d, c}
}

// A tolerantDecoder confines a failure to the object that causes it.
type tolerantDecoder struct {
	strict runtime.Decoder
	codecs *codecs
}

func (d tolerantDecoder) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	obj, kind, err := d.strict.Decode(data, defaults, into)
	switch {
	case err == nil:
		_, _ = d.codecs.object(obj, nil) // lists and statuses keep their own kind
		return obj, kind, nil
	case kind == nil || into != nil:
		return nil, kind, err
	case *kind == d.codecs.kind:
		bad := &Unreadable{Err: err}
		if json.Unmarshal(data, bad) != nil {
			return nil, kind, err
		}
		return bad, kind, nil
	}

	// Anything else must be a list: never take an unknown answer for an empty one.
	var list metav1.List
	if json.Unmarshal(data, &list) != nil || list.Items == nil {
		return nil, kind, err
	}
	for i, item := range list.Items {
		if obj, _, err = d.Decode(item.Raw, &d.codecs.kind, nil); err != nil {
			return nil, kind, err
		}
		list.Items[i] = runtime.RawExtension{Object: obj}
	}
	return &list, kind, nil
}
