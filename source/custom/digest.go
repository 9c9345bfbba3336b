package custom

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// Digest stands for a part of an unstructured object that is not modelled, so that
// two versions of it can be compared. See [source.Extension].
func Digest(content any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", content))
	return hex.EncodeToString(sum[:8])
}
