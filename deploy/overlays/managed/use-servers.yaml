apiVersion: apps/v1
kind: Deployment
metadata: { name: every }
spec:
  template:
    spec:
      containers:
        - name: rounds
          env:
            - name: ROUNDS_NATS_URL
              valueFrom: { secretKeyRef: { name: rounds-servers, key: nats-url } }
            - name: ROUNDS_REDIS_URL
              valueFrom: { secretKeyRef: { name: rounds-servers, key: redis-url } }
          volumeMounts:
            - { name: servers, mountPath: /etc/servers, readOnly: true }
      volumes:
        # Authorities, and any client certificate or NATS credentials file.
        - name: servers
          secret: { secretName: rounds-tls, optional: true, defaultMode: 0440 }
