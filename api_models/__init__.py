"""The responses of the participants' part of the API, as pydantic models.

The site sends only the fields named here, the client parses with the same models, and the field
tables of `docs/api.md` are generated from them.
"""
