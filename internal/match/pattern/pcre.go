package pattern

import (
	"fmt"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// TimeLimit bounds one match of a [PCRE], give or take a tick of the library's clock.
const TimeLimit = 50 * time.Millisecond

// A PCRE is an expression with what RE2 lacks, such as lookahead. It may backtrack,
// so each match has a time limit.
type PCRE struct{ re *regexp2.Regexp }

var compiledPCRE cache[PCRE]

// CompilePCRE returns an expression that matches anywhere in a string.
func CompilePCRE(expr string) (*PCRE, error) {
	return compiledPCRE.get(expr, func(expr string) (*PCRE, error) {
		if len(expr) > MaxLength {
			return nil, fmt.Errorf("regular expression of %d bytes is over the limit of %d", len(expr), MaxLength)
		}
		re, err := regexp2.Compile(expr, regexp2.RE2)
		if err != nil {
			return nil, err
		}
		re.MatchTimeout = TimeLimit
		return &PCRE{re}, nil
	})
}

// Groups returns the number of groups.
func (p *PCRE) Groups() int { return len(p.re.GetGroupNumbers()) - 1 }

// Find returns the match and its groups, or nil. It fails if time has run out.
func (p *PCRE) Find(text string) ([]string, error) {
	match, err := p.re.FindStringMatch(text)
	if match == nil {
		return nil, err
	}
	var groups []string
	for _, g := range match.Groups() {
		groups = append(groups, g.String())
	}
	return groups, nil
}
