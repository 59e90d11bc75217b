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
      PGDL_OIDC_CLIENT_ID:
      PGDL_OIDC_CLIENT_SECRET:
      PGDL_OIDC_ISSUER:
      PGDL_OIDC_NAME:
      PGDL_SITE_PROCESSES:
      PGDL_SITE_URL:
      PGDL_SMTP_URL:
      PGDL_TRUSTED_PROXIES:
      PGDL_UPLOADS_PER_HOUR:
    stop_grace_period: 30s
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

  sandbox:
    extends: {file: deploy/worker.yml, service: sandbox}

  worker:
    extends: {file: deploy/worker.yml, service: worker}
    environment: *urls
    volumes: ["${PGDL_FILES:-files}:/srv/pgdl"]
    depends_on:
      broker: {condition: service_healthy}
      migrate: {condition: service_completed_successfully}
      sandbox: {condition: service_completed_successfully}

volumes:
  broker:
  database:
  files:
  site:
  worker:
