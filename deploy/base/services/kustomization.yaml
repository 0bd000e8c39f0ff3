# The five services, without the servers that they need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rounds
labels:
  - pairs: { app.kubernetes.io/part-of: rounds }
    includeTemplates: true
resources:
  - namespace.yaml
  - tool-gateway.yaml
  - interaction-agent.yaml
  - research-agent.yaml
  - notifier.yaml
  - ao-messenger.yaml
  - network.yaml
patches:
  - path: every-service.yaml
    target: { kind: Deployment }
# The name gets a hash of the content, so a changed setting restarts the services.
configMapGenerator:
  - name: rounds
    literals:
      # A pod's own folder is lost with it, so files must never default to that.
      - ROUNDS_FILES_URL=s3://rounds
      - ROUNDS_LOG_FORMAT=json
      - ROUNDS_HOSTNAMES=tool-gateway.rounds,tool-gateway.rounds.svc,tool-gateway.rounds.svc.cluster.local
