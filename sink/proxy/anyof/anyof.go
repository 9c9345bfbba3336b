// Package anyof applies [policy.AnyLogin].
package anyof

import (
	"context"
	"net/http"

	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/sink/proxy/basiclogin"
	"github.com/routefeed/routefeed/sink/proxy/externallogin"
	"github.com/routefeed/routefeed/sink/proxy/internal/login"
	"github.com/routefeed/routefeed/source/policy"
)

// New returns the handler, which reaches login servers as c says.
func New(c externallogin.Client) handler.Handler {
	return handler.New(policy.AnyLogin, func(ctx context.Context, a policy.AnyOf, s *handler.Setup) (handler.Middleware, error) {
		var checkers []login.Checker
		if a.Addresses != nil {
			checkers = append(checkers, addresses{a.Addresses})
		}
		if a.Basic != nil {
			basic, err := basiclogin.NewChecker(*a.Basic, s)
			if err != nil {
				return nil, err
			}
			checkers = append(checkers, basic)
		}
		if a.External != nil {
			checkers = append(checkers, c.NewChecker(ctx, *a.External, s))
		}
		return login.Any(checkers...), nil
	})
}

type addresses struct{ *policy.Addresses }

func (a addresses) Check(r *http.Request) login.Outcome {
	if status, known := a.Judge(handler.CallOf(r).Request); known {
		return login.Outcome{Status: status}
	}
	return login.Outcome{Status: http.StatusForbidden}
}

func (addresses) Strip(*http.Request) {}
