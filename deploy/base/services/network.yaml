apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: only-dns-by-default }
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: kube-system } }
      ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
---
# Label the namespace of your ingress controller, and of any other client.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: clients }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/name: tool-gateway } }
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector: { matchLabels: { rounds/client: "true" } }
      ports: [{ port: 8787 }]
---
# Scrapes in, and traces out.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: monitoring }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/component: service } }
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector: { matchLabels: { rounds/monitoring: "true" } }
      ports: [{ port: 9090 }]
  egress:
    - to:
        - namespaceSelector: { matchLabels: { rounds/monitoring: "true" } }
      ports: [{ port: 4318 }]
---
# S3, the model, the sources, channels and AO. A policy cannot name hosts.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: https }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/component: service } }
  policyTypes: [Egress]
  egress:
    - ports: [{ port: 443 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: mail }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/name: notifier } }
  policyTypes: [Egress]
  egress:
    - ports: [{ port: 465 }, { port: 587 }]
