# NATS and Redis in the cluster. Put in your image, bucket and settings: see docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rounds
resources: [../../base]
images:
  - { name: rounds, newName: registry.example.com/rounds, newTag: 0.1.0 }
configMapGenerator:
  - name: rounds
    behavior: merge
    literals:
      - ROUNDS_FILES_URL=s3://your-bucket/rounds
      - AWS_REGION=us-east-1
      - ROUNDS_MODEL=extractive
