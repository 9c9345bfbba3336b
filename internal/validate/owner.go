package validate

import "fmt"

// maxOwner leaves room for a mark's own prefix in the 63 characters of a key.
const maxOwner = 40

// Owner checks the name that a writer puts at the end of its mark's key.
func Owner(name string) error {
	if len(name) > maxOwner || Label(name) != nil {
		return fmt.Errorf("%q is no owner; use up to %d lower-case letters, digits and hyphens", name, maxOwner)
	}
	return nil
}
