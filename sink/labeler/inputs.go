package labeler

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/routefeed/routefeed/internal/pick"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/source"
)

// A mark is the annotation markPrefix+owner. That is a stored format, and the
// version in the key makes any other version's labels foreign.
const markPrefix = "routefeed/labeler-v1."

// A mark says which label of a Namespace is ours, and which mapping it is for.
type mark struct {
	Label   string `json:"label"`
	Mapping string `json:"mapping"`
	// Rule stands for the kinds and expressions that gave the value.
	Rule string `json:"rule,omitempty"`
}

// A reading is a value from an object, or else why there is none.
type reading struct{ value, field, problem string }

func read(e pick.Expr, obj *unstructured.Unstructured, check func(string) error) reading {
	text, err := e.Text(pick.Root(obj.Object))
	switch {
	case err != nil:
		return reading{field: err.Field, problem: err.Message}
	case text.Value == "":
		return reading{}
	}
	if err := check(text.Value); err != nil {
		return reading{field: text.Field, problem: err.Error()}
	}
	return reading{value: text.Value, field: text.Field}
}

type mapping struct {
	namespace, name string
	created         time.Time
	resource        reading
}

func (l *Labeler) trimMapping(obj *unstructured.Unstructured) (mapping, bool) {
	return mapping{obj.GetNamespace(), obj.GetName(), obj.GetCreationTimestamp().UTC(), read(l.reference, obj, validate.Name)}, true
}

func (l *Labeler) trimResource(obj *unstructured.Unstructured) (reading, bool) {
	return read(l.value, obj, func(value string) error {
		if len(validation.IsValidLabelValue(value)) > 0 {
			return fmt.Errorf("%q is no label value; use up to 63 letters, digits, hyphens, underscores and dots, with a letter or digit at each end", value)
		}
		return nil
	}), true
}

// A namespace is how a Namespace stands with the label.
type namespace struct {
	version string
	// mark is ours, or zero.
	mark mark
	// value is that of the rule's label.
	value string
	// foreign is true if somebody else has set that label or marked it as theirs.
	foreign bool
}

func (l *Labeler) trimNamespace(obj source.Object) (namespace, bool) {
	ns := namespace{version: obj.GetResourceVersion()}
	ns.value, ns.foreign = obj.GetLabels()[l.rule.Label]
	for key, text := range obj.GetAnnotations() {
		var m mark
		switch owner, isMark := strings.CutPrefix(key, markPrefix); {
		case !isMark || json.Unmarshal([]byte(text), &m) != nil || m.Label == "" || validate.Name(m.Mapping) != nil:
		case owner == l.owner:
			ns.mark = m
		case m.Label == l.rule.Label:
			ns.foreign = true
		}
	}
	ns.foreign = ns.foreign && ns.mark.Label != l.rule.Label
	return ns, true
}
