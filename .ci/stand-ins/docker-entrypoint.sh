#!/usr/bin/env bash
set -euo pipefail

as() { exec setpriv --reuid "$1" --regid "$1" --init-groups "${@:2}"; }

case "$1" in
postgres)
    install --directory --owner postgres --group postgres --mode 700 "$PGDATA"
    if [ ! -s "$PGDATA/PG_VERSION" ]; then
        user=${POSTGRES_USER:-postgres}
        printenv POSTGRES_PASSWORD >/tmp/password
        (as postgres initdb --username "$user" --pwfile /tmp/password --no-sync)
        rm /tmp/password
        echo "host all all all scram-sha-256" >>"$PGDATA/pg_hba.conf"
        echo "listen_addresses = '*'" >>"$PGDATA/postgresql.conf"
        (as postgres postgres --single postgres <<<"CREATE DATABASE \"${POSTGRES_DB:-$user}\"")
    fi
    as postgres "$@"
    ;;
redis-server)
    install --directory --owner redis --group redis /data
    cd /data
    as redis "$@"
    ;;
*) exec "$@" ;;
esac
