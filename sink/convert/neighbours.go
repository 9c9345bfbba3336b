package convert

import (
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

const neighbourItem source.ItemType = "convert-neighbour"

// A neighbour is an object that decides whether an existing Gateway takes the output.
type neighbour struct {
	ref    source.Ref
	object source.Object
}

func (*neighbour) ItemType() source.ItemType { return neighbourItem }
func (n *neighbour) ItemID() string          { return n.ref.ID() }

func whole(r source.Resource) *resolve.Input[source.Object] {
	return resolve.NewInput(r, func(o source.Object) (source.Object, bool) { return o, true })
}

var namespaceKind = kinds.Metadata(kinds.Namespace)

var gateways, namespaces = whole(kinds.Gateway), whole(namespaceKind)

// Resolvers implements [resolve.Bringer]. For an existing Gateway it brings "convert",
// which hands that and the Namespaces to the proof.
func (c *Converter) Resolvers() []resolve.Resolver {
	wanted := c.options.Gateway
	if wanted.Gateway == "" {
		return nil
	}
	return []resolve.Resolver{resolve.New(resolve.Description{
		Name: "convert", Stage: resolve.StageFinish,
		Inputs: []resolve.Dependency{gateways, namespaces}, Subjects: []source.Resource{kinds.Gateway, namespaceKind},
	}, func(o *resolve.Object) error {
		from := namespaces
		if o.Is(kinds.Gateway) && o.Origin.Namespace == wanted.Namespace && o.Origin.Name == wanted.Gateway {
			from = gateways
		} else if !o.Is(namespaceKind) {
			return nil
		}
		if object, ok := from.Get(o, o.Origin.Namespace, o.Origin.Name); ok {
			o.Items = append(o.Items, &neighbour{o.Origin.Ref, object})
		}
		return nil
	})}
}
