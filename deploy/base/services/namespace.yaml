apiVersion: v1
kind: Namespace
metadata:
  name: rounds
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# No pod calls the Kubernetes API. Annotate this account to reach S3 by workload identity.
apiVersion: v1
kind: ServiceAccount
metadata: { name: rounds }
automountServiceAccountToken: false
