# Rounds with its own NATS and Redis. Apply an overlay, which names your image and bucket.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rounds
resources: [services, servers]
patches:
  - path: use-servers.yaml
    target: { kind: Deployment }
