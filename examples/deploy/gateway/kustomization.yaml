# Gateway mode, as the chart has it by default. It takes the Gateway API's CRDs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - routefeed.yaml
images:
  - name: routefeed
    newName: routefeed # where you have pushed it
    newTag: dev
