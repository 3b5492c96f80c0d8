# An image registry on the control plane, which every node reaches as localhost:5000.
apiVersion: v1
kind: ConfigMap
metadata: {name: registry, namespace: kube-system}
data:
  config.yml: |
    version: 0.1
    log: {level: warn}
    http: {addr: ":$registry_port", relativeurls: true}
    storage:
      filesystem: {rootdirectory: /data}
      delete: {enabled: true}
---
apiVersion: v1
kind: Service
metadata: {name: registry, namespace: kube-system}
spec:
  clusterIP: $registry_address
  selector: {k8s-app: registry}
  ports: [{name: http, port: $registry_port}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: registry, namespace: kube-system}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {k8s-app: registry}
  template:
    metadata:
      labels: {k8s-app: registry}
    spec:
      automountServiceAccountToken: false
      # The Service would give it REGISTRY_PORT, which it would take for a setting.
      enableServiceLinks: false
      nodeSelector: {node-role.kubernetes.io/control-plane: ""}
      tolerations: [{operator: Exists}]
      containers:
        - name: registry
          image: $registry_image
          imagePullPolicy: Never
          args: [serve, /etc/registry/config.yml]
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          startupProbe:
            httpGet: {path: /, port: $registry_port}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 600
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/registry, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - {name: config, configMap: {name: registry}}
        - {name: data, hostPath: {path: /var/lib/boatyard/registry, type: DirectoryOrCreate}}
---
# containerd pulls from localhost without TLS. This runs the node's own socat, so workers need no image.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: registry-proxy, namespace: kube-system}
spec:
  selector:
    matchLabels: {k8s-app: registry-proxy}
  template:
    metadata:
      labels: {k8s-app: registry-proxy}
    spec:
      automountServiceAccountToken: false
      hostNetwork: true
      tolerations: [{operator: Exists}]
      terminationGracePeriodSeconds: 1
      containers:
        - name: proxy
          image: $pause_image
          imagePullPolicy: Never
          command:
            - /usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2
            - /usr/bin/socat
            - -b262144
            - TCP4-LISTEN:$registry_port,bind=127.0.0.1,backlog=128,reuseaddr,fork
            - TCP4:$registry_address:$registry_port
          securityContext:
            runAsUser: 65532
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: usr, mountPath: /usr, readOnly: true}]
      volumes: [{name: usr, hostPath: {path: /usr, type: Directory}}]
