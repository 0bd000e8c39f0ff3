# docker compose up --build --wait, then: ROUNDS_URL=http://127.0.0.1:8787 ./rounds ask "…"
# Only the gateway is published, and only on loopback, because it asks for no key.
name: rounds

x-service: &service
  image: rounds
  pull_policy: never
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["data:/data"]
  depends_on:
    nats: { condition: service_healthy }
    redis: { condition: service_healthy }
  environment: &servers
    ROUNDS_NATS_URL: nats://nats:4222
    ROUNDS_REDIS_URL: redis://redis:6379

# A name without a value is passed on from the shell or from .env.
x-model: &model
  <<: *servers
  ROUNDS_MODEL:
  ROUNDS_MODEL_URL:
  ROUNDS_MODEL_KEY:
  ROUNDS_MODEL_TIMEOUT:
  ROUNDS_OUTPUT_TOKENS:
  ROUNDS_CONTEXT_TOKENS:
  ROUNDS_TURN_TOKENS:
  ROUNDS_LEASE_SECONDS:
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
      ROUNDS_HOSTNAMES:
      ROUNDS_SESSION_SECONDS:
    ports: ["127.0.0.1:${ROUNDS_PORT:-8787}:8787"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8787/ready')"]
      interval: 5s
      start_period: 30s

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
      <<: *servers
      ROUNDS_NOTIFY_URLS:

  ao-messenger:
    <<: *service
    command: serve ao-messenger
    # The wallet has a volume of its own, which no other service can read.
    volumes: ["data:/data", "wallet:/data/ao"]
    environment:
      <<: *servers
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
      ROUNDS_LEASE_SECONDS:
      SEED_PHRASE:

  nats:
    image: nats:2.11-alpine
    restart: unless-stopped
    command: -m 8222
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 2s

  redis:
    image: redis:7.4-alpine
    restart: unless-stopped
    command: redis-server --appendonly yes --appendfsync always --save "" --maxmemory-policy noeviction
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 2s
      start_period: 60s

volumes:
  data:
  redis:
  wallet:
