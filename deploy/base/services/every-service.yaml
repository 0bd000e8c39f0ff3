# Merged into each Deployment. None sets `replicas`, which belongs to its autoscaler.
apiVersion: apps/v1
kind: Deployment
metadata: { name: every }
spec:
  minReadySeconds: 5
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels: { app.kubernetes.io/component: service }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9090" }
    spec:
      serviceAccountName: rounds
      # A Service named rounds would otherwise set ROUNDS_PORT to tcp://….
      enableServiceLinks: false
      # The gateway's preStop (5 s), ROUNDS_DRAIN_SECONDS (20 s), and time to hand over.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      # The name sets a service's pods apart from the others', and the hash from its old ones.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: { matchLabels: { app.kubernetes.io/component: service } }
          matchLabelKeys: [app.kubernetes.io/name, pod-template-hash]
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: { matchLabels: { app.kubernetes.io/component: service } }
          matchLabelKeys: [app.kubernetes.io/name, pod-template-hash]
      containers:
        - name: rounds
          image: rounds
          ports:
            - { name: probes, containerPort: 9090 }
          # Startup covers the 30 s for which a service waits for each of Redis and NATS.
          startupProbe:
            httpGet: { path: /health, port: probes }
            periodSeconds: 2
            failureThreshold: 45
          # /health does not depend on NATS or Redis: restarting would not bring them back.
          livenessProbe:
            httpGet: { path: /health, port: probes }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /ready, port: probes }
            periodSeconds: 5
            timeoutSeconds: 3
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      volumes:
        # On disk, since the gateway holds each backup or restore here, up to 1 GB.
        - name: tmp
          emptyDir: { sizeLimit: 8Gi }
