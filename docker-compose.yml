# A whole site on one host. See docs/deployment.md.
#
#   deploy/make-env
#   docker compose up --detach

x-service: &service
  restart: unless-stopped
  logging:
    driver: json-file
    options: {max-size: 20m, max-file: "5"}

x-pgdl: &pgdl
  image: ${PGDL_IMAGE:-pgdl}
  pull_policy: never
  init: true
  security_opt: ["no-new-privileges:true"]

x-urls: &urls
  PGDL_DATABASE_URL: postgresql://pgdl:${POSTGRES_PASSWORD:?run deploy/make-env}@database/pgdl
  PGDL_BROKER_URL: redis://:${REDIS_PASSWORD:?run deploy/make-env}@broker
  PGDL_STORE_URL: ${PGDL_STORE_URL:-file:///srv/pgdl}

services:
  database:
    <<: *service
    image: ${POSTGRES_IMAGE:-postgres:15-bookworm}
    command: [postgres, -c, "max_connections=${POSTGRES_CONNECTIONS:-300}"]
    environment:
      POSTGRES_USER: pgdl
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/make-env}
    volumes: ["database:/var/lib/postgresql/data"]
    shm_size: 256m
    stop_signal: SIGINT
    healthcheck:
      # Over TCP, because while it first sets itself up it answers on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pgdl]
      interval: 5s
      start_period: 2m

  broker:
    <<: *service
    image: ${REDIS_IMAGE:-redis:7-bookworm}
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?run deploy/make-env}
      - --appendonly
      - "yes"
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run deploy/make-env}
    volumes: ["broker:/data"]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      start_period: 2m

  migrate:
    <<: *pgdl
    build:
      context: .
      args: [BASE_IMAGE]
    command: pgdl admin migrate
    environment: *urls
    volumes: ["${PGDL_FILES:-files}:/srv/pgdl"]
    depends_on:
      database: {condition: service_healthy}

  site:
    <<: [*service, *pgdl]
    command: pgdl serve --host 0.0.0.0 --no-worker
    cap_drop: [ALL]
    environment:
      <<: *urls
      PGDL_SECRET_KEY: ${PGDL_SECRET_KEY:?run deploy/make-env}
      PGDL_MAIL_FROM:
      PGDL_METRICS_TOKEN:
      PGDL_SITE_PROCESSES:
      PGDL_SITE_URL:
      PGDL_SMTP_URL:
      PGDL_TRUSTED_PROXIES:
      PGDL_UPLOADS_PER_HOUR:
    ports: ["${PGDL_LISTEN:-127.0.0.1:8000}:8000"]
    volumes: ["${PGDL_FILES:-files}:/srv/pgdl", "site:/var/lib/pgdl"]
    depends_on:
      broker: {condition: service_healthy}
      migrate: {condition: service_completed_successfully}
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import *; build_opener(ProxyHandler({})).open('http://127.0.0.1:8000/healthz')
      interval: 10s
      start_period: 2m

  # Builds the image of the sandboxes, which the worker starts itself, and exits.
  sandbox:
    image: ${PGDL_SANDBOX_IMAGE:-pgdl-sandbox}
    pull_policy: never
    build:
      context: .
      dockerfile: Dockerfile.gpu
      args: [BASE_IMAGE, DEVICE=cpu]
    command: ["true"]
    network_mode: none

  worker:
    <<: [*service, *pgdl]
    command: pgdl worker ${PGDL_WORKER_OPTIONS:-}
    user: root # See deploy/pgdl.
    environment:
      <<: *urls
      PGDL_SANDBOX: docker
      PGDL_SANDBOX_IMAGE: ${PGDL_SANDBOX_IMAGE:-pgdl-sandbox}
      PGDL_CACHE_MB:
      PGDL_DOCKER_CPUS:
      PGDL_DOCKER_RUNTIME:
      PGDL_MIN_FREE_MB:
      PGDL_ONEDNN:
      PGDL_SLICE_SECONDS:
      PGDL_THREADS:
    volumes:
      - ${PGDL_FILES:-files}:/srv/pgdl
      - worker:/var/lib/pgdl
      # Whoever has this socket is root on the host.
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
    stop_grace_period: 30s
    depends_on:
      broker: {condition: service_healthy}
      migrate: {condition: service_completed_successfully}
      sandbox: {condition: service_completed_successfully}
    healthcheck:
      # It touches this file after each heartbeat that reaches the database.
      test: [CMD-SHELL, "find /var/lib/pgdl/workers -maxdepth 2 -name alive -mmin -1 | grep -q ."]
      interval: 10s
      start_period: 5m

volumes:
  broker:
  database:
  files:
  site:
  worker:
