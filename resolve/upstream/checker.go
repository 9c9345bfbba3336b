package upstream

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/routefeed/routefeed/internal/field"
	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/source"
)

// maxDuration is above any real timeout.
const maxDuration = 30 * 24 * time.Hour

// A checker collects the findings on one policy, and knows which parts are sound.
type checker struct {
	findings []source.Finding
	// broken has each field with an error, and all fields around it.
	broken map[string]bool
}

func (c *checker) decode(content any) (s spec) {
	data, err := json.Marshal(content)
	if err != nil {
		c.check(field.Spec, err)
		return s
	}
	documents, err := yamlfile.Documents("spec", data)
	c.check(field.Spec, err)
	for _, document := range documents {
		for _, p := range yamlfile.Decode(document, &s) {
			at := strings.TrimSuffix("spec."+p.Field, ".")
			if p.Unknown {
				c.warn(source.CodeInvalid, at, p.Message)
			} else {
				c.fail(at, p.Message)
			}
		}
	}
	return s
}

func (c *checker) warn(code source.Code, at, message string) {
	c.findings = append(c.findings, source.Finding{Severity: source.Warning, Code: code, Field: at, Message: message})
}

// fail records an error, unless it would follow from an earlier one in that field.
func (c *checker) fail(at, message string) {
	if c.broken[at] {
		return
	}
	c.findings = append(c.findings, source.Finding{Severity: source.Error, Code: source.CodeInvalid, Field: at, Message: message})
	for ; at != ""; at = at[:max(strings.LastIndexAny(at, ".["), 0)] {
		c.broken[at] = true
	}
}

func (c *checker) check(at *field.Path, err error) {
	if err != nil {
		c.fail(at.String(), err.Error())
	}
}

// sound reports whether a field and all within it are without errors.
func (c *checker) sound(at *field.Path) bool { return !c.broken[at.String()] }

func (c *checker) duration(at *field.Path, text string) time.Duration {
	d, err := time.ParseDuration(text)
	switch {
	case err != nil:
		c.check(at, fmt.Errorf("%q is no duration; write one with its unit, such as 5s or 500ms", text))
	case d < time.Millisecond || d > maxDuration:
		c.check(at, fmt.Errorf("%s is out of range; use 1ms to %.0fh", text, maxDuration.Hours()))
	}
	return d
}

func oneOf[T ~string](value T, choices ...T) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("%q is not one of %v", value, choices)
}
