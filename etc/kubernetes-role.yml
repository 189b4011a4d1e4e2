# All that holt needs in its namespace. See docs/kubernetes.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: holt
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  # `create` is needed only until holt-no-network and holt-probes exist.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create, list]
