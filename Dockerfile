# The site, a worker and `pgdl admin`. docker-compose.yml builds it; docs/deployment.md has the rest.

# Up to the second RUN this is Dockerfile.gpu, so that both images share one copy of TensorFlow.
ARG BASE_IMAGE=python:3.11-slim-bookworm
FROM ${BASE_IMAGE}

ENV PATH=/opt/venv/bin:$PATH
COPY requirements.txt ingestion_program/contract/libraries.py /opt/
RUN python3 -m venv /opt/venv \
    && python /opt/libraries.py >/opt/libraries.txt \
    && pip install --no-cache-dir --constraint /opt/requirements.txt --requirement /opt/libraries.txt

ARG FRAMEWORK=tensorflow
COPY requirements-${FRAMEWORK}.txt /opt/framework.txt
RUN pip install --no-cache-dir --constraint /opt/requirements.txt --requirement /opt/framework.txt

COPY . /opt/source/
RUN pip install --no-cache-dir --constraint /opt/requirements.txt /opt/source \
    && install /opt/source/deploy/pgdl /opt/venv/bin/pgdl \
    && useradd --uid 10001 --home-dir /var/lib/pgdl pgdl \
    && install --directory --owner pgdl --group pgdl --mode 700 \
        /var/lib/pgdl /var/lib/pgdl/tmp /srv/pgdl

USER pgdl
