apiVersion: apps/v1
kind: Deployment
metadata: { name: interaction-agent }
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: interaction-agent }
  template:
    metadata:
      labels: { app.kubernetes.io/name: interaction-agent }
    spec:
      containers:
        - name: rounds
          args: [serve, interaction-agent]
          resources:
            requests: { cpu: 250m, memory: 384Mi }
            limits: { memory: 1Gi }
          envFrom:
            - configMapRef: { name: rounds }
            - secretRef: { name: rounds-files }
            - secretRef: { name: rounds-model, optional: true }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: interaction-agent }
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: interaction-agent }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: interaction-agent }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: interaction-agent }
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Resource
      resource: { name: cpu, target: { type: AverageValue, averageValue: 500m } }
