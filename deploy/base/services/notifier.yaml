apiVersion: apps/v1
kind: Deployment
metadata: { name: notifier }
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: notifier }
  template:
    metadata:
      labels: { app.kubernetes.io/name: notifier }
    spec:
      containers:
        - name: rounds
          args: [serve, notifier]
          resources:
            requests: { cpu: 100m, memory: 192Mi }
            limits: { memory: 512Mi }
          envFrom:
            - configMapRef: { name: rounds }
            - secretRef: { name: rounds-files }
            - secretRef: { name: rounds-channels, optional: true }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: notifier }
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: notifier }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: notifier }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: notifier }
  minReplicas: 2
  maxReplicas: 4
  metrics:
    - type: Resource
      resource: { name: cpu, target: { type: AverageValue, averageValue: 500m } }
