package kubewrite

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/routefeed/routefeed/internal/pause"
	"github.com/routefeed/routefeed/source"
)

// conflictTries bounds how long one contested object holds up its batch. After
// that the feed's own retries take over.
const conflictTries = 8

// Modify reads the object that origin names, lets change edit it in place, and
// patches what differs, on condition that nobody has written since. After a
// conflict it starts again, so change may be called several times.
//
// It writes nothing if nothing differs, if the object is gone, or if origin has
// a UID and the object another. It reports whether it wrote. It needs the
// verbs get on the resource, and patch on the resource or the subresource.
//
// A list is patched as a whole. If its elements may have fields that the Go
// type lacks, use a [Raw] resource.
func (c *Client) Modify(ctx context.Context, r source.Resource, origin *source.Origin, change func(source.Object) error, subresource ...string) (bool, error) {
	return onConflict(ctx, func() (bool, error) {
		obj, err := c.Get(ctx, r, origin.Namespace, origin.Name)
		if err != nil || origin.UID != "" && string(obj.GetUID()) != origin.UID {
			return false, unlessGone(err)
		}
		patch, err := patchFor(obj, change)
		if patch == nil {
			return false, err
		}
		_, err = c.patch(ctx, r, origin.Namespace, origin.Name, string(obj.GetUID()), types.MergePatchType, patch, subresource...)
		if apierrors.IsNotFound(err) && len(subresource) > 0 {
			if still, _ := c.Get(ctx, r, origin.Namespace, origin.Name); still != nil && still.GetUID() == obj.GetUID() {
				return false, fmt.Errorf("the CRD of %s has no subresource %s; update it", r.Kind, subresource[0])
			}
		}
		return err == nil, unlessGone(err)
	})
}

// PatchMetadata merges fields into the metadata of one version of an object,
// without reading it. Another version, or none, is left alone and is no error:
// the feed is about to see it, and the caller to decide again.
func (c *Client) PatchMetadata(ctx context.Context, r source.Resource, origin *source.Origin, version string, fields map[string]any) (wrote bool, _ error) {
	metadata := map[string]any{"resourceVersion": version}
	maps.Copy(metadata, fields)
	patch, err := json.Marshal(map[string]any{"metadata": metadata})
	if err != nil {
		return false, err
	}
	if _, err = c.patch(ctx, r, origin.Namespace, origin.Name, origin.UID, types.MergePatchType, patch); apierrors.IsConflict(err) {
		return false, nil
	}
	return err == nil, unlessGone(err)
}

// patchFor returns nil if change fails or makes no difference.
func patchFor(obj source.Object, change func(source.Object) error) ([]byte, error) {
	// Left out of the one side, the version ends up in the patch, as its condition.
	version := obj.GetResourceVersion()
	obj.SetManagedFields(nil)
	before, err := json.Marshal(obj)
	if err != nil {
		return nil, err
	}
	obj.SetResourceVersion("")
	unversioned, err := json.Marshal(obj)
	if err != nil {
		return nil, err
	}
	obj.SetResourceVersion(version)
	if err := change(obj); err != nil {
		return nil, err
	}
	after, err := json.Marshal(obj)
	if err != nil || jsonpatch.Equal(before, after) {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(unversioned, after)
}

func unlessGone(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// onConflict repeats write while it loses races against other writers.
func onConflict(ctx context.Context, write func() (bool, error)) (bool, error) {
	pauses := pause.Schedule{First: 5 * time.Millisecond, Longest: 200 * time.Millisecond}.Backoff()
	for try := 1; ; try++ {
		wrote, err := write()
		if try == conflictTries || !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			return wrote, err
		}
		if !pause.Sleep(ctx, pauses.Step()) {
			return false, err
		}
	}
}
