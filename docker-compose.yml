# docker compose up --build --wait, then: ./rounds ask --url http://127.0.0.1:8787 "…"
# See docs/deploy.md. A variable without a value is passed on from the shell or from .env.
name: rounds

x-container: &container
  restart: unless-stopped
  # Unlike the default driver, this one rotates its files.
  logging: { driver: local }

x-service: &service
  <<: *container
  image: rounds
  pull_policy: never
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["data:/data"]
  # Longer than ROUNDS_DRAIN_SECONDS, for which requests in hand may go on.
  stop_grace_period: 40s
  depends_on:
    nats: { condition: service_healthy }
    redis: { condition: service_healthy }
  healthcheck:
    # The image has no curl, and starting Python for each check would cost more than idling does.
    test:
      - CMD
      - bash
      - -c
      - exec 3<>/dev/tcp/127.0.0.1/9090 && printf 'GET /ready HTTP/1.0\r\n\r\n' >&3 && head -1 <&3 | grep ' 200 '
    interval: 5s
    timeout: 5s
    start_period: 60s
  environment: &common
    ROUNDS_NATS_URL: nats://nats:4222
    ROUNDS_REDIS_URL: redis://redis:6379
    ROUNDS_FILES_URL:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_SESSION_TOKEN:
    AWS_REGION:
    AWS_ENDPOINT_URL:
    AWS_ALLOW_HTTP:
    ROUNDS_LEASE_SECONDS:
    ROUNDS_DRAIN_SECONDS:
    ROUNDS_LOG_FORMAT:
    ROUNDS_LOG_LEVEL:
    ROUNDS_LOG_TEXT:
    OTEL_EXPORTER_OTLP_ENDPOINT:
    OTEL_EXPORTER_OTLP_HEADERS:
    OTEL_TRACES_SAMPLER:
    OTEL_TRACES_SAMPLER_ARG:
    TZ:

x-model: &model
  <<: *common
  ROUNDS_MODEL:
  ROUNDS_MODEL_URL:
  ROUNDS_MODEL_KEY:
  ROUNDS_MODEL_TIMEOUT:
  ROUNDS_OUTPUT_TOKENS:
  ROUNDS_CONTEXT_TOKENS:
  ROUNDS_TURN_TOKENS:
  ROUNDS_AO_TOOLS:
  ANTHROPIC_API_KEY:
  OPENAI_API_KEY:

services:
  tool-gateway:
    <<: *service
    build: .
    command: serve tool-gateway
    environment:
      <<: *model
      # It is published on loopback only. Take this out before you publish it more widely.
      ROUNDS_ALLOW_KEYLESS: "true"
      ROUNDS_API_KEYS:
      ROUNDS_RATE_LIMIT:
      ROUNDS_HOSTNAMES:
      ROUNDS_SESSION_SECONDS:
      # A backup or restore is held in a nameless file, too large for /tmp, which is memory.
      TMPDIR: /data
    ports: ["127.0.0.1:${ROUNDS_PORT:-8787}:8787"]

  interaction-agent:
    <<: *service
    command: serve interaction-agent
    environment:
      <<: *model
      ROUNDS_DELEGATE_TIMEOUT:

  research-agent:
    <<: *service
    command: serve research-agent
    environment:
      <<: *model
      ROUNDS_SOURCES:
      ROUNDS_PUBMED_URL:
      ROUNDS_PUBMED_KEY:
      ROUNDS_PUBMED_EMAIL:
      ROUNDS_EUROPEPMC_URL:
      ROUNDS_CTGOV_URL:
      ROUNDS_OPENFDA_URL:
      ROUNDS_OPENFDA_KEY:

  notifier:
    <<: *service
    command: serve notifier
    environment:
      <<: *common
      ROUNDS_NOTIFY_URLS:
      ROUNDS_SMARTHOLE_URL:
      ROUNDS_SMARTHOLE_WORKSPACE:

  ao-messenger:
    <<: *service
    command: serve ao-messenger
    # The wallet has a volume of its own, which no other service can read.
    volumes: ["data:/data", "wallet:/data/ao"]
    environment:
      <<: *common
      ROUNDS_AO_MODE:
      ROUNDS_AO_URL:
      ROUNDS_AO_MU_URL:
      ROUNDS_AO_CU_URL:
      ROUNDS_AO_GATEWAY_URL:
      ROUNDS_AO_MODULE:
      ROUNDS_AO_SCHEDULER:
      ROUNDS_AO_AUTHORITY:
      ROUNDS_AO_TIMEOUT:
      ROUNDS_AO_WALLET:
      SEED_PHRASE:

  nats:
    <<: *container
    image: nats:2.11-alpine
    command: -c /etc/rounds-nats.conf
    volumes: ["./deploy/compose-nats.conf:/etc/rounds-nats.conf:ro,z"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 5s

  redis:
    <<: *container
    image: redis:7.4-alpine
    command: >-
      redis-server --appendonly yes --appendfsync always --save ""
      --maxmemory ${REDIS_MAXMEMORY:-0} --maxmemory-policy noeviction
    stop_grace_period: 60s
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 60s

volumes:
  data:
  redis:
  wallet:
