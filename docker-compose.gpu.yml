# Gives the worker a slot for each GPU. Needs the NVIDIA Container Toolkit.
#
#   docker compose -f docker-compose.yml -f docker-compose.gpu.yml up --detach
#   docker compose -f docker-compose.join.yml -f docker-compose.gpu.yml up --detach

services:
  sandbox:
    image: ${PGDL_SANDBOX_IMAGE:-pgdl-sandbox-gpu}
    build:
      args: [DEVICE=gpu]

  worker:
    environment:
      PGDL_SANDBOX_IMAGE: ${PGDL_SANDBOX_IMAGE:-pgdl-sandbox-gpu}
    # The worker only lists the GPUs. Each sandbox is given its own.
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu, utility]}]
