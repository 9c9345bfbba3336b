// Package addresslist applies [policy.AddressList].
package addresslist

import (
	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/source/policy"
)

// New returns the handler.
func New() handler.Handler { return handler.Judging(policy.AddressList) }
