package status

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed/internal/kube/kubewrite"
	"github.com/routefeed/routefeed/resolve/attach"
)

// The types of condition that several kinds have. Each is also its own reason
// for being true.
const (
	accepted     = "Accepted"
	programmed   = "Programmed"
	resolvedRefs = "ResolvedRefs"
)

// maxMessage keeps a status with the most conditions well below etcd's limit.
const maxMessage = 2048

func holds(reason string) attach.Condition { return attach.Condition{Status: true, Reason: reason} }

func fails[R ~string](reason R, message string) attach.Condition {
	return attach.Condition{Reason: string(reason), Message: message}
}

func condition[T ~string](kind T, c attach.Condition, generation int64) metav1.Condition {
	status := metav1.ConditionFalse
	if c.Status {
		status = metav1.ConditionTrue
	}
	return metav1.Condition{
		Type: string(kind), Status: status, ObservedGeneration: generation,
		Reason: cmp.Or(c.Reason, string(kind)), Message: kubewrite.Truncate(c.Message, maxMessage),
	}
}

// conditionTypes are those that the sink owns in one list, in the order in
// which updates have them. Others may add theirs to the same list.
type conditionTypes []string

// of returns the owned conditions as an update has them.
func (owned conditionTypes) of(stored []metav1.Condition) (own []metav1.Condition) {
	for _, kind := range owned {
		if c := meta.FindStatusCondition(stored, kind); c != nil {
			own = append(own, *c)
			own[len(own)-1].LastTransitionTime = metav1.Time{}
		}
	}
	return own
}

// merge returns stored with the wanted conditions in place of the owned ones.
// A condition keeps its time for as long as it keeps its status.
func (owned conditionTypes) merge(stored, wanted []metav1.Condition) []metav1.Condition {
	merged := slices.DeleteFunc(slices.Clone(stored), func(c metav1.Condition) bool {
		return slices.Contains(owned, c.Type) && meta.FindStatusCondition(wanted, c.Type) == nil
	})
	for _, c := range wanted {
		meta.SetStatusCondition(&merged, c)
	}
	return merged
}
