# Traefik, for Ingress objects only. Its Service is published at the cluster's own address: `boatyard ip`.
apiVersion: v1
kind: ServiceAccount
metadata: {name: ingress, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "boatyard:ingress"}
rules:
  - {apiGroups: [""], resources: [nodes, secrets, services], verbs: [get, list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [ingressclasses, ingresses], verbs: [get, list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses/status], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "boatyard:ingress"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "boatyard:ingress"}
subjects: [{kind: ServiceAccount, name: ingress, namespace: kube-system}]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: traefik
  annotations: {ingressclass.kubernetes.io/is-default-class: "true"}
spec: {controller: traefik.io/ingress-controller}
---
apiVersion: v1
kind: Service
metadata: {name: ingress, namespace: kube-system}
spec:
  type: LoadBalancer
  selector: {k8s-app: ingress}
  ports:
    - {name: http, port: 80, targetPort: http}
    - {name: https, port: 443, targetPort: https}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ingress, namespace: kube-system}
spec:
  selector:
    matchLabels: {k8s-app: ingress}
  template:
    metadata:
      labels: {k8s-app: ingress}
    spec:
      serviceAccountName: ingress
      nodeSelector: {node-role.kubernetes.io/control-plane: ""}
      tolerations: [{operator: Exists}]
      containers:
        - name: traefik
          image: docker.io/library/traefik:v3.6.23@sha256:f5dba1e65167778cd5f8d1b463fc5d200f49d40c6458fc9f4b391a68ebfb9534
          args:
            - --entrypoints.web.address=:8000
            - --entrypoints.websecure.address=:8443
            - --entrypoints.websecure.http.tls=true
            - --providers.kubernetesingress=true
            - --providers.kubernetesingress.ingressendpoint.publishedservice=kube-system/ingress
            - --global.checknewversion=false
          ports:
            - {name: http, containerPort: 8000}
            - {name: https, containerPort: 8443}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
          startupProbe:
            tcpSocket: {port: http}
            periodSeconds: 1
            failureThreshold: 600
          securityContext:
            runAsUser: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
