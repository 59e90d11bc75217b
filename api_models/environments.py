"""What a site's sandboxes have installed."""

from api_models.base import ResponseModel
from ingestion_program.contract.environment import Environment


class Environments(ResponseModel):
    environments: list[Environment]
    """One for each framework that the site has."""
