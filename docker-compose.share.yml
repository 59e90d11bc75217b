# Lets other hosts join: publishes PostgreSQL and Redis on this host's address in a private network.
#
#   docker compose -f docker-compose.yml -f docker-compose.share.yml up --detach
#
# First install deploy/late-address.conf, or neither starts if that address comes up after Docker.

services:
  database:
    ports:
      - ${PGDL_PRIVATE_ADDRESS:?name this host's address in a private network}:${POSTGRES_PORT:-5432}:5432
  broker:
    ports:
      - ${PGDL_PRIVATE_ADDRESS:?name this host's address in a private network}:${REDIS_PORT:-6379}:6379
