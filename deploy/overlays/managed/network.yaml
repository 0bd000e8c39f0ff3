# Narrow this to your servers' own ports, and to their addresses with `to: [{ipBlock: …}]`.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: to-servers }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/component: service } }
  policyTypes: [Egress]
  egress:
    - ports: [{ port: 4222 }, { port: 6379 }, { port: 6380 }]
