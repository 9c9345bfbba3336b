# All that the activator needs, in the namespace of its functions.
apiVersion: v1
kind: ServiceAccount
metadata: {name: activator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: activator}
rules:
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list, watch]}
  - {apiGroups: [""], resources: [services], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [deployments/scale], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: activator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: activator}
subjects: [{kind: ServiceAccount, name: activator}]
