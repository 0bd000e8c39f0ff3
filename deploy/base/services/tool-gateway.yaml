apiVersion: apps/v1
kind: Deployment
metadata: { name: tool-gateway }
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: tool-gateway }
  template:
    metadata:
      labels: { app.kubernetes.io/name: tool-gateway }
    spec:
      containers:
        - name: rounds
          args: [serve, tool-gateway]
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 2Gi }
          envFrom:
            - configMapRef: { name: rounds }
            - secretRef: { name: rounds-files }
            - secretRef: { name: rounds-model, optional: true }
          env:
            - name: ROUNDS_API_KEYS
              valueFrom: { secretKeyRef: { name: rounds-access, key: ROUNDS_API_KEYS } }
          ports:
            - { name: http, containerPort: 8787 }
          lifecycle:
            # Requests still arrive until every proxy has learnt that the pod is going.
            preStop: { exec: { command: [sleep, "5"] } }
---
apiVersion: v1
kind: Service
metadata: { name: tool-gateway }
spec:
  selector: { app.kubernetes.io/name: tool-gateway }
  ports:
    - { name: http, port: 8787, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: tool-gateway }
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: tool-gateway }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: tool-gateway }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: tool-gateway }
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Resource
      resource: { name: cpu, target: { type: AverageValue, averageValue: 500m } }
