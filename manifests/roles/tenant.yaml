# A team's rights in its own namespace. Grant it with a RoleBinding: never with a ClusterRoleBinding,
# and never in boatyard-system, whose Secrets open every cluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: boatyard-tenant
rules:
  - apiGroups: [boatyard.dev]
    resources: [clusters]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  # For spec.manifests.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [boatyard.dev]
    resources: [nodeclaims, quotaautoscalers]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [resourcequotas, events]
    verbs: [get, list, watch]
  # The kubeconfigs. Their names are not known beforehand, so this opens every Secret of the namespace.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
