# Apart from the controller, so that no restart or failover of that cuts a connection to a cluster.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: boatyard-gateway
  namespace: boatyard-system
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: boatyard, app.kubernetes.io/component: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: boatyard, app.kubernetes.io/component: gateway}
    spec:
      automountServiceAccountToken: false
      # It opens a port for each cluster, which no Service could list beforehand.
      hostNetwork: true
      # It dials the Hosts too, so their names must mean what they do to the controller.
      dnsPolicy: ClusterFirstWithHostNet
      nodeSelector: {boatyard.dev/gateway: "true"}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: gateway
          image: boatyard:0.1.0
          command: [python, -m, boatyard.gateway, --log-to-stderr]
          resources:
            requests: {cpu: 50m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/boatyard}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: state
          persistentVolumeClaim: {claimName: boatyard}
        - name: scratch
          emptyDir: {medium: Memory}
