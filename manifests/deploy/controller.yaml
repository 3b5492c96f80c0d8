apiVersion: apps/v1
kind: Deployment
metadata:
  name: boatyard-controller
  namespace: boatyard-system
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: boatyard, app.kubernetes.io/component: controller}
  template:
    metadata:
      labels: {app.kubernetes.io/name: boatyard, app.kubernetes.io/component: controller}
    spec:
      serviceAccountName: boatyard-controller
      # Beside the gateway, whose socket is on the volume.
      nodeSelector: {boatyard.dev/gateway: "true"}
      # A Service called boatyard-something would otherwise add variables that read like settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          image: boatyard:0.1.0
          command: [boatyard, controller]
          envFrom:
            - configMapRef: {name: boatyard}
          env:
            # Named here so that no pod starts without it: the default, loopback, would serve nobody.
            - name: BOATYARD_GATEWAY_ADDRESS
              valueFrom:
                configMapKeyRef: {name: boatyard, key: BOATYARD_GATEWAY_ADDRESS}
            - name: BOATYARD_REPLICA
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: BOATYARD_METRICS_ADDRESS
              value: 0.0.0.0:8080
          ports:
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 100m, memory: 192Mi}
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
