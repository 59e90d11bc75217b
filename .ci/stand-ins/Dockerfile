# One image that stands in for both the official postgres and redis images, for a machine without a
# registry. It takes the variables, the commands and the volumes that docker-compose.yml gives them.
ARG BASE_IMAGE
FROM ${BASE_IMAGE}

COPY docker-entrypoint.sh /usr/local/bin/
RUN mkdir -p /etc/postgresql-common/createcluster.d \
    && echo "create_main_cluster = false" >/etc/postgresql-common/createcluster.d/none.conf \
    && apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        postgresql-15 redis-server >/dev/null
ENV PATH=/usr/lib/postgresql/15/bin:$PATH PGDATA=/var/lib/postgresql/data LANG=C.UTF-8
ENTRYPOINT ["docker-entrypoint.sh"]
