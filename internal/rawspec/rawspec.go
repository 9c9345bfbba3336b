// Package rawspec reads the specs of kinds whose Go modules are not linked.
package rawspec

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	strictjson "sigs.k8s.io/json"
)

// Decode decodes an object's spec as an API server would, for an adapter without the
// kind's Go module. It also returns the paths of the fields that a T lacks, as in
// "spec.routes[0].weight". An error quotes none of the object's strings.
func Decode[T any](obj *unstructured.Unstructured) (spec T, unknown []string, _ error) {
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

// Digest stands for a part of an unstructured object that is not modelled, so that
// two versions of it can be compared. See source.Extension.
func Digest(content any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", content))
	return hex.EncodeToString(sum[:8])
}
