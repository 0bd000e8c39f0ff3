apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rounds
labels:
  - pairs: { app.kubernetes.io/part-of: rounds }
    includeTemplates: true
resources: [nats.yaml, redis.yaml, network.yaml]
configMapGenerator:
  - { name: nats, files: [nats.conf] }
  - { name: redis, files: [redis.conf] }
