# The platform team's side: a Gateway that admits routes only from namespaces
# with the access label of the RemoteEnvironment "partners".
apiVersion: v1
kind: Namespace
metadata:
  name: platform
---
apiVersion: applicationconnector.kyma-project.io/v1alpha1
kind: RemoteEnvironment
metadata:
  name: partners
spec:
  accessLabel: partner-access
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: partners
spec:
  controllerName: example.com/gateway
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: partners
  namespace: platform
spec:
  gatewayClassName: partners
  listeners:
    - name: http
      protocol: HTTP
      port: 80
      allowedRoutes:
        namespaces:
          from: Selector
          selector:
            matchLabels:
              accessLabel: partner-access
