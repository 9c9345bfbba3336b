package custom

import (
	"encoding/json"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	strictjson "sigs.k8s.io/json"
)

// DecodeSpec decodes an object's spec as an API server would, for an adapter without the
// kind's Go module. It also returns the paths of the fields that a T lacks, as in
// "spec.routes[0].weight". An error quotes none of the object's strings.
func DecodeSpec[T any](obj *unstructured.Unstructured) (spec T, unknown []string, _ error) {
	text, err := json.Marshal(map[string]any{"spec": obj.Object["spec"]})
	if err != nil {
		return spec, nil, err
	}
	var whole struct {
		Spec T `json:"spec"`
	}
	faults, err := strictjson.UnmarshalStrict(text, &whole)
	for _, fault := range faults {
		var field strictjson.FieldError
		if errors.As(fault, &field) {
			unknown = append(unknown, field.FieldPath())
		}
	}
	return whole.Spec, unknown, err
}
