package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/routefeed/routefeed/internal/fault"
	"github.com/routefeed/routefeed/internal/track"
	"github.com/routefeed/routefeed/source"
)

// refuse does for an unchecked update what an API server would: if it has a fault
// that the object did not have, the object stays as it was. It reports whether so.
func (sh *shelf) refuse(name track.Name, a *arrival) bool {
	o := sh.objects.get(name)
	if _, feedsInputs := sh.objects.inputs[name]; len(a.faults) == 0 || o == nil && !feedsInputs {
		return false
	}
	kept := base{draft: source.Draft{Origin: a.draft.Origin}}
	if o != nil {
		kept = o.base()
	}
	kept.draft.Findings = slices.DeleteFunc(slices.Clone(kept.draft.Findings), isOutdated)
	if kept.unreadable || !fault.HasNew(a.faults, kept.draft.Findings) {
		return false
	}
	for _, f := range a.faults {
		f.Severity, f.Reason = source.Error, source.ReasonOutdated
		f.File, f.Line = a.draft.Origin.File, cmp.Or(f.Line, a.lineOf(f.Field))
		f.Message += " (this update is refused, and the object stays as it was until that is mended)"
		kept.draft.Findings = append(kept.draft.Findings, f)
	}
	if o == nil {
		o = &object{shelf: sh}
		sh.objects.set(name, o)
	}
	o.setBase(&kept)
	o.Wake()
	sh.source.outdated[o] = true
	return true
}

func isOutdated(f source.Finding) bool { return f.Reason == source.ReasonOutdated }

// faultsOf returns the findings for which an update is refused. Those from the
// source come first, and include unknown fields, which kubectl refuses too.
func faultsOf(findings []source.Finding, fromSource int) (faults []source.Finding) {
	for i, f := range findings {
		if f.Code == source.CodeInvalid && (i < fromSource || f.Severity == source.Error) {
			faults = append(faults, f)
		}
	}
	return faults
}

// refusals says how many objects are behind their source, if any.
func (s *sourceState) refusals() string {
	if len(s.outdated) == 0 {
		return ""
	}
	return fmt.Sprintf("the latest version of some objects (%d) is refused; see their findings", len(s.outdated))
}
