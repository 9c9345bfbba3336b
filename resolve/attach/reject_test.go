package attach_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	st "github.com/routefeed/routefeed/resolve/internal/scenetest"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

func TestLaterRejections(t *testing.T) {
	const unserved = "; web: error not-attached spec.parentRefs[0]"
	rejecting := func(name, reason string) func(*resolve.Object) {
		return func(o *resolve.Object) { attach.RejectListener(o, name, reason, "no") }
	}
	for name, test := range map[string]struct {
		reject                      func(*resolve.Object)
		verdict, attached, findings string
	}{
		"the Gateway": {
			reject:  func(o *resolve.Object) { attach.Reject(o, "spec.addresses", "UnsupportedAddress", "no") },
			verdict: "false UnsupportedAddress: Accepted Accepted", findings: "edge: error invalid spec.addresses UnsupportedAddress" + unserved,
		},
		"a port": {
			reject:  rejecting("b", "PortUnavailable"),
			verdict: "true ListenersNotValid: Accepted PortUnavailable", attached: "* a", findings: "edge: error conflict spec.listeners[1] PortUnavailable" + unserved,
		},
		"a value": {
			reject:  rejecting("a", "UnsupportedValue"),
			verdict: "true ListenersNotValid: UnsupportedValue Accepted", attached: "* b", findings: "edge: error invalid spec.listeners[0] UnsupportedValue" + unserved,
		},
		"an unknown listener": {reject: rejecting("c", "PortUnavailable"), verdict: "true Accepted: Accepted Accepted", attached: "* a; * b"},
	} {
		t.Run(name, func(t *testing.T) {
			f := feedtest.Start(t, routefeed.Resolve(resolve.New(
				resolve.Description{Name: "implementation", Stage: resolve.StageCheck, Subjects: []source.Resource{kinds.Gateway}},
				func(o *resolve.Object) error {
					test.reject(o)
					test.reject(o) // which changes nothing more
					return nil
				})))
			f.Apply(st.EdgeClass + st.Gateway("infra/edge", listener("a", 80, "")+","+listener("b", 81, "")) + st.HTTPRoute("shop/web", edge, "", ""))
			assert.Equal(t, test.verdict, verdict(stateOf(t, f, kinds.Gateway, "infra", "edge")))
			assert.Equal(t, st.Lines("web ", test.attached), st.Attached(f))
			assert.Equal(t, st.Lines("", test.findings), st.Findings(f))
		})
	}
}
