# Sets the policy of the APISIX upstreams that another controller keeps, and
# leaves their nodes to it:
#
#   routefeed run --config examples/configs/apisix-policy-only.yaml
version: 1
sources:
  - type: kube
resolvers:
  - type: endpoints
    config:
      withoutSlices: true
  - type: upstream-policy
sinks:
  - type: apisix
    config:
      url: http://127.0.0.1:9180
      keyFile: /etc/apisix-admin/key
      policyOnly: true
  - type: policy-status
