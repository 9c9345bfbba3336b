package source

import "strconv"

// A Finding is something that a user should know about an object. It lasts as
// long as its cause.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	// Field locates the cause, as in "spec.rules[0].backendRefs[1]".
	Field string `json:"field,omitempty"`
	// Message says what is wrong and what to do about it.
	Message string `json:"message"`
	// Reason is the word for this finding in a condition or an Event, such as
	// "BackendNotFound", where Kubernetes has one.
	Reason string `json:"reason,omitempty"`
	// Unread is the filter that [Draft.Unread] has made the finding for, if any.
	Unread Extension `json:"-"`

	// Origin and File are set by the feed, and Line if it is still zero.
	Origin Ref    `json:"origin"`
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
}

// String returns "file:line: Kind namespace/name: field: message", without the
// parts that are not known.
func (f Finding) String() string {
	text := f.Message
	if f.Field != "" {
		text = f.Field + ": " + text
	}
	if f.Origin.Name != "" && f.Origin.Name != f.File {
		text = f.Origin.String() + ": " + text
	}
	switch {
	case f.File != "" && f.Line > 0:
		text = f.File + ":" + strconv.Itoa(f.Line) + ": " + text
	case f.File != "":
		text = f.File + ": " + text
	}
	return text
}

// A Code names a kind of finding. Codes are stable, and plugins may add theirs.
type Code string

// The codes of the standard plugins.
const (
	CodeInvalid        Code = "invalid"         // the object, or a part of it, breaks the API's rules
	CodeConflict       Code = "conflict"        // another object's claim wins
	CodeNotAttached    Code = "not-attached"    // no class or listener serves the route, or a policy misses its target
	CodeNotPermitted   Code = "not-permitted"   // a reference to another namespace has no grant
	CodeMissingBackend Code = "missing-backend" // the Service or its port does not exist
	CodeMissingSecret  Code = "missing-secret"  // a Secret does not exist or is unusable
	CodeUnsupported    Code = "unsupported"     // valid, but routefeed does not model it
	CodeAssumed        Code = "assumed"         // partial files do not hold what is referred to
	CodeAmbiguous      Code = "ambiguous"       // controllers differ on what this means
	CodeDeprecated     Code = "deprecated"      // a retired API version was converted
	CodeUnmodelled     Code = "unmodelled"      // an annotation affects requests, and no plugin has read it
	CodeUnapplied      Code = "unapplied"       // a sink that forwards requests cannot apply a guard or tuning
	CodePluginFailed   Code = "plugin-failed"   // an adapter or resolver returned an error or panicked
	CodeForbidden      Code = "forbidden"       // the source lacks the right to read an optional kind
	CodeRefused        Code = "refused"         // a sink refused one of the object's items for good
)

// A Severity says how much a finding matters.
type Severity string

// The severities.
const (
	Error   Severity = "error"   // requests fail, or something is not served
	Warning Severity = "warning" // it works, but probably not as meant
	Note    Severity = "note"    // nothing to do
)
