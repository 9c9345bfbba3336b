package policystatus

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/routefeed/routefeed/internal/kube/kubewrite"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/upstream"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// These words are those of APISIX's own controller, which users' scripts wait for.
const (
	conditionType = "ResourcesAvailable"
	reasonSynced  = "ResourcesSynced"
	reasonAborted = "ResourceSyncAborted"

	// Its release 2.x has these instead.
	acceptedType     = "Accepted"
	reasonInvalid    = "InvalidSpec"
	reasonSyncFailed = "SyncFailed"
)

const maxMessage = 4096

// A condition is ResourcesAvailable without its time.
type condition struct {
	Status     metav1.ConditionStatus `json:"status"`
	Reason     string                 `json:"reason"`
	Message    string                 `json:"message"`
	Generation int64                  `json:"observedGeneration"`
	// Accepted is the reason of that condition, which otherwise says the same.
	Accepted string `json:"accepted"`
}

var (
	storedFact       = source.NewAttachment[condition]("policy-status")
	storedConditions = resolve.NewInput(upstream.Resource, storedIn)
)

// othersReason stands for a condition Accepted that APISIX's own controller has
// written. That one is left alone, or the two would undo each other.
const othersReason = "-"

func storedIn(obj *unstructured.Unstructured) (c condition, ok bool) {
	list, i := conditionsOf(obj, conditionType)
	var fields map[string]any
	if i >= 0 {
		fields = list[i].(map[string]any)
	}
	status, _ := fields["status"].(string)
	c.Status = metav1.ConditionStatus(status)
	c.Reason, _ = fields["reason"].(string)
	c.Message, _ = fields["message"].(string)
	c.Generation, _ = fields["observedGeneration"].(int64)
	if _, i = conditionsOf(obj, acceptedType); i >= 0 {
		c.Accepted = othersReason
		if accepted := list[i].(map[string]any); accepted["message"] == c.Message {
			c.Accepted, _ = accepted["reason"].(string)
		}
	}
	return c, c != condition{}
}

// conditionsOf returns all conditions, and the index of one type or -1.
func conditionsOf(obj *unstructured.Unstructured, kind string) ([]any, int) {
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "status", "conditions")
	list, _ := value.([]any)
	return list, slices.IndexFunc(list, func(c any) bool {
		fields, _ := c.(map[string]any)
		return fields["type"] == kind
	})
}

// setOn keeps the other conditions. It leaves a newer generation alone, whose
// own report is on its way.
func (c condition) setOn(obj source.Object) error {
	policy, err := source.As[*unstructured.Unstructured](obj)
	if err != nil || policy.GetGeneration() != c.Generation {
		return err
	}
	if stored, _ := storedIn(policy); stored.Accepted != othersReason && c.Accepted != othersReason {
		if err := c.set(policy, acceptedType, c.Accepted); err != nil {
			return err
		}
	}
	return c.set(policy, conditionType, c.Reason)
}

func (c condition) set(policy *unstructured.Unstructured, kind, reason string) error {
	list, i := conditionsOf(policy, kind)
	if i < 0 {
		list, i = append(list, map[string]any{"type": kind}), len(list)
	}
	fields := list[i].(map[string]any)
	if fields["status"] != string(c.Status) {
		fields["lastTransitionTime"] = time.Now().UTC().Format(time.RFC3339)
	}
	fields["status"], fields["reason"], fields["message"], fields["observedGeneration"] = string(c.Status), reason, c.Message, c.Generation
	return unstructured.SetNestedSlice(policy.Object, list, "status", "conditions")
}

// judge returns the condition that a policy should have. It is not settled while
// a sink is still at work and nothing has failed: the old condition then stays,
// so that a pod's restart writes nothing.
func judge(policy, service *sink.Report) (c condition, settled bool) {
	var failures, warnings []string
	for _, f := range policy.Findings {
		text := source.Finding{Field: f.Field, Message: f.Message}.String()
		switch {
		case f.Code == source.CodeRefused: // it is among the deliveries
		case f.Severity == source.Error:
			failures = append(failures, text)
		case f.Severity == source.Warning:
			warnings = append(warnings, text)
		}
	}
	failure := reasonSyncFailed
	if len(failures) > 0 {
		failure = reasonInvalid
	}
	carrier := service
	if carrier == nil {
		carrier = policy // one with external nodes has its own backend
	}
	var busy bool
	for _, d := range carrier.Deliveries {
		switch {
		case !slices.Contains(d.Items, source.BackendItem):
		case d.Error != "":
			failures = append(failures, "sink "+d.Sink+": "+d.Error)
		case d.State != sink.Taken:
			busy = true
		}
	}
	c = condition{metav1.ConditionTrue, reasonSynced, "the policy is in effect", policy.Origin.Generation, acceptedType}
	if len(failures) > 0 {
		c.Status, c.Reason, c.Message = metav1.ConditionFalse, reasonAborted, strings.Join(failures, "\n")
		c.Accepted = failure
	}
	for _, text := range warnings {
		c.Message += "\nwarning: " + text
	}
	c.Message = kubewrite.Truncate(c.Message, maxMessage)
	// An error in the spec need not wait for the sinks, unless it is on record.
	stored, _ := storedFact.Get(policy.Facts)
	if stored.Accepted == othersReason {
		c.Accepted = othersReason
	}
	return c, !busy || len(failures) > 0 && (stored.Status != c.Status || stored.Generation != c.Generation)
}
