apiVersion: v1
kind: ServiceAccount
metadata:
  name: boatyard-controller
  namespace: boatyard-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: boatyard-controller
rules:
  - apiGroups: [boatyard.dev]
    resources: [clusters, hosts, nodeclaims, quotaautoscalers, warmpools]
    verbs: [list, watch]
  - apiGroups: [boatyard.dev]
    resources: [clusters/status, hosts/status, nodeclaims/status, quotaautoscalers/status, warmpools/status]
    verbs: [patch]
  # Finalizers, and delete-after.
  - apiGroups: [boatyard.dev]
    resources: [clusters]
    verbs: [patch, delete]
  - apiGroups: [boatyard.dev]
    resources: [hosts]
    verbs: [patch]
  - apiGroups: [boatyard.dev]
    resources: [nodeclaims]
    verbs: [create, patch, delete]
  # Some clusters demand this of whoever sets blockOwnerDeletion.
  - apiGroups: [boatyard.dev]
    resources: [clusters/finalizers]
    verbs: [update]
  # Kubeconfigs go to any namespace. It watches only labelled Secrets, which RBAC cannot express.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, patch, delete]
  # Only those that a Cluster names in spec.manifests, which RBAC cannot express either.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch, create]
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [resourcequotas/status]
    verbs: [patch]
  # To keep a protected Cluster's machines while its namespace is being deleted.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  # The rest is how a QuotaAutoscaler works out what a refused workload needs.
  - apiGroups: [""]
    resources: [limitranges, pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [get]
  - apiGroups: [apps]
    resources: [daemonsets, replicasets, statefulsets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get]
  - apiGroups: [acme.cert-manager.io]
    resources: [challenges]
    verbs: [get]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: boatyard-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: boatyard-controller}
subjects:
  - {kind: ServiceAccount, name: boatyard-controller, namespace: boatyard-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: boatyard-controller
  namespace: boatyard-system
rules:
  # Spares.
  - apiGroups: [boatyard.dev]
    resources: [clusters]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [controller]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: boatyard-controller
  namespace: boatyard-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: boatyard-controller}
subjects:
  - {kind: ServiceAccount, name: boatyard-controller, namespace: boatyard-system}
