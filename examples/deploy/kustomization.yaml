# After a change to routefeed.yaml, write its rights anew:
#
#   routefeed rbac --config examples/deploy/routefeed.yaml > examples/deploy/rbac.yaml
#
# There is no `namespace:` here, since it would move the Roles that a config
# needs in other namespaces.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - rbac.yaml
  - deployment.yaml
# The name gets a hash of the file, so a new config rolls the replicas.
configMapGenerator:
  - name: routefeed
    namespace: routefeed
    files: [routefeed.yaml]
images:
  - name: routefeed
    newName: routefeed # where you have pushed it
    newTag: dev
