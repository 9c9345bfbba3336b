package contract

import (
	"fmt"
	"time"

	"k8s.io/utils/dump"
)

// An Image spells out all that can be reached from a value, unexported fields
// too. Unlike a copy, it shares nothing with the value.
type Image string

// ImageOf returns the image of v.
func ImageOf(v any) Image {
	_ = time.Local.String() // which loads on first use, and would then look changed
	return Image(dump.ForHash(v))
}

// Compare returns an error that shows where other first departs from the image.
func (im Image) Compare(other Image) error {
	if im == other {
		return nil
	}
	at := 0
	for at < min(len(im), len(other)) && im[at] == other[at] {
		at++
	}
	excerpt := func(text Image) Image { return text[max(at-100, 0):min(at+60, len(text))] }
	return fmt.Errorf("\n\twas: …%s…\n\tnow: …%s…", excerpt(im), excerpt(other))
}
