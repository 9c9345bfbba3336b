package contract

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// OutputText states what [CheckOutput] checks.
const OutputText = "findings have a code, a severity and a message, and items are pointers to structs with an ID and a constant type"

// CheckOutput returns the first fault in a draft's findings and items.
func CheckOutput(d *source.Draft) error {
	for _, f := range d.Findings {
		if f.Code == "" || f.Message == "" || !slices.Contains([]source.Severity{source.Error, source.Warning, source.Note}, f.Severity) {
			return fmt.Errorf("a finding has the code %q, the severity %q and the message %q", f.Code, f.Severity, f.Message)
		}
	}
	for _, item := range d.Items {
		if err := Guard(func() error { return checkItem(item) }); err != nil {
			return fmt.Errorf("item %T: %w", item, err)
		}
	}
	return nil
}

func checkItem(item source.Item) error {
	v := reflect.ValueOf(item)
	if v.Kind() != reflect.Pointer || v.Elem().Kind() != reflect.Struct {
		return errors.New("it is no pointer to a struct")
	}
	switch ofNil := reflect.Zero(v.Type()).Interface().(source.Item).ItemType(); {
	case ofNil == "" || ofNil != item.ItemType():
		return fmt.Errorf("its type is %q, and that of a nil pointer %q", item.ItemType(), ofNil)
	case ofNil == sink.ReportItem:
		return errors.New("only the feed makes reports")
	case item.ItemID() == "":
		return errors.New("its ID is empty")
	}
	return nil
}

// CloneDraft returns a copy in which a resolver may edit what the contract
// allows, without changing d. The two share all else.
func CloneDraft(d *source.Draft) *source.Draft {
	clone := *d
	clone.Items, clone.Findings, clone.Routes = slices.Clone(d.Items), slices.Clone(d.Findings), slices.Clone(d.Routes)
	for i := range d.Routes {
		clone.Routes[i] = d.Routes[i].Clone()
	}
	return &clone
}
