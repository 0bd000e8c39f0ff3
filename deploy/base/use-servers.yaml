apiVersion: apps/v1
kind: Deployment
metadata: { name: every }
spec:
  template:
    spec:
      containers:
        - name: rounds
          env:
            - name: NATS_PASSWORD
              valueFrom: { secretKeyRef: { name: rounds-servers, key: nats-password } }
            - name: REDIS_PASSWORD
              valueFrom: { secretKeyRef: { name: rounds-servers, key: redis-password } }
            - name: ROUNDS_NATS_URL
              value: >-
                nats://rounds:$(NATS_PASSWORD)@nats-0.nats:4222,
                nats://rounds:$(NATS_PASSWORD)@nats-1.nats:4222,
                nats://rounds:$(NATS_PASSWORD)@nats-2.nats:4222
            - name: ROUNDS_REDIS_URL
              value: redis://:$(REDIS_PASSWORD)@redis-0.redis:6379
