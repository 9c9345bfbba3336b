package nginx

// The table of keys, from which a test writes the reference.
type (
	Key     = knownKey
	Support = support
)

const Done, NoEffect, Reported, Refused = done, noEffect, reported, refused

func Annotations() []Key   { return annotationKeys }
func ConfigMapKeys() []Key { return configMapKeys }
