package httproute

import (
	"errors"
	"fmt"
	"regexp"
	"time"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/field"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/internal/gatewayapi"
)

// defaultAttempts is ours to choose: the API leaves it to implementations.
const defaultAttempts = 1

func timeouts(r *gatewayapi.Rule, spec *gatewayv1.HTTPRouteTimeouts) source.Timeouts {
	if spec == nil {
		return source.Timeouts{}
	}
	at := r.At.Child("timeouts")
	t := source.Timeouts{
		Request: duration(r, at.Child("request"), spec.Request),
		Backend: duration(r, at.Child("backendRequest"), spec.BackendRequest),
	}
	if t.Request > 0 && t.Backend > t.Request {
		r.Check(at.Child("backendRequest"), fmt.Errorf("%v is longer than the whole request may take; use at most %v", t.Backend, t.Request))
	}
	return t
}

func retry(r *gatewayapi.Rule, spec *gatewayv1.HTTPRouteRetry) *source.Retry {
	if spec == nil {
		return nil
	}
	at := r.At.Child("retry")
	retry := &source.Retry{Attempts: ptr.Deref(spec.Attempts, defaultAttempts), Backoff: duration(r, at.Child("backoff"), spec.Backoff)}
	if retry.Attempts < 1 {
		r.Check(at.Child("attempts"), errors.New("use at least 1, or remove retry"))
	}
	for i, code := range spec.Codes {
		r.Check(at.Child("codes").Index(i), validate.Range(int(code), 400, 599))
		retry.Codes = append(retry.Codes, int(code))
	}
	return retry
}

// durationSyntax is the Gateway API's subset of Go's durations.
var durationSyntax = regexp.MustCompile(`^(?:\d{1,5}(?:h|m|s|ms)){1,4}$`)

func duration(r *gatewayapi.Rule, at *field.Path, text *gatewayv1.Duration) time.Duration {
	if text == nil {
		return 0
	}
	d, err := time.ParseDuration(string(*text))
	if err != nil || !durationSyntax.MatchString(string(*text)) {
		r.Check(at, fmt.Errorf("%q is no duration; use whole numbers with h, m, s or ms, such as 1m30s", *text))
		return 0
	}
	return d
}
