// Package login is what the handlers of logins share, so that one policy can try several.
package login

import (
	"net/http"

	"github.com/routefeed/routefeed/sink/handler"
)

// A Checker decides who gets in. It is safe for concurrent use.
type Checker interface {
	// Check changes nothing in r, but may replace its body by an equal one.
	Check(r *http.Request) Outcome
	// Strip removes the client's credentials, and what a backend would take for the
	// checker's word. It is called whichever checker has admitted the request.
	Strip(r *http.Request)
}

// An Outcome is what a checker has found.
type Outcome struct {
	// Status is 0 for a request that is admitted.
	Status int
	// Refuse, if set, gives the answer in place of a plain one with Status.
	Refuse http.HandlerFunc
	// Admit, if set, prepares a stripped request, and may wrap its writer.
	Admit func(http.ResponseWriter, *http.Request) http.ResponseWriter
}

// Any admits a request that one of the checkers admits. If all refuse, a 401 comes
// before a 403. Any other status is a failure, and is final.
func Any(checkers ...Checker) handler.Middleware {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch outcome := decide(checkers, r); {
			case outcome.Status == 0:
				for _, c := range checkers {
					c.Strip(r)
				}
				if outcome.Admit != nil {
					w = outcome.Admit(w, r)
				}
				next.ServeHTTP(w, r)
			case outcome.Refuse != nil:
				outcome.Refuse(w, r)
			default:
				handler.Refuse(w, r, outcome.Status, "")
			}
		})
	}
}

func decide(checkers []Checker, r *http.Request) Outcome {
	refusal := Outcome{Status: http.StatusForbidden}
	for _, c := range checkers {
		switch outcome := c.Check(r); {
		case outcome.Status != http.StatusUnauthorized && outcome.Status != http.StatusForbidden:
			return outcome
		case outcome.Status == http.StatusUnauthorized || refusal.Status != http.StatusUnauthorized:
			refusal = outcome
		}
	}
	return refusal
}
