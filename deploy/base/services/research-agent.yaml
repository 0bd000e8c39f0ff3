apiVersion: apps/v1
kind: Deployment
metadata: { name: research-agent }
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: research-agent }
  template:
    metadata:
      labels: { app.kubernetes.io/name: research-agent }
    spec:
      containers:
        - name: rounds
          args: [serve, research-agent]
          resources:
            requests: { cpu: 500m, memory: 512Mi, ephemeral-storage: 2Gi }
            limits: { memory: 2Gi }
          envFrom:
            - configMapRef: { name: rounds }
            - secretRef: { name: rounds-files }
            - secretRef: { name: rounds-model, optional: true }
            - secretRef: { name: rounds-sources, optional: true }
          volumeMounts:
            - { name: index, mountPath: /data }
      volumes:
        # The library's search index, which a new pod builds again from the files.
        - name: index
          emptyDir: { sizeLimit: 10Gi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: research-agent }
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: research-agent }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: research-agent }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: research-agent }
  minReplicas: 2
  maxReplicas: 12
  metrics:
    - type: Resource
      resource: { name: cpu, target: { type: AverageValue, averageValue: 500m } }
