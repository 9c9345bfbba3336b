package status

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

var classConditions = conditionTypes{accepted}

// classes reports on GatewayClasses.
type classes struct{ *settings }

func (classes) observe(*resolve.Object, *observation) {}

// withdraw has nothing to do, since a class cannot change its controller.
func (classes) withdraw(update, *sink.Report) update { return nil }

func (k classes) want(r *sink.Report, _ *observation) (update, bool) {
	class, _ := attach.ClassFact.Get(r.Facts)
	if class.Controller != k.controller || class.Excluded {
		return nil, false
	}
	acceptance := holds(accepted)
	if class.Refusal != "" {
		acceptance = fails(string(gatewayv1.GatewayClassReasonInvalidParameters), class.Refusal)
	}
	u := &classUpdate{Conditions: []metav1.Condition{condition(accepted, acceptance, r.Origin.Generation)}}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(k.features))) {
		u.SupportedFeatures = append(u.SupportedFeatures, gatewayv1.SupportedFeature{Name: gatewayv1.FeatureName(name)})
	}
	return u, true
}

func (classes) read(obj source.Object) (update, error) {
	class, err := source.As[*gatewayv1.GatewayClass](obj)
	if err != nil {
		return nil, err
	}
	return &classUpdate{Conditions: classConditions.of(class.Status.Conditions), SupportedFeatures: class.Status.SupportedFeatures}, nil
}

type classUpdate gatewayv1.GatewayClassStatus

func (u *classUpdate) applyTo(obj source.Object) error {
	status := &obj.(*gatewayv1.GatewayClass).Status
	status.Conditions, status.SupportedFeatures = classConditions.merge(status.Conditions, u.Conditions), u.SupportedFeatures
	return nil
}
