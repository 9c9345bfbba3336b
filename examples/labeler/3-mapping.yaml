# This gets the namespace its label, and so the route onto the Gateway.
apiVersion: applicationconnector.kyma-project.io/v1alpha1
kind: EnvironmentMapping
metadata:
  name: partners
  namespace: orders
