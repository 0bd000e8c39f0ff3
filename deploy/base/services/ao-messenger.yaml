apiVersion: apps/v1
kind: Deployment
metadata: { name: ao-messenger }
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: ao-messenger }
  template:
    metadata:
      labels: { app.kubernetes.io/name: ao-messenger }
    spec:
      containers:
        - name: rounds
          args: [serve, ao-messenger]
          resources:
            requests: { cpu: 50m, memory: 128Mi }
            limits: { memory: 512Mi }
          envFrom:
            - configMapRef: { name: rounds }
            - secretRef: { name: rounds-files }
          env:
            # Set even without the secret, so that no pod makes a wallet that would die with it.
            - { name: ROUNDS_AO_WALLET, value: /etc/wallet/wallet.json }
          volumeMounts:
            - { name: wallet, mountPath: /etc/wallet, readOnly: true }
      volumes:
        - name: wallet
          secret: { secretName: rounds-wallet, optional: true, defaultMode: 0440 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: ao-messenger }
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: ao-messenger }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: ao-messenger }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: ao-messenger }
  minReplicas: 2
  maxReplicas: 4
  metrics:
    - type: Resource
      resource: { name: cpu, target: { type: AverageValue, averageValue: 500m } }
