package kubeclient

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// OpenAPI decodes the server's OpenAPI 3 document for a group's version.
func (s *Server) OpenAPI(ctx context.Context, gv schema.GroupVersion, into any) error {
	return s.getJSON(ctx, "/openapi/v3"+apiPath(gv)+"/"+gv.String(), into)
}
