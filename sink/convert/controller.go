package convert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/pkg/features"

	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// A newController is the one that is to serve the output, as far as the input tells.
type newController struct {
	controller.Controller
	// class is its GatewayClass, and name is empty if that does not tell it.
	class, name string
	// supported is empty unless the class's status lists its features.
	supported []gatewayv1.SupportedFeature
}

func (in *input) findController() {
	c := newController{class: in.options.GatewayClass}
	for _, n := range in.neighbours {
		if g, ok := n.object.(*gatewayv1.Gateway); ok {
			c.class = string(g.Spec.GatewayClassName)
		}
	}
	for _, n := range in.neighbours {
		if class, ok := n.object.(*gatewayv1.GatewayClass); ok && class.Name == c.class {
			c.name, c.supported = string(class.Spec.ControllerName), class.Status.SupportedFeatures
		}
	}
	c.name = controller.NameOf(&source.Entry{Controller: c.name, Class: c.class})
	c.Controller = controller.Named(c.name)
	in.controller = c
}

// The features that the proof has more to say about.
const (
	status308    = "HTTPRoute308RedirectStatusCode"
	patternPaths = "RegularExpression paths"
)

// doubtController speaks up for what the output needs and its controller is known to lack.
func (o *output) doubtController() {
	c := &o.controller
	doubt := func(format string, args ...any) {
		o.doubts[source.Finding{Code: inspect.CodeUnsure, Severity: source.Warning,
			Message: fmt.Sprintf("the GatewayClass %s ", c.class) + fmt.Sprintf(format, args...)}] = true
	}
	if o.features[policy.Resource.Kind.String()] && c.name != "" && c.Product != "routefeed" {
		doubt("is served by %s, and only routefeed's Gateway applies a RoutePolicy; the rules that name one answer 500 until you put that controller's own guard there", cmp.Or(c.Product, c.name))
	}
	lacks := func(feature string) bool {
		if len(c.supported) == 0 {
			return feature == status308 && c.Product == "Traefik"
		}
		name := features.FeatureName(feature)
		// A class can list only those that have a conformance test.
		return features.GetFeature(name).Name == name && !slices.Contains(c.supported, gatewayv1.SupportedFeature{Name: gatewayv1.FeatureName(name)})
	}
	var lacking []string
	for _, feature := range slices.Sorted(maps.Keys(o.features)) {
		if !lacks(feature) {
			continue
		}
		if strings.HasSuffix(feature, "RedirectStatusCode") {
			feature += " (--core-redirects does without)"
		}
		lacking = append(lacking, feature)
	}
	if len(lacking) > 0 {
		doubt("does not support %s, so its controller may drop the rules that need that", strings.Join(lacking, ", "))
	}
}
