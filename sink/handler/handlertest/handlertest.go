// Package handlertest checks a policy and its handler against their contracts,
// in a real proxy.
package handlertest

import (
	"net/http"
	"testing"

	"github.com/routefeed/routefeed/internal/testing/contract"
	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/source"
)

// A Subject is a handler with a sample of its policy.
type Subject struct {
	Handler handler.Handler
	// Policy is a sample, from the type's Filter method.
	Policy source.Filter
	// Secrets has the data of each Secret that the sample refers to, and Services
	// serves each of its Services, in order.
	Secrets  []map[string][]byte
	Services []http.Handler
	// Admit changes a GET of http://example.com/ so that the sample lets it pass,
	// and Reject so that a guard refuses it. Nil leaves the request as it is.
	// Each rule starts with a new handler, and sends it at most 16 requests.
	Admit, Reject func(*http.Request)
}

// Run checks each rule in a subtest of the rule's name:
//
//   - sample: the policy is valid, is of the handler's type, and has words for itself.
//   - admits: a request that should pass reaches the backend once, and gets its answer.
//   - refuses: a guard lets one that should not pass reach neither a backend nor a redirect.
//   - travels: the policy does the same after a trip through JSON, as to a Valkey reader.
//   - concurrency: requests may overlap.
//   - streams: an answer that the backend flushes reaches the client at once.
//   - secrecy: the data of its Secrets is in no answer, no log and no encoding.
func Run(t *testing.T, s Subject) {
	t.Helper()
	contract.Run(t, rules(s))
}
